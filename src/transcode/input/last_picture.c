#include "transcode/input/last_picture.h"

#include <libavutil/adler32.h>
#include <libavutil/imgutils.h>
#include <libavutil/lfg.h>

enum { TAIL = 4096 };

bool nvt_last_picture_note(nvt_last_picture *last, const AVCodecParameters *codec, const AVPacket *packet)
{
    if (!last->packet) {
        last->packet = av_packet_alloc();
        if (!last->packet)
            return false;
        nvt_decoder_state_init(&last->state, codec);
    }
    nvt_decoder_state_note(&last->state, packet);
    av_packet_unref(last->packet);
    return av_packet_ref(last->packet, packet) >= 0;
}

static int64_t sum_luma(const AVFrame *frame)
{
    uint32_t sum = 1;
    int bytes = av_image_get_linesize(frame->format, frame->width, 0);
    for (int y = 0; y < frame->height && bytes > 0; y++)
        sum = (uint32_t)av_adler32_update(sum, frame->data[0] + (ptrdiff_t)y * frame->linesize[0], (size_t)bytes);
    return sum;
}

/* A sum of the picture, or 0 if it does not decode, or -1 if that could not be tried. How its bits are read does not
 * depend on the pictures that it refers to, so the decoder may make those up. */
static int64_t decode_with_tail(const AVCodecParameters *codec, AVPacket *packet, unsigned seed)
{
    AVLFG random;
    av_lfg_init(&random, seed);
    for (int i = packet->size - TAIL; i < packet->size; i++)
        packet->data[i] = (uint8_t)(4 + av_lfg_get(&random) % 252); /* with no start code or escape */
    AVCodecContext *decoder = avcodec_alloc_context3(avcodec_find_decoder(codec->codec_id));
    AVFrame *frame = av_frame_alloc();
    int64_t sum = -1;
    if (decoder && frame && avcodec_parameters_to_context(decoder, codec) >= 0) {
        decoder->flags |= AV_CODEC_FLAG_OUTPUT_CORRUPT;
        decoder->flags2 |= AV_CODEC_FLAG2_SHOW_ALL;
        decoder->log_level_offset = AV_LOG_TRACE;
        int result = avcodec_open2(decoder, NULL, NULL);
        if (result >= 0 && (result = avcodec_send_packet(decoder, packet)) >= 0 &&
            (result = avcodec_send_packet(decoder, NULL)) >= 0)
            result = avcodec_receive_frame(decoder, frame);
        sum = result >= 0 ? sum_luma(frame) : result == AVERROR(ENOMEM) ? -1 : 0;
    }
    av_frame_free(&frame);
    avcodec_free_context(&decoder);
    return sum;
}

/* Makes a RASL picture, which a new decoder would leave out, a trailing one. Returns the size up to the end of the last
 * unit if that is a slice; else 0. */
static int prepare_slices(const nvt_last_picture *last, AVPacket *packet)
{
    enum { RASL_N = 8 };
    nvt_nal_reader units = nvt_decoder_state_units(&last->state, packet);
    nvt_nal_unit unit = {0};
    for (nvt_nal_unit next; nvt_nal_next(&units, &next); unit = next)
        if (next.data[0] >> 2 == RASL_N >> 1)
            packet->data[next.data - packet->data] -= RASL_N << 1;
    return unit.kind >= NVT_NAL_PICTURE && !units.length_size ? (int)(unit.data + unit.size - packet->data) : 0;
}

bool nvt_last_picture_is_cut(const nvt_last_picture *last, const AVCodecParameters *codec)
{
    AVPacket *packet = last->packet ? av_packet_alloc() : NULL;
    bool primed =
        packet && nvt_decoder_state_prime(&last->state, last->packet, packet) && av_packet_make_writable(packet) >= 0;
    int size = primed ? prepare_slices(last, packet) : 0;
    bool cut = false;
    if (size > 0) {
        av_shrink_packet(packet, size);
        int64_t one = av_grow_packet(packet, TAIL) >= 0 ? decode_with_tail(codec, packet, 1) : -1;
        int64_t other = one >= 0 ? decode_with_tail(codec, packet, 2) : -1;
        /* The third time shows that the difference is the tail's. */
        cut = other >= 0 && other != one && decode_with_tail(codec, packet, 1) == one;
    }
    av_packet_free(&packet);
    return cut;
}

void nvt_last_picture_free(nvt_last_picture *last)
{
    nvt_decoder_state_free(&last->state);
    av_packet_free(&last->packet);
}
