/** @file
 *  Holds the pictures that went into a decoder against those that came out. The decoders of H.264 and HEVC leave some
 *  out without an error, and MPEG-2's its first; others report theirs. Packets are known by their rising numbers. */
#ifndef NVT_TRANSCODE_VIDEO_PICTURE_ACCOUNT_H
#define NVT_TRANSCODE_VIDEO_PICTURE_ACCOUNT_H

#include <libavcodec/avcodec.h>

#include <stdbool.h>

/** More than reordering and a decoder's threads can hold back. */
#define NVT_AWAITED_PICTURES 256

/** Start it zeroed. */
typedef struct nvt_picture_account {
    int64_t latest;   /* packet */
    int64_t key;      /* the first packet, if its picture cannot rightly be held back */
    int64_t open_key; /* HEVC: the latest key frame's packet, if the pictures that lead it can be decoded; else 0 */
    int64_t excused;  /* the last packet that may lead the first key frame, where times do not tell; or 0 */
    bool sequence_ended;
    bool showing;
    int lost;
    struct nvt_awaited_picture {
        int64_t packet; /* 0 for none */
        int64_t pts;
        int64_t leads; /* the packet of a key frame that is shown after it, or 0 */
        bool overdue;  /* that one has come out */
    } first, awaited[NVT_AWAITED_PICTURES];
} nvt_picture_account;

/** A packet that is sent again counts once. Leave out those that precede the first key frame. */
void nvt_picture_account_sent(nvt_picture_account *account, const AVCodecParameters *codec, const AVPacket *packet,
                              int64_t number);

void nvt_picture_account_decoded(nvt_picture_account *account, const AVFrame *frame, int64_t number);

/** The decoder has given its last. */
void nvt_picture_account_end(nvt_picture_account *account);

/** So far. A chunk ends before its decoder has given its last. */
int nvt_picture_account_lost(const nvt_picture_account *account);

#endif
