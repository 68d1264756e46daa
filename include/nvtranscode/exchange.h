/** @file
 *  A program as either end of a job. Set "input" to NVT_CALLER and send it frames or packets; set "output" to
 *  NVT_CALLER and receive its packets or, if "format" names a container, have its bytes written through a callback.
 *  Either goes with any other input or output, and with every option that needs no second reading of the input.
 *
 *  Threading: one thread at a time may send to each track, and one may receive. Any thread may call the rest between
 *  nvt_job_start() and nvt_job_destroy(). Timeouts are as an encoder's. */
#ifndef NVTRANSCODE_EXCHANGE_H
#define NVTRANSCODE_EXCHANGE_H

#include <nvtranscode/encoder.h>
#include <nvtranscode/job.h>

#define NVT_CALLER "caller:"

typedef struct nvt_track_info {
    size_t size; /**< The caller sets this to sizeof(nvt_track_info). */
    /** FFmpeg's name, such as "h264", "hevc", "av1", "aac", "opus", or "pcm_s16le" and "pcm_f32le" for interleaved
     *  samples. NULL for video that comes as frames. */
    const char *codec;
    /** A tick is num/den seconds. For input, 0 means a frame at "frame-rate", or a sample. */
    int time_base_num, time_base_den;
    /** Parameter sets in Annex B or as an avcC or hvcC record, AAC's AudioSpecificConfig, and so on; or NULL. */
    const uint8_t *headers;
    size_t headers_size;
    int sample_rate, channels; /**< Of audio. */
    const char *language;      /**< Such as "de"; or NULL. */
    int width, height;         /**< Of a rung; not read for input. */
} nvt_track_info;

/** Stores or fetches all @p size bytes at @p offset, and returns 0 or an errno value. One call at a time, on any
 *  thread. It must not call the job. */
typedef int nvt_write_fn(void *user, int64_t offset, const uint8_t *data, size_t size);
typedef int nvt_read_fn(void *user, int64_t offset, uint8_t *data, size_t size);

/** Zero it, and set what applies. All that it points to is copied. */
typedef struct nvt_job_ends {
    size_t size; /**< The caller sets this to sizeof(nvt_job_ends). */

    /** The caller's input: the video as track 0, then up to 63 of audio. */
    const nvt_track_info *tracks;
    int track_count;

    /** The caller's output, where "format" is set. */
    nvt_write_fn *write;
    bool seekable;     /**< Else each write starts where the last ended, and MP4 comes in fragments. */
    nvt_read_fn *read; /**< NULL, or for a seekable MP4 to get its index in front. */

    nvt_progress_fn *progress; /**< May be NULL. */
    void *user;                /**< For the three callbacks. */
} nvt_job_ends;

/** In place of nvt_job_run(): runs any job on a thread of its own. nvt_job_receive() gives its result.
 *  nvt_job_destroy() ends a job that still runs as an error would, which leaves no output file. */
NVT_API nvt_status nvt_job_start(nvt_job *job, const nvt_job_ends *ends, nvt_error *err);

/** Queues a picture of track 0, with its time in the track's ticks, NVT_FRAME_IDR, captions and HDR data. Times must
 *  rise. A CUDA frame is read after what is on its stream now, and the first one's context is the encoders'; it must
 *  outlive the job.
 *  Ownership: on NVT_OK the job has its own reference, which it keeps until the picture's packets are made and it takes
 *             a later picture. So never wait for a frame to come back before you send the next.
 *  @return NVT_AGAIN if the queue stayed full; NVT_END if the job needs no more, as after "duration"; or its error. */
NVT_API nvt_status nvt_job_send_frame(nvt_job *job, nvt_frame *frame, int timeout_ms, nvt_error *err);

/** The same for a copy of a compressed packet, in decoding order, or of any number of PCM samples. It reads data, size,
 *  pts, dts, duration (0 if unknown), NVT_PACKET_KEY, and headers where they change. A pts of NVT_NO_TIME follows the
 *  packet before; a dts of NVT_NO_TIME is unknown. Audio may run ahead of the video, lag or stop. */
NVT_API nvt_status nvt_job_send_packet(nvt_job *job, int track, const nvt_packet *packet, int timeout_ms,
                                       nvt_error *err);

#define NVT_NO_TIME INT64_MIN

/** Ends the caller's input, and does not wait. */
NVT_API void nvt_job_drain(nvt_job *job);

/** Takes the next packet of any track. Each track's first has its headers, as has any at which they change. Times are
 *  in the track's ticks, on the clock of the caller's input if there is one, and else from 0.
 *  Ownership: the caller frees it with nvt_packet_free(). @p track and @p packet may be NULL if the output is not
 *  packets, to wait for the result.
 *  @return NVT_AGAIN if nothing came in time. After the last packet, each time, the job's result as nvt_job_run() gives
 *          it, but NVT_END in place of NVT_OK. */
NVT_API nvt_status nvt_job_receive(nvt_job *job, int *track, const nvt_packet **packet, int timeout_ms, nvt_error *err);

/** Describes a track of the output: the rungs of "ladder" that suit the input, then the audio. Its pointers last as
 * long as the job. @return NVT_AGAIN until the encoders are open, which is before the first packet; NVT_END past the
 * last. */
NVT_API nvt_status nvt_job_track(nvt_job *job, int track, nvt_track_info *info, nvt_error *err);

/** As nvt_encoder_fd(), for this job's receive and sends. */
NVT_API int nvt_job_fd(const nvt_job *job);

/** Makes the next picture that goes to the encoders a key frame, in every rung. */
NVT_API void nvt_job_request_key_frame(nvt_job *job);

/** Changes a rung's bitrate, and its peak and buffer in proportion, from the next picture that goes to its encoder.
 *  @return NVT_AGAIN until the encoders are open; NVT_ERR_UNSUPPORTED for a rung that has no bitrate. */
NVT_API nvt_status nvt_job_set_bitrate(nvt_job *job, int rung, int64_t bits_per_second, nvt_error *err);

#endif
