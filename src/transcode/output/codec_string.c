#include "transcode/output/codec_string.h"

#include "bitstream/nal.h"

#include <libavutil/avstring.h>
#include <libavutil/intreadwrite.h>

#include <string.h>

/* The body of the box, if it holds that many bytes. */
static const uint8_t *find_box(const uint8_t *data, size_t size, const char *type, size_t needed)
{
    const uint8_t *found = data ? memmem(data, size, type, 4) : NULL;
    return found && (size_t)(data + size - found) >= 4 + needed ? found + 4 : NULL;
}

static void name_h264(const AVCodecParameters *video, char *name)
{
    if (!video->extradata)
        return;
    nvt_nal_reader units = {NVT_H264, video->extradata, video->extradata + video->extradata_size, 0};
    for (nvt_nal_unit unit; nvt_nal_next(&units, &unit);)
        if (unit.kind == NVT_NAL_SPS && unit.size >= 4)
            snprintf(name, NVT_CODEC_STRING_SIZE, "%s.%06x",
                     video->codec_tag ? av_fourcc2str(video->codec_tag) : "avc1", (unsigned)AV_RB24(unit.data + 1));
}

/* ISO/IEC 14496-15, E.3. */
static void name_hevc(const AVCodecParameters *video, const uint8_t *record, char *name)
{
    static const char *const spaces[] = {"", "A", "B", "C"};
    uint32_t flags = AV_RB32(record + 2), reversed = 0;
    for (int i = 0; i < 32; i++)
        reversed |= (flags >> i & 1) << (31 - i);
    snprintf(name, NVT_CODEC_STRING_SIZE, "%.4s.%s%d.%X.%c%d",
             video->codec_tag ? av_fourcc2str(video->codec_tag) : "hvc1", spaces[record[1] >> 6], record[1] & 0x1f,
             reversed, record[1] & 0x20 ? 'H' : 'L', record[12]);
    int constraints = 6;
    while (constraints > 0 && record[5 + constraints] == 0)
        constraints--;
    for (int i = 0; i < constraints; i++)
        av_strlcatf(name, NVT_CODEC_STRING_SIZE, ".%02X", record[6 + i]);
}

/* Unspecified colours are taken for BT.709, whose code is 1 in each of the three. */
static int color_code(int code)
{
    return code == AVCOL_PRI_UNSPECIFIED ? 1 : code;
}

/* The short form stands for 4:2:0 in BT.709 with limited range. */
static void name_av1(const AVCodecParameters *video, const uint8_t *record, char *name)
{
    int depth = record[2] & 0x20 ? 12 : record[2] & 0x40 ? 10 : 8;
    snprintf(name, NVT_CODEC_STRING_SIZE, "av01.%d.%02d%c.%02d", record[1] >> 5, record[1] & 0x1f,
             record[2] & 0x80 ? 'H' : 'M', depth);
    char rest[32];
    snprintf(rest, sizeof rest, ".%d.%d%d%d.%02d.%02d.%02d.%d", record[2] >> 4 & 1, record[2] >> 3 & 1,
             record[2] >> 2 & 1, record[2] & 3, color_code(video->color_primaries), color_code(video->color_trc),
             color_code(video->color_space), video->color_range == AVCOL_RANGE_JPEG);
    if (strcmp(rest, ".0.110.01.01.01.0") != 0)
        av_strlcat(name, rest, NVT_CODEC_STRING_SIZE);
}

void nvt_codec_string(const AVCodecParameters *codec, const uint8_t *header, size_t size,
                      char name[NVT_CODEC_STRING_SIZE])
{
    enum { AAC_LC = 2 };
    enum AVCodecID id = codec->codec_id;
    const uint8_t *hevc = find_box(header, size, "hvcC", 13), *av1 = find_box(header, size, "av1C", 3);
    av_strlcpy(name,
               id == AV_CODEC_ID_MP3    ? "mp4a.40.34"
               : id == AV_CODEC_ID_AC3  ? "ac-3"
               : id == AV_CODEC_ID_EAC3 ? "ec-3"
               : id == AV_CODEC_ID_OPUS ? "opus"
                                        : "",
               NVT_CODEC_STRING_SIZE);
    if (id == AV_CODEC_ID_AAC)
        snprintf(name, NVT_CODEC_STRING_SIZE, "mp4a.40.%d", codec->profile < 0 ? AAC_LC : codec->profile + 1);
    else if (id == AV_CODEC_ID_H264)
        name_h264(codec, name);
    else if (id == AV_CODEC_ID_HEVC && hevc)
        name_hevc(codec, hevc, name);
    else if (id == AV_CODEC_ID_AV1 && av1)
        name_av1(codec, av1, name);
}
