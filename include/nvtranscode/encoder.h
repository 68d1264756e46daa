/** @file
 *  The encoder: frames in, packets out.
 *
 *  Threading: one thread at a time may send and drain, and one may receive. Open and reset need the encoder to
 *  themselves, but for nvt_encoder_cancel() and nvt_encoder_stats(); close needs it wholly. Any thread may call the
 *  rest at any other time.
 *  Every call leaves the thread's current CUDA context as it found it. */
#ifndef NVTRANSCODE_ENCODER_H
#define NVTRANSCODE_ENCODER_H

#include <nvtranscode/config.h>
#include <nvtranscode/frame.h>

typedef struct nvt_encoder nvt_encoder;

/** Makes an encoder that is not open yet, so that another thread can cancel the wait in nvt_encoder_open().
 *  @param cuda_context NULL, or a CUcontext to work in. It fixes the GPU, and must outlive the encoder. */
NVT_API nvt_status nvt_encoder_create(void *cuda_context, nvt_encoder **encoder, nvt_error *err);

/** Picks a GPU or software, and starts a stream. "input-size" must be set. Under when-full=wait it may block.
 *  A GPU that stays silent for "hang-timeout" is passed over, and a cancel ends the wait for it.
 *  An open encoder drops what it holds and starts anew with these settings, keeping its session slot.
 *  On failure the encoder is not open. */
NVT_API nvt_status nvt_encoder_open(nvt_encoder *encoder, const nvt_config *config, nvt_error *err);

/** Reserves a session for each of up to 32 encoders and opens them, all or none: the rungs of a ladder. No session is
 *  held while it waits, and a request that can never fit is refused at once. The first config's "backend", "gpu",
 *  "when-full" and "wait-timeout" stand for all; cancel the first encoder to end the wait. */
NVT_API nvt_status nvt_encoder_open_all(nvt_encoder *const *encoders, nvt_config *const *configs, size_t count,
                                        nvt_error *err);

/** Drops what is queued, frees the session and the encoder, and sets the pointer to NULL. It returns within
 *  "hang-timeout" even if the driver does not. Packets, and frames from its pool, stay valid. */
NVT_API void nvt_encoder_close(nvt_encoder **encoder);

/** Makes open, send and receive return NVT_ERR_CANCELLED, now and until nvt_encoder_reset(). */
NVT_API void nvt_encoder_cancel(nvt_encoder *encoder);

/** Drops all frames and packets and ends a cancel, as after a seek. The next frame is an IDR and may have any time. */
NVT_API nvt_status nvt_encoder_reset(nvt_encoder *encoder, nvt_error *err);

/** Queues a frame. One of another size or format than the stream's is scaled and converted. Times must rise.
 *  Ownership: on NVT_OK the encoder has its own reference; the caller still drops theirs.
 *  @return NVT_AGAIN if the queue stayed full for @p timeout_ms: receive a packet, then send again. Under
 *          drop-oldest=on the oldest queued frame makes room instead. */
NVT_API nvt_status nvt_encoder_send(nvt_encoder *encoder, nvt_frame *frame, int timeout_ms, nvt_error *err);

/** Ends a segment, and does not wait: receive gives the packets of all frames sent, then NVT_END once. Frames sent
 *  after this start a new segment on the same session, with an IDR and at any time.
 *  @return NVT_AGAIN if the NVT_END of the drain before has not been received yet. */
NVT_API nvt_status nvt_encoder_drain(nvt_encoder *encoder, nvt_error *err);

typedef enum nvt_packet_flag {
    NVT_PACKET_KEY = 1 << 0, /**< An IDR picture. */
    /** Holds no data: it names a frame that was in a GPU when that failed. The next data is a key frame. */
    NVT_PACKET_LOST = 1 << 1,
} nvt_packet_flag;

/** One frame's access unit (AV1: temporal unit). Packets come in decoding order. */
typedef struct nvt_packet {
    const uint8_t *data; /**< Followed by 64 zero bytes, for parsers that read ahead. */
    size_t size;
    int64_t pts, dts, duration; /**< With B-frames a segment's first DTS values lie before its first PTS. */
    void *opaque;
    unsigned flags; /**< nvt_packet_flag bits. */
    char type;      /**< 'I', 'P' or 'B'. */
    int qp;         /**< The picture's average, in the codec's scale; -1 if unknown. */
    int temporal_layer;
    int width, height;
    /** As from nvt_encoder_headers(), on the first packet and whenever they have changed; else NULL. */
    const uint8_t *headers;
    size_t headers_size;
} nvt_packet;

/** Takes the next packet.
 *  Ownership: the caller frees it with nvt_packet_free(), from any thread.
 *  @return NVT_AGAIN if none came in @p timeout_ms, NVT_END at the end of a drain, or the error that stopped the
 *          encoder, once the packets before it have been taken. */
NVT_API nvt_status nvt_encoder_receive(nvt_encoder *encoder, const nvt_packet **packet, int timeout_ms, nvt_error *err);

/** Frees a packet and sets the pointer to NULL. */
NVT_API void nvt_packet_free(const nvt_packet **packet);

/** A descriptor for poll() or epoll. It is readable while receive would not return NVT_AGAIN, and also from when room
 *  appears after a send got NVT_AGAIN until the next send. It belongs to the encoder: do not read or close it. */
NVT_API int nvt_encoder_fd(const nvt_encoder *encoder);

/** Gives the parameter sets in force, even before the first frame, as a packet for the caller to free: in Annex B, or
 *  as an avcC or hvcC record under bitstream=length-prefixed; for AV1, the sequence header OBU. */
NVT_API nvt_status nvt_encoder_headers(nvt_encoder *encoder, const nvt_packet **headers, nvt_error *err);

/** Applies the options that were set in @p changes, all or none, on the same session. Only NVT_OPTION_LIVE options may
 *  differ from the stream's. They hold from the next frame to leave the queue. A change of rate costs no IDR; a change
 *  of shape, or of size, which must stay within "max-size", starts with one.
 *  @return NVT_AGAIN, with nothing changed, during a failover. */
NVT_API nvt_status nvt_encoder_update(nvt_encoder *encoder, const nvt_config *changes, nvt_error *err);

/** Reads an option as it is in force, with "auto" settled and the preset stepped down to what the card has. */
NVT_API nvt_status nvt_encoder_get(nvt_encoder *encoder, const char *name, char *value, size_t size, nvt_error *err);

/** Adds nvt_frame_flag bits to the next frame to leave the queue: how another thread forces an IDR. */
NVT_API nvt_status nvt_encoder_request(nvt_encoder *encoder, unsigned frame_flags, nvt_error *err);

/** Says that the receiver lost the frame with this PTS: later pictures refer neither to it nor to any since. If no
 *  older reference is left, the next picture is an IDR. So it is with B-frames or a lookahead, or if "refs" is not set
 *  (the preset low-latency sets it), since the driver does not tell how many it keeps. */
NVT_API nvt_status nvt_encoder_invalidate(nvt_encoder *encoder, int64_t pts, nvt_error *err);

/** Lends a frame of "input-size" and "input-format" to be filled and sent. Its memory is pinned when a GPU encodes,
 *  which is the fastest way in from the host. It returns to the pool with its last reference.
 *  @return NVT_AGAIN if 64 frames more than nvt_stats.max_held are out. */
NVT_API nvt_status nvt_encoder_get_frame(nvt_encoder *encoder, nvt_frame **frame, nvt_error *err);

/** Pins memory of the caller's that frames will come from again and again, for all encoders, until nvt_unpin().
 *  It does nothing when no GPU encodes. */
NVT_API nvt_status nvt_encoder_pin(nvt_encoder *encoder, void *memory, size_t size, nvt_error *err);

/** Call it before freeing pinned memory, once no frame refers to it. */
NVT_API void nvt_unpin(void *memory);

typedef struct nvt_stats {
    size_t size;         /**< The caller sets this to sizeof(nvt_stats). */
    const char *backend; /**< "nvenc", "cuda" or "software"; a constant. */
    int gpu;             /**< CUDA's index, or -1. */
    int max_held;        /**< The most frames that the encoder refers to at once: a pool needs one more. */
    int delay;           /**< How many later frames it may need before a frame's packet comes out. */
    int reorder;         /**< By how many frames DTS trails PTS. */
    int queued;          /**< Frames sent whose packets are not ready. */
    int fallbacks;       /**< Times that it went to software instead of a GPU. */
    int failovers;       /**< Times that it left a failed GPU. */
    uint64_t frames, packets, bytes;
    uint64_t dropped; /**< By drop-oldest. */
    uint64_t lost;    /**< By failovers. */
    double average_qp;
    double latency_p50_ms, latency_p99_ms, latency_max_ms; /**< From send to packet, over the last 1,024 packets. */
    char reason[512];                                      /**< Why it last fell back or failed over, or "". */
} nvt_stats;

/** Fills the first stats->size bytes. The counts run from the last open. */
NVT_API nvt_status nvt_encoder_stats(nvt_encoder *encoder, nvt_stats *stats, nvt_error *err);

#endif
