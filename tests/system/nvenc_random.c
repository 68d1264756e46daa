/* Random mixes of settings on each generation of card. A mix is refused by us, with no word to the driver, or it runs
 * with no breach of the strict simulator's rules. */
#include "support/nvenc.h"

#include <stdio.h>
#include <string.h>

/* clang-format off */
static const char *const choices[] = {
    "codec=hevc", "codec=hevc", "codec=av1", "codec=av1", "preset=archive", "preset=live", "preset=low-latency",
    "preset=lossless", "preset=fast", "preset=p1", "preset=p6", "preset=p7", "tune=ll", "tune=ull", "tune=uhq",
    "tune=lossless", "bitrate=2M", "max-bitrate=3M", "buffer-size=1M", "quality=0", "quality=51", "qp=0", "qp=20,22,24",
    "rate-control=cbr", "rate-control=vbr", "rate-control=qp", "filler=on", "min-qp=10", "max-qp=45", "multipass=full",
    "gop=1", "gop=2", "gop=3", "gop=5", "gop=infinite", "bframes=0", "bframes=1", "bframes=4", "bframes=7",
    "lookahead=0", "lookahead=1", "lookahead=8", "lookahead=29", "b-ref=each", "b-ref=middle", "b-ref=off", "refs=1",
    "refs=2", "refs=3", "refs=16", "temporal-aq=on", "aq-strength=15", "spatial-aq=off", "nonref-p=on", "zero-latency=on",
    "weighted-prediction=on", "split-frame=on", "split-frame=3", "split-frame=off", "chroma=444", "bit-depth=10",
    "input-format=p010", "input-format=yuv444", "profile=baseline", "profile=main", "profile=high444", "profile=main10",
    "profile=rext", "level=5.1", "tier=high", "cabac=on", "cabac=off", "slices=4", "intra-refresh=4",
    "intra-refresh=infinite", "ltr-frames=1", "ltr-frames=6", "temporal-layers=2", "temporal-layers=4", "qp-map=on",
    "cb-qp-offset=-12", "aud=on", "headers=none", "headers=first", "max-size=320x180", "size=255x143", "scenecut=off"};
/* clang-format on */

static bool try_mix(const char *words)
{
    nvt_encoder *encoder;
    nvt_error why;
    int64_t opened = sim_count("machine.opened");
    nvt_status status = test_nvenc_try(&encoder, &why, "%s", words);
    if (status != NVT_OK) {
        REQUIRE_MSG((status == NVT_ERR_INVALID || status == NVT_ERR_UNSUPPORTED) &&
                        sim_count("machine.opened") == opened,
                    "%s: %s", words, why.message);
        return false;
    }
    test_stream stream = {0};
    nvt_frame *frame;
    REQUIRE_OK(nvt_encoder_get_frame(encoder, &frame, &err));
    for (int i = 0; i < 12; i++)
        test_stream_send(&stream, encoder, nvt_frame_ref(frame));
    nvt_frame_unref(&frame);
    test_stream_drain(&stream, encoder);
    nvt_encoder_close(&encoder);
    REQUIRE_MSG(stream.packet_count == 12 && sim_count("breaches") == 0, "%s", words);
    for (int i = 0; i < 12; i++)
        REQUIRE_MSG(stream.packets[i]->dts <= stream.packets[i]->pts, "%s", words);
    test_stream_free(&stream);
    return true;
}

TEST(a_mix_of_settings_is_refused_or_valid)
{
    test_use_simulator("NVSIM_CARDS=gtx1080,t4,rtx4090,rtx5090,k80,m60", "NVSIM_TOKEN=1", NULL);
    test_nvenc_api(); /* probes the cards */
    uint64_t seed = 1;
    int rounds = test_rounds(300, 20000), ran = 0;
    for (int round = 0; round < rounds; round++) {
        char words[400];
        size_t length = (size_t)snprintf(words, sizeof words, "gpu=%d", round % 6);
        for (uint32_t count = 1 + test_random(&seed) % 7; count > 0; count--)
            length += (size_t)snprintf(words + length, sizeof words - length, " %s",
                                       choices[test_random(&seed) % (sizeof choices / sizeof *choices)]);
        ran += try_mix(words);
    }
    printf("%d of %d mixes ran\n", ran, rounds);
    REQUIRE(ran > rounds / 3 && ran < rounds);
}
