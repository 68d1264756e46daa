/** @file
 *  Input pictures, and the CUDA driver that holds them: the simulated one or a real one. */
#ifndef NVSIM_ENCODE_SURFACE_H
#define NVSIM_ENCODE_SURFACE_H

#include "setup.h"

struct layout {
    uint32_t format; /* as NVENC numbers it */
    int depth, pixel_bytes;
    bool full_chroma, interleaved, v_first, rgb, red_first;
};

/** NULL for a format that is not modelled. */
const struct layout *layout_of(uint32_t format);

struct surface {
    const struct layout *layout;
    int width, height, pitch;
    size_t offset[3], size;
    uint64_t address; /* on the device, */
    uint8_t *host;    /* or else here */
};

/** Fills in the offsets that are still 0, and the size. */
void surface_measure(struct surface *surface);

/** Unpacks the top left of the surface, whose bytes are given, into the format's depth and chroma. */
void surface_unpack(const struct surface *surface, const uint8_t *bytes, const struct stream_format *format,
                    struct picture *picture);

/** A session's hold on CUDA. */
struct device {
    void *context, *input_stream;
    bool has_input_stream;
    void *stream, *event; /* our own, on a real driver */
    uint64_t scratch;
    size_t scratch_size;
};

/** The card of a context, or -1. */
int device_card(void *context);
bool device_is_current(const struct device *device);
bool device_is_live(const struct device *device);
bool device_holds(const struct device *device, const struct surface *surface);
void device_mark(const struct surface *surface, enum nvsim_mark mark, int change);

/** Orders our reading behind the work queued so far on the default stream, or on the client's input stream. */
void device_follow_default(struct device *device);
void device_follow_input(struct device *device);

/** Whether the surface has writes queued that our reading is not ordered behind. A real driver cannot tell. */
bool device_writes_pending(const struct surface *surface);

/** Starts a read that stays on the device, and makes @p event say when it is over. */
void device_touch(struct device *device, const struct surface *surface, void **event);
bool device_wait(const struct device *device, void *event);
void device_free_event(const struct device *device, void *event);

/** The surface's bytes as they stand now, in @p copy if they have to be copied; NULL if they are gone. */
const uint8_t *device_read(const struct device *device, const struct surface *surface, struct bits *copy);

/** Memory for the input buffers that a client fills itself. */
uint8_t *device_host_alloc(const struct device *device, size_t size);
void device_host_free(const struct device *device, uint8_t *memory);
void device_close(struct device *device);

#endif
