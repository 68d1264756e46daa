/** @file
 *  For framing.c and framing_ts.c alone: a window on the input file, and where its packets of MPEG-TS lie. */
#ifndef NVT_TRANSCODE_INPUT_FRAMING_READER_H
#define NVT_TRANSCODE_INPUT_FRAMING_READER_H

#include "transcode/input/framing.h"

#include <sys/stat.h>
#include <unistd.h>

enum { WINDOW = 4096, TS_SYNC = 0x47, TS_PACKET = 188 };

typedef struct reader {
    const nvt_framing *framing;
    int64_t size; /* of the file */
    int64_t at;   /* of the window */
    int64_t filled;
    uint8_t window[WINDOW];
} reader;

static inline void start_reading(reader *r, const nvt_framing *framing)
{
    struct stat about;
    r->framing = framing;
    r->size = framing->fd < 0 ? NVT_HEAD_SIZE : fstat(framing->fd, &about) == 0 ? about.st_size : 0;
    r->at = 0;
    r->filled = NVT_HEAD_SIZE;
    memcpy(r->window, framing->head, NVT_HEAD_SIZE);
}

/* Valid until the next call. Beyond the file there are zeros. */
static inline const uint8_t *look(reader *r, int64_t at, int count)
{
    if (at < r->at || at > r->at + r->filled - count) {
        ssize_t got = r->framing->fd < 0 ? 0 : pread(r->framing->fd, r->window, WINDOW, at);
        memset(r->window + FFMAX(got, 0), 0, WINDOW - (size_t)FFMAX(got, 0));
        r->at = at;
        r->filled = WINDOW;
    }
    return r->window + (at - r->at);
}

/* Blu-ray's longer packets have their time stamp in front. */
static inline const uint8_t *ts_packet(reader *r, int64_t at)
{
    return look(r, at + (r->framing->unit_size == TS_PACKET + 4 ? 4 : 0), TS_PACKET);
}

/* The demuxer counts a packet's position back from the end of its 188 bytes. */
static inline int64_t ts_start(const nvt_framing *framing, int64_t position)
{
    return framing->unit_size > TS_PACKET + 4 ? position + framing->unit_size - TS_PACKET : position;
}

static inline int64_t ts_end(reader *r, int64_t at)
{
    return ts_packet(r, at)[0] == TS_SYNC ? at + r->framing->unit_size : 0;
}

#endif
