#include "transcode/video/mpeg_sequence.h"

#include <libavutil/intreadwrite.h>

#include <string.h>

enum { PICTURE = 0, SEQUENCE = 0xb3, EXTENSION = 0xb5, SEQUENCE_END = 0xb7, GROUP = 0xb8 };
enum { SEQUENCE_EXTENSION = 1, DISPLAY_EXTENSION = 2, B_PICTURE = 3, SQUARE_PIXELS = 1, LONGEST_READ = 8 };

/* What a packet says up to its first picture. */
typedef struct headers {
    int aspect_at; /* 0 with no sequence header */
    int width, height, aspect_code;
    bool mpeg2, progressive;
    int chroma;
    int display_width, display_height;
    bool stands_alone; /* its group is closed, or says that its link is broken */
    int picture_type;
} headers;

static void read_extension(headers *h, const uint8_t *p)
{
    if (p[0] >> 4 == SEQUENCE_EXTENSION) {
        h->mpeg2 = true;
        h->progressive = p[1] & 8;
        h->chroma = p[1] >> 1 & 3;
        h->width |= (AV_RB16(p + 1) >> 7 & 3) << 12;
        h->height |= (p[2] >> 5 & 3) << 12;
    } else if (p[0] >> 4 == DISPLAY_EXTENSION) {
        uint32_t sizes = AV_RB32(p + (p[0] & 1 ? 4 : 1)); /* behind the colours, if it has them */
        h->display_width = (int)(sizes >> 18);
        h->display_height = (int)(sizes >> 3 & 0x3fff);
    }
}

static headers read_headers(const AVPacket *packet)
{
    headers h = {0};
    const uint8_t *at = packet->data, *end = at + packet->size;
    for (; (at = memmem(at, (size_t)(end - at), "\0\0\1", 3)) && end - at >= 4 + LONGEST_READ; at += 3) {
        const uint8_t *p = at + 4;
        if (at[3] == SEQUENCE)
            h = (headers){(int)(p + 3 - packet->data), AV_RB16(p) >> 4, AV_RB16(p + 1) & 0xfff,
                          .aspect_code = p[3] >> 4};
        else if (at[3] == EXTENSION && h.aspect_at)
            read_extension(&h, p);
        else if (at[3] == GROUP)
            h.stands_alone = p[3] & 0x60;
        else if (at[3] == PICTURE) {
            h.picture_type = p[1] >> 3 & 7;
            break;
        }
    }
    return h;
}

bool nvt_mpeg_has_extra_macroblock_row(const AVCodecContext *codec)
{
    if (codec->codec_id != AV_CODEC_ID_MPEG2VIDEO || FFALIGN(codec->coded_height, 16) % 32 == 0)
        return false;
    /* The extension ends the extradata, so the read takes in some of its padding. */
    AVPacket padded = {.data = codec->extradata, .size = codec->extradata_size + LONGEST_READ};
    headers h = codec->extradata ? read_headers(&padded) : (headers){0};
    return h.mpeg2 ? !h.progressive : codec->field_order != AV_FIELD_PROGRESSIVE;
}

static uint64_t format_of(const headers *h)
{
    int coded_height = FFALIGN(h->height, h->mpeg2 && !h->progressive ? 32 : 16);
    int rest = h->mpeg2 ? 16 + h->chroma : h->aspect_code;
    return (uint64_t)h->width << 48 | (uint64_t)h->height << 32 | (uint64_t)coded_height << 16 | (uint64_t)rest;
}

/* The standard has the ratio describe the display's rectangle, but discs and broadcasts mostly mean the whole picture.
 * The former counts only where it gives the picture a usual shape. */
static AVRational pixel_aspect(const headers *h)
{
    static const AVRational shapes[] = {[2] = {4, 3}, {16, 9}, {221, 100}};
    if (h->aspect_code <= SQUARE_PIXELS || h->aspect_code >= (int)FF_ARRAY_ELEMS(shapes))
        return (AVRational){h->aspect_code == SQUARE_PIXELS, 1};
    AVRational shape = shapes[h->aspect_code], picture = {h->width, h->height};
    if (h->display_width && h->display_height) {
        AVRational pixel = av_div_q(shape, (AVRational){h->display_width, h->display_height});
        AVRational whole = av_mul_q(pixel, picture);
        if (!av_cmp_q(whole, shapes[2]) || !av_cmp_q(whole, shapes[3]))
            return pixel;
    }
    return av_div_q(shape, picture);
}

nvt_mpeg_step nvt_mpeg_sequence_note(nvt_mpeg_sequence *s, const AVPacket *packet, int64_t number)
{
    headers h = read_headers(packet);
    s->unreferenced &= h.picture_type == B_PICTURE;
    if (!h.aspect_at || !h.width || !h.height)
        return (nvt_mpeg_step){.lost = s->unreferenced};
    bool drain = s->format && s->format != format_of(&h);
    *s = (nvt_mpeg_sequence){format_of(&h), h.mpeg2 ? pixel_aspect(&h) : (AVRational){0, 0}, s->aspect, number,
                             drain && !h.stands_alone};
    return (nvt_mpeg_step){h.mpeg2 && h.aspect_code != SQUARE_PIXELS ? h.aspect_at : 0, .drain = drain};
}

bool nvt_mpeg_hide_aspect(AVPacket *packet, int at)
{
    if (av_packet_make_writable(packet) < 0)
        return false;
    packet->data[at] = SQUARE_PIXELS << 4 | (packet->data[at] & 15);
    return true;
}

bool nvt_mpeg_end_code(AVPacket *packet)
{
    if (av_new_packet(packet, 4) < 0)
        return false;
    AV_WB32(packet->data, 0x100 | SEQUENCE_END);
    return true;
}

void nvt_mpeg_sequence_mark(const nvt_mpeg_sequence *s, AVFrame *frame, int64_t number)
{
    AVRational aspect = number >= s->since ? s->aspect : s->aspect_before;
    if (aspect.den)
        frame->sample_aspect_ratio = aspect;
}
