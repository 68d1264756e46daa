/* Decoding by libavcodec. Its output comes in display order, so each picture is taken as it is allocated instead:
 * with one thread it is whole once its packet has been consumed. */
#include "cuvid/picture.h"

#include <libavutil/pixdesc.h>
#include <stdlib.h>
#include <string.h>

enum { PITCH_ALIGNMENT = 512, SILENT = 100 };

static int take_picture(AVCodecContext *codec, AVFrame *frame, int flags)
{
    struct engine *engine = codec->opaque;
    int result = avcodec_default_get_buffer2(codec, frame, flags);
    if (result < 0 || (engine->takes_first && engine->picture->buf[0]))
        return result;
    av_frame_unref(engine->picture);
    return av_frame_ref(engine->picture, frame);
}

bool engine_open(struct engine *engine, const CUVIDDECODECREATEINFO *info)
{
    static const char *const names[] = {
        [cudaVideoCodec_MPEG2] = "mpeg2video", [cudaVideoCodec_H264] = "h264", [cudaVideoCodec_HEVC] = "hevc",
        [cudaVideoCodec_VP8] = "vp8",          [cudaVideoCodec_VP9] = "vp9",
    };
    const AVCodec *kind = avcodec_find_decoder_by_name(names[info->CodecType]);
    engine->rebuild.info = info;
    engine->takes_first = info->CodecType != cudaVideoCodec_H264;
    engine->picture = av_frame_alloc();
    AVCodecContext *codec = engine->codec = kind ? avcodec_alloc_context3(kind) : NULL;
    if (!codec || !engine->picture)
        return false;
    codec->opaque = engine;
    codec->get_buffer2 = take_picture;
    codec->thread_count = 1;
    codec->log_level_offset = SILENT; /* the client may share this libavcodec, and its log */
    if (info->CodecType == cudaVideoCodec_MPEG2)
        codec->error_concealment = 0; /* the rebuilt header may promise a row of macroblocks too many */
    return avcodec_open2(codec, kind, NULL) == 0;
}

void engine_close(struct engine *engine)
{
    avcodec_free_context(&engine->codec);
    av_frame_free(&engine->picture);
    free(engine->rebuild.packet.bytes);
    free(engine->rebuild.unit.bytes);
    free(engine->rebuild.slice.bytes);
}

struct reader read_slice(struct rebuild *rebuild, const CUVIDPICPARAMS *picture, unsigned index, size_t limit)
{
    size_t start = picture->pSliceDataOffsets[index];
    size_t end = index + 1 < picture->nNumSlices ? picture->pSliceDataOffsets[index + 1] : picture->nBitstreamDataLen;
    rebuild->slice.bits = 0;
    put_unescaped(&rebuild->slice, picture->pBitstreamData + start, end - start < limit ? end - start : limit);
    return (struct reader){rebuild->slice.bytes, .bits = rebuild->slice.bits};
}

static int rebuild_picture(struct rebuild *rebuild, const CUVIDPICPARAMS *picture)
{
    rebuild->packet.bits = rebuild->unit.bits = 0;
    rebuild->restart = false;
    switch (rebuild->info->CodecType) {
    case cudaVideoCodec_H264:
        return rebuild_h264(rebuild, picture);
    case cudaVideoCodec_HEVC:
        return rebuild_hevc(rebuild, picture);
    case cudaVideoCodec_MPEG2:
        return rebuild_mpeg2(rebuild, picture);
    default: /* VP8 and VP9 come with their headers */
        put_bytes(&rebuild->packet, picture->pBitstreamData, picture->nBitstreamDataLen);
        return 0;
    }
}

static bool decode_packet(struct engine *engine)
{
    AVPacket *packet = av_packet_alloc();
    AVFrame *shown = av_frame_alloc();
    if (!packet || !shown)
        nvsim_misuse("the host is out of memory");
    packet->data = engine->rebuild.packet.bytes;
    packet->size = (int)(engine->rebuild.packet.bits / 8);
    int result = avcodec_send_packet(engine->codec, packet);
    while (result >= 0)
        result = avcodec_receive_frame(engine->codec, shown);
    av_packet_free(&packet);
    av_frame_free(&shown);
    return result == AVERROR(EAGAIN);
}

int engine_decode(struct engine *engine, const CUVIDPICPARAMS *picture, AVFrame *surface, bool *damaged)
{
    int result = rebuild_picture(&engine->rebuild, picture);
    if (result)
        return result;
    if (engine->rebuild.restart)
        avcodec_flush_buffers(engine->codec);
    *damaged = !decode_packet(engine);
    if (engine->picture->buf[0]) {
        av_frame_unref(surface);
        av_frame_move_ref(surface, engine->picture);
    }
    return 0;
}

struct layout output_layout(const CUVIDDECODECREATEINFO *info)
{
    cudaVideoSurfaceFormat format = info->OutputFormat;
    struct layout layout = {
        .left = info->display_area.left,
        .top = info->display_area.top,
        .width = (int)info->ulTargetWidth,
        .height = (int)info->ulTargetHeight,
        .sample_size = format == cudaVideoSurfaceFormat_P016 || format == cudaVideoSurfaceFormat_YUV444_16Bit ? 2 : 1,
        .planar = format == cudaVideoSurfaceFormat_YUV444 || format == cudaVideoSurfaceFormat_YUV444_16Bit,
    };
    layout.pitch = FFALIGN((layout.width + 1) / 2 * 2 * layout.sample_size, PITCH_ALIGNMENT);
    layout.size = layout.pitch * (layout.height + (layout.planar ? 2 * layout.height : (layout.height + 1) / 2));
    return layout;
}

/* Writes every step'th sample. Deep samples sit in the top bits. */
static void write_row(uint8_t *to, int sample_size, int step, const uint8_t *from, int depth, int count)
{
    const uint16_t *deep = (const uint16_t *)from;
    if (depth == 8 && sample_size == 1 && step == 1)
        memcpy(to, from, count);
    else if (depth == 8 && sample_size == 1)
        for (int x = 0; x < count; x++)
            to[x * step] = from[x];
    else if (sample_size == 1)
        for (int x = 0; x < count; x++)
            to[x * step] = (uint8_t)(deep[x] >> (depth - 8));
    else
        for (int x = 0; x < count; x++)
            ((uint16_t *)to)[x * step] = (uint16_t)((depth == 8 ? from[x] : deep[x]) << (16 - depth));
}

void write_output(uint8_t *bytes, const struct layout *layout, const AVFrame *picture)
{
    const AVPixFmtDescriptor *format = av_pix_fmt_desc_get(picture->format);
    int shift = layout->planar ? 0 : 1;
    /* A damaged stream can leave a surface empty, or change its format under the decoder. */
    if (!picture->buf[0] || format->nb_components < 3 || format->log2_chroma_w != shift ||
        format->log2_chroma_h != shift)
        return;
    int width = FFMIN(layout->width, picture->width - layout->left);
    int height = FFMIN(layout->height, picture->height - layout->top), depth = format->comp[0].depth;
    for (int plane = 0; plane < 3 && width > 0; plane++) {
        int halved = plane ? shift : 0;
        uint8_t *to = bytes + layout->pitch * layout->height * (halved ? 1 : plane);
        to += halved && plane == 2 ? layout->sample_size : 0;
        const uint8_t *from = picture->data[plane] + (layout->top >> halved) * picture->linesize[plane] +
                              (layout->left >> halved) * format->comp[0].step;
        for (int y = 0; y < (height + halved) >> halved; y++)
            write_row(to + y * layout->pitch, layout->sample_size, 1 + halved, from + y * picture->linesize[plane],
                      depth, (width + halved) >> halved);
    }
}
