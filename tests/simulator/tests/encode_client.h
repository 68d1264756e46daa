/** @file
 *  A plain client of the NVENC API that keeps every rule, for tests of the simulated driver to break one at a time.
 *  Failures end the test case. */
#ifndef NVSIM_TESTS_ENCODE_CLIENT_H
#define NVSIM_TESTS_ENCODE_CLIENT_H

#include "support/sim.h"
#include "support/test.h"

#include <ffnvcodec/dynlink_loader.h>
#include <libavutil/frame.h>

#define CLIENT_API (NVENCAPI_MAJOR_VERSION * 100 + NVENCAPI_MINOR_VERSION)

enum client_codec { CLIENT_H264, CLIENT_HEVC, CLIENT_AV1 };
enum { CLIENT_WIDTH = 200, CLIENT_HEIGHT = 136, CLIENT_PITCH = 1024, CLIENT_SLOTS = 16, CLIENT_PACKETS = 128 };

struct client {
    CudaFunctions *cuda;
    CUcontext context;
    NV_ENCODE_API_FUNCTION_LIST api;
    void *session;
    enum client_codec codec;
    NV_ENC_INITIALIZE_PARAMS init;
    NV_ENC_CONFIG config;
    NV_ENC_CONFIG_H264 *h264;
    NV_ENC_CONFIG_HEVC *hevc;
    NV_ENC_BUFFER_FORMAT format; /* NV12, P010 or planar 4:4:4 */
    int noise;                   /* how much each picture differs from the moving scene */
    int slot_count;
    struct client_slot {
        CUdeviceptr memory;
        void *registered, *mapped, *output;
    } slots[CLIENT_SLOTS];
    int submitted, collected;
    NV_ENC_LOCK_BITSTREAM packets[CLIENT_PACKETS]; /* each points to a copy of its bytes */
    AVFrame *decoded[CLIENT_PACKETS];              /* by timestamp */
};

/** Sets a field that H.264's and HEVC's configs both have. */
#define CLIENT_SET(c, field, value) \
    ((c)->codec == CLIENT_H264 ? (void)((c)->h264->field = (value)) : (void)((c)->hevc->field = (value)))

/** The same for a picture's parameters. */
#define CLIENT_SET_PICTURE(c, picture, field, value)                                            \
    ((c)->codec == CLIENT_H264 ? (void)((picture).codecPicParams.h264PicParams.field = (value)) \
                               : (void)((picture).codecPicParams.hevcPicParams.field = (value)))

/** An open session on a CUDA device, whose context stays current, with settings for constant QP and no B-frames. */
struct client *client_open(int device, enum client_codec codec);
NVENCSTATUS client_open_session(const struct client *c, void **session);
void client_set_depth(struct client *c, int depth);

/** Initialises the session, and makes the buffers. */
void client_start(struct client *c);
NV_ENC_REGISTER_RESOURCE client_registration(const struct client *c, int slot);
NVENCSTATUS client_reconfigure(struct client *c, bool force_idr);

/** Writes picture @p index of a moving scene to a slot: at once, or else queued on @p stream. */
void client_upload(struct client *c, int slot, int index, CUstream stream);
void client_map(struct client *c, int slot);

/** The parameters of the next picture, whose timestamp is its number. The second uploads and maps it first. */
NV_ENC_PIC_PARAMS client_params(const struct client *c);
NV_ENC_PIC_PARAMS client_prepare(struct client *c);
NVENCSTATUS client_submit(struct client *c, NV_ENC_PIC_PARAMS picture);
NVENCSTATUS client_lock(struct client *c, int slot);

/** Keeps the next packet, and frees its slot. */
void client_collect(struct client *c);

/** Submits pictures, collecting only when the slots run out. */
void client_encode(struct client *c, int count);
void client_drain(struct client *c);

/** Decodes all packets but those whose bit is set in @p lost. Only then may the decoder find faults. */
void client_decode(struct client *c, uint64_t lost);

/** Of the worst plane, in these luma rows, against the picture that was submitted; 100 if equal, 0 if not decoded. */
double client_psnr_of_rows(const struct client *c, int index, int first_row, int end_row);
double client_psnr(const struct client *c, int index);

/** Drains and decodes, and requires this much of every picture. */
void client_verify(struct client *c, double psnr);

/** Tears down in order whatever is left. */
void client_close(struct client *c);

#endif
