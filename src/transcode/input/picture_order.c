#include "transcode/input/picture_order.h"

#include <string.h>

enum { STEPS_TO_A_GAP = 8 };

static void show_earliest(nvt_picture_order *o)
{
    int64_t step = o->has_last ? (int64_t)o->waiting[0] - o->last : 0;
    if (step > 0 && (!o->step || step < o->step)) {
        o->gaps += o->steps;
        o->steps = 0;
        o->step = step;
    }
    if (step > o->step && !o->gaps)
        o->first_gap = o->steps + 1;
    o->gaps += step > o->step && !o->run;
    o->run = step > o->step ? (o->run + 1) % STEPS_TO_A_GAP : 0;
    o->steps += step > 0 && step == o->step;
    o->last = o->waiting[0];
    o->has_last = true;
    memmove(o->waiting, o->waiting + 1, (size_t)--o->count * sizeof *o->waiting);
}

static void end_sequence(nvt_picture_order *o)
{
    while (o->count)
        show_earliest(o);
    o->has_last = false;
}

bool nvt_picture_order_add(nvt_picture_order *o, const AVPacket *packet)
{
    if (!packet) {
        end_sequence(o);
        return true;
    }
    o->parser = o->parser ? o->parser : av_parser_init(AV_CODEC_ID_HEVC);
    o->codec = o->codec ? o->codec : avcodec_alloc_context3(NULL);
    if (!o->parser || !o->codec)
        return false;
    uint8_t *data;
    int size;
    o->codec->codec_id = AV_CODEC_ID_HEVC;
    o->parser->flags |= PARSER_FLAG_COMPLETE_FRAMES;
    av_parser_parse2(o->parser, o->codec, &data, &size, packet->data, packet->size, 0, 0, 0);
    int number = o->parser->output_picture_number;
    bool key = packet->flags & AV_PKT_FLAG_KEY;
    o->started |= key;
    if (key && o->count && number <= o->waiting[o->count - 1])
        end_sequence(o);
    if (!o->started)
        return true;
    if (o->count == NVT_MAX_REORDERED)
        show_earliest(o);
    int at = o->count++;
    for (; at > 0 && o->waiting[at - 1] > number; at--)
        o->waiting[at] = o->waiting[at - 1];
    o->waiting[at] = number;
    return true;
}

bool nvt_picture_order_has_gaps(const nvt_picture_order *o)
{
    return o->gaps && o->gaps * STEPS_TO_A_GAP <= o->steps;
}

void nvt_picture_order_free(nvt_picture_order *o)
{
    av_parser_close(o->parser);
    avcodec_free_context(&o->codec);
    o->parser = NULL;
}
