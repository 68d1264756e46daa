/* What travels with a frame must come out with that frame, as FFmpeg's decoders see it. */
#include "support/backends.h"

#include <libavcodec/version.h>
#include <libavutil/mastering_display_metadata.h>

#include <math.h>

enum { FRAMES = 24, GOP = 12, BRIGHTER_FROM = 12, USER_BYTES = 600 };

static const nvt_mastering_display display = {{34000, 16000}, {13250, 34500}, {7500, 3000},
                                              {15635, 16450}, 10000000,       50};
static int marks[FRAMES];

static bool has_captions(int index)
{
    return index % 5 != 3;
}

/* Long enough for a size of several bytes, and full of what looks like start codes. */
static void user_data(int index, uint8_t *bytes)
{
    for (int i = 0; i < USER_BYTES; i++)
        bytes[i] = (uint8_t)(i < 16 ? 0xa0 + i : i == 16 ? index : i % 3 == 2 ? i / 3 % 4 : 0);
}

static nvt_frame *laden_picture(int index, bool av1)
{
    nvt_frame *frame = test_picture(NVT_FORMAT_P010, TEST_WIDTH, TEST_HEIGHT, index);
    uint8_t captions[] = {0xfc, (uint8_t)index, 0x20, 0xfd, 0, 0}, user[USER_BYTES];
    nvt_light_level light = {index < BRIGHTER_FROM ? 1000 : 2000, 400};
    user_data(index, user);
    nvt_frame_set_opaque(frame, &marks[index]);
    if (has_captions(index))
        REQUIRE_OK(nvt_frame_add_side_data(frame, NVT_SIDE_CAPTIONS, captions, sizeof captions, &err));
    if (!av1)
        REQUIRE_OK(nvt_frame_add_side_data(frame, NVT_SIDE_USER_SEI, user, sizeof user, &err));
    if (index == 0)
        REQUIRE_OK(nvt_frame_add_side_data(frame, NVT_SIDE_MASTERING_DISPLAY, &display, sizeof display, &err));
    REQUIRE_OK(nvt_frame_add_side_data(frame, NVT_SIDE_LIGHT_LEVEL, &light, sizeof light, &err));
    return frame;
}

static void check_hdr(const AVFrame *picture, int index)
{
    const AVFrameSideData *side = av_frame_get_side_data(picture, AV_FRAME_DATA_MASTERING_DISPLAY_METADATA);
    REQUIRE_MSG(side, "picture %d has no mastering display", index);
    const AVMasteringDisplayMetadata *found = (const void *)side->data;
    REQUIRE(fabs(av_q2d(found->display_primaries[0][0]) - 0.68) < 1e-4 &&
            fabs(av_q2d(found->display_primaries[1][1]) - 0.69) < 1e-4);
    REQUIRE(fabs(av_q2d(found->display_primaries[2][0]) - 0.15) < 1e-4 &&
            fabs(av_q2d(found->white_point[1]) - 0.329) < 1e-4);
    REQUIRE(av_q2d(found->max_luminance) == 1000 && fabs(av_q2d(found->min_luminance) - 0.005) < 1e-4);
    side = av_frame_get_side_data(picture, AV_FRAME_DATA_CONTENT_LIGHT_LEVEL);
    REQUIRE(side);
    const AVContentLightMetadata *light = (const void *)side->data;
    REQUIRE(light->MaxCLL == (index < BRIGHTER_FROM ? 1000 : 2000) && light->MaxFALL == 400);
}

static void check_user_data(const AVFrame *picture, int index)
{
    uint8_t user[USER_BYTES];
    user_data(index, user);
    int found = 0;
    for (int i = 0; i < picture->nb_side_data; i++) {
        const AVFrameSideData *side = picture->side_data[i];
        found += side->type == AV_FRAME_DATA_SEI_UNREGISTERED && side->size == sizeof user &&
                 memcmp(side->data, user, sizeof user) == 0;
    }
    REQUIRE_EQ(found, 1);
}

static void carry(const char *backend, const char *codec, const char *words)
{
    bool av1 = strcmp(codec, "av1") == 0;
    nvt_encoder *encoder =
        test_encoder_on(backend, "codec=%s input-format=p010 gop=%d scenecut=off %s", codec, GOP, words);
    test_stream stream = {0};
    for (int i = 0; i < FRAMES; i++)
        test_stream_send(&stream, encoder, laden_picture(i, av1));
    test_stream_drain(&stream, encoder);
    nvt_encoder_close(&encoder);
    test_stream_verify(&stream, codec, 28);

    bool reordered = false;
    for (int i = 0; i < FRAMES; i++) {
        const AVFrame *picture = stream.pictures[i];
        const AVFrameSideData *captions = av_frame_get_side_data(picture, AV_FRAME_DATA_A53_CC);
        REQUIRE_MSG(has_captions(i) ? captions && captions->size == 6 && captions->data[1] == i : !captions,
                    "picture %d", i);
        REQUIRE(test_packet_at(&stream, i)->opaque == &marks[i]);
        if (!av1)
            check_user_data(picture, i);
        /* FFmpeg 5 does not read HDR data from H.264. */
        if (i % GOP == 0 && (strcmp(codec, "h264") != 0 || LIBAVCODEC_VERSION_MAJOR > 60))
            check_hdr(picture, i);
        reordered |= stream.packets[i]->pts != i;
    }
    REQUIRE(reordered || av1);
    test_stream_free(&stream);
}

TEST_BOTH(side_data_survives_reordering)
{
    carry(backend, "h264", "bframes=3 b-adapt=off lookahead=8");
    carry(backend, "hevc", "bframes=3 b-adapt=off lookahead=8 bitstream=length-prefixed");
}

TEST_BOTH(side_data_becomes_av1_metadata)
{
    test_need_av1(backend);
    carry(backend, "av1", strcmp(backend, "nvenc") == 0 ? "bframes=3 lookahead=8" : "");
}

TEST(side_data_that_the_stream_cannot_carry_is_refused)
{
    nvt_encoder *encoder = test_encoder_on("software", "codec=av1");
    static const nvt_side_type types[] = {NVT_SIDE_USER_SEI, NVT_SIDE_REGIONS, NVT_SIDE_QP_MAP, NVT_SIDE_LTR_MARK};
    static const uint8_t zeros[128];
    for (size_t i = 0; i < sizeof types / sizeof types[0]; i++) {
        nvt_frame *frame = test_picture(NVT_FORMAT_NV12, TEST_WIDTH, TEST_HEIGHT, 0);
        REQUIRE_EQ(nvt_frame_add_side_data(frame, NVT_SIDE_CAPTIONS, zeros, 96, NULL), NVT_ERR_INVALID);
        REQUIRE_OK(nvt_frame_add_side_data(frame, types[i], zeros, types[i] == NVT_SIDE_LTR_MARK ? 4 : 20, &err));
        REQUIRE_EQ(nvt_encoder_send(encoder, frame, 0, NULL), NVT_ERR_UNSUPPORTED);
        nvt_frame_unref(&frame);
    }
    nvt_encoder_close(&encoder);
}
