/** @file
 *  Sees the decoder of MPEG-1 and 2 through a change of sequence header. libavcodec starts afresh at a new size or
 *  aspect ratio, as a broadcast has at its breaks, and silently drops the pictures around it.
 *
 *  So MPEG-2's aspect ratio is hidden from the decoder and put on its frames here, and before any other such change the
 *  decoder is made to give the picture that it holds. Packets are known by their rising numbers. */
#ifndef NVT_TRANSCODE_VIDEO_MPEG_SEQUENCE_H
#define NVT_TRANSCODE_VIDEO_MPEG_SEQUENCE_H

#include <libavcodec/avcodec.h>

#include <stdbool.h>

/** Start it zeroed, with each decoder. */
typedef struct nvt_mpeg_sequence {
    uint64_t format;                  /* all that the decoder starts afresh for; 0 before the first header */
    AVRational aspect, aspect_before; /* of a pixel; with a denominator of 0 the decoder's own holds */
    int64_t since;                    /* the packet from which the former holds */
    bool unreferenced;                /* B-pictures now refer to one from before a fresh start */
} nvt_mpeg_sequence;

typedef struct nvt_mpeg_step {
    int aspect_at; /* the byte of the packet for nvt_mpeg_hide_aspect(), or 0 */
    bool drain;    /* nvt_mpeg_end_code() must go before the packet */
    bool lost;     /* the decoder will pass over its picture */
} nvt_mpeg_step;

nvt_mpeg_step nvt_mpeg_sequence_note(nvt_mpeg_sequence *sequence, const AVPacket *packet, int64_t number);

/** Gives the packet its own copy of the data. False if memory ran out. */
bool nvt_mpeg_hide_aspect(AVPacket *packet, int at);

/** Fills a blank packet. False if memory ran out. */
bool nvt_mpeg_end_code(AVPacket *packet);

/** Sets the aspect ratio of the frame of that packet. */
void nvt_mpeg_sequence_mark(const nvt_mpeg_sequence *sequence, AVFrame *frame, int64_t number);

/** Whether the stream codes one more than its height needs, as interlaced MPEG-2 does to get an even number. */
bool nvt_mpeg_has_extra_macroblock_row(const AVCodecContext *codec);

#endif
