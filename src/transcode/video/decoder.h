/** @file
 *  Video packets in, frames with repaired timestamps out.
 *
 *  Packets pass through a replay journal, so libavcodec's decoder can be replaced in mid-stream with no frame lost:
 *  - NVDEC refuses the stream, fails or hangs: the CPU takes over, and skips the frames that were given already.
 *  - The HEVC decoder meets its first error: it is opened again in the mode that conceals errors.
 *  - The caller rewinds, after an encoder has failed: frames are given again, with the times that they had.
 *  One thread at a time. */
#ifndef NVT_TRANSCODE_VIDEO_DECODER_H
#define NVT_TRANSCODE_VIDEO_DECODER_H

#include "gpu/device.h"
#include "transcode/common/decoder_state.h"
#include "transcode/common/message_list.h"
#include "transcode/video/time_grid.h"

/** The longest side of an input's pictures. */
#define NVT_MAX_INPUT_SIDE 16384

typedef struct nvt_decoder nvt_decoder;

typedef struct nvt_decoder_params {
    const AVStream *stream;         /* must outlive the decoder */
    const nvt_decoder_state *state; /* before the first packet; copied */
    nvt_context *context;           /* for NVDEC; NULL for the CPU */
    bool nvdec_only;
    int held;        /* frames that the caller refers to at once, each of which occupies one of NVDEC's surfaces */
    int threads;     /* on the CPU; 0 for one to a core */
    bool prompt;     /* no threads that delay frames */
    bool rewindable; /* nvt_decoder_rewind() may be called */
    bool live;       /* a rewind may lose pictures, so as not to go far back */
    AVRational frame_rate;

    /* For the frames' times. */
    AVRational time_base;
    int64_t origin;   /* the input's time that becomes 0, in microseconds */
    int64_t earliest; /* no frame gets an earlier one */
    nvt_time_grid grid;
} nvt_decoder_params;

nvt_status nvt_decoder_open(const nvt_decoder_params *params, nvt_decoder **decoder, nvt_error *err);

/** Takes a packet's contents; NULL ends the stream. Receive until NVT_AGAIN before the next. */
nvt_status nvt_decoder_send(nvt_decoder *decoder, AVPacket *packet, nvt_error *err);

/** Fills a blank frame. Its PTS rises, and it has a duration. Damage is counted and passed over.
 *  @return NVT_AGAIN if it needs a packet, or NVT_END. */
nvt_status nvt_decoder_receive(nvt_decoder *decoder, AVFrame *frame, nvt_error *err);

/** Frames before this time will not be asked for again. */
void nvt_decoder_release_before(nvt_decoder *decoder, int64_t time);

/** The caller's frame with this tag need not come again after a rewind, so the caller gets it back. */
void nvt_decoder_forget(nvt_decoder *decoder, int64_t tag);

/** Starts anew in another context, or with NULL on the CPU, from a key frame at or before the released time.
 *  @return NVT_DAMAGED if that was too long ago, and it goes on from the next key frame instead. */
nvt_status nvt_decoder_rewind(nvt_decoder *decoder, nvt_context *context, int held, nvt_error *err);

/** Whether a rewind would give every frame that has not been released. */
bool nvt_decoder_can_rewind(const nvt_decoder *decoder);

/** Forgets the stream so far, for a key frame further on, which is to be sent next. That spares NVDEC a new decoder,
 *  which holds up all others. After false, as on the CPU or after the stream's end, it can only be closed. */
bool nvt_decoder_jump(nvt_decoder *decoder, const nvt_decoder_state *state, const AVPacket *packet);

/** Counts from 1, since it was opened or jumped. */
int64_t nvt_decoder_packet_of(const nvt_decoder *decoder, const AVFrame *frame);

/** By how many pictures the stream is reordered, as far as it has shown. Only on the CPU. */
int nvt_decoder_reorder(const nvt_decoder *decoder);

bool nvt_decoder_on_gpu(const nvt_decoder *decoder);

/** Whether it would have noticed a broken picture: NVDEC hides them, and does not tell. */
bool nvt_decoder_checks(const nvt_decoder *decoder);

typedef struct nvt_decoder_faults {
    int broken, mistimed; /* pictures */
    int64_t first_broken; /* microseconds, or -1 if it is not known */
} nvt_decoder_faults;

nvt_decoder_faults nvt_decoder_count_faults(const nvt_decoder *decoder);

void nvt_decoder_tell_faults(nvt_decoder_faults faults, nvt_message_list *losses);

void nvt_decoder_close(nvt_decoder **decoder);

#endif
