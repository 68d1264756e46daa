/* Each preset with each codec on each card of tests/simulator/tests/real-cards.tsv, on the driver of its dump. */
#include "support/nvenc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *const presets[] = {"archive", "balanced", "fast", "live", "lossless", "low-latency", "p1",
                                      "p2",      "p3",       "p4",   "p5",   "p6",       "p7"};

typedef struct dump {
    char model[32], driver[32];
    bool has_codec[3], has_lossless[3];
} dump;

static void run_preset(const dump *card, int codec, const char *preset, bool decode)
{
    nvt_encoder *encoder;
    nvt_error why = {0};
    bool lossless = strcmp(preset, "lossless") == 0;
    bool possible =
        card->has_codec[codec] && codec < test_nvenc_codec_count() && (!lossless || card->has_lossless[codec]);
    nvt_status status =
        test_nvenc_try(&encoder, &why, "input-size=192x128 codec=%s preset=%s", test_nvenc_codecs[codec], preset);
    REQUIRE_MSG(status == (possible ? NVT_OK : NVT_ERR_UNSUPPORTED), "%s, %s: %s", test_nvenc_codecs[codec], preset,
                why.message);
    if (!possible)
        return;
    test_stream stream = {0};
    test_stream_feed(&stream, encoder, 0, decode ? 6 : 1);
    if (decode)
        test_nvenc_finish(&stream, encoder, lossless ? 99 : 27);
    else
        nvt_encoder_close(&encoder);
    test_stream_free(&stream);
    REQUIRE_MSG(sim_count("breaches") == 0, "%s, %s", test_nvenc_codecs[codec], preset);
}

/* The library needs driver 470, and the build's oldest header with AV1 needs 550. */
static const char *played_driver(const dump *card)
{
    long branch = strtol(card->driver, NULL, 10);
    return branch < 470 ? "470.57.02" : card->has_codec[2] && branch < 550 ? "550.54.14" : card->driver;
}

/* The simulator reads its settings once, so each card has a process. Every pair is opened and given a picture; every
 * one in the long run, and else one in eight, is also decoded. */
static void run_card(const dump *card, int number)
{
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        setenv("NVSIM_CARDS", card->model, 1);
        setenv("NVSIM_DRIVER", played_driver(card), 1);
        bool spoken = test_nvenc_api() > 0; /* false where the build has no header as old as the driver */
        for (int codec = 0; codec < 3 && spoken; codec++)
            for (size_t i = 0; i < sizeof presets / sizeof *presets; i++)
                run_preset(card, codec, presets[i], number++ % test_rounds(8, 1) == 0);
        _exit(0);
    }
    int status;
    REQUIRE_MSG(waitpid(child, &status, 0) == child && status == 0, "%s on driver %s", card->model, card->driver);
}

/* Splits a line at its tabs. */
static int split(char *line, char **cells, int most)
{
    int count = 0;
    while (count < most && (cells[count] = strsep(&line, "\t\n")))
        count++;
    return count;
}

TEST(every_preset_runs_on_every_real_card_that_has_the_codec)
{
    test_use_simulator(NULL);
    char line[2048], *cells[64];
    snprintf(line, sizeof line, "%s/tests/simulator/tests/real-cards.tsv", getenv("NVT_SOURCE"));
    FILE *table = fopen(line, "r");
    REQUIRE(table);
    dump cards[32] = {0};
    int count = 0, lossless = 0;
    while (fgets(line, sizeof line, table)) {
        int columns = line[0] == '#' ? 0 : split(line, cells, 64);
        if (columns > 0 && strcmp(cells[0], "model") == 0) {
            while (lossless < columns - 1 && strcmp(cells[lossless], "SUPPORT_LOSSLESS_ENCODE") != 0)
                lossless++;
        } else if (columns > 3 && columns > lossless) {
            if (count == 0 || strcmp(cells[0], cards[count - 1].model) != 0 ||
                strcmp(cells[1], cards[count - 1].driver) != 0)
                REQUIRE(++count <= 32);
            dump *card = &cards[count - 1];
            snprintf(card->model, sizeof card->model, "%s", cells[0]);
            snprintf(card->driver, sizeof card->driver, "%s", cells[1]);
            int codec = strcmp(cells[3], "h264") == 0 ? 0 : strcmp(cells[3], "hevc") == 0 ? 1 : 2;
            card->has_codec[codec] = true;
            card->has_lossless[codec] = strcmp(cells[lossless], "1") == 0;
        }
    }
    fclose(table);
    REQUIRE(count >= 24);
    for (int i = 0; i < count; i++)
        run_card(&cards[i], i);
}
