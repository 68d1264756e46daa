/* An input's tags, codec headers and a draft manifest: none of them can add a line or a quote to a playlist. */
#include "fuzz.h"

#include "transcode/output/playlist.h"

enum { STREAMS = 2, MASTER_LINES = 6 };

static size_t count(const char *text, const char *letters)
{
    size_t found = 0;
    for (; *text; text++)
        found += strchr(letters, *text) != NULL;
    return found;
}

static void check_printing(const nvt_presentation *presentation, const char *draft)
{
    AVBPrint out;
    av_bprint_init(&out, 0, AV_BPRINT_SIZE_UNLIMITED);
    nvt_print_master(presentation, &out);
    bool language = nvt_playlist_language(presentation->stream_list->streams[1]);
    CHECK(count(out.str, "\r\n") == MASTER_LINES && count(out.str, "\"") == (language ? 14 : 12));
    av_bprint_clear(&out);
    nvt_print_manifest(presentation, draft, &out);
    CHECK(count(out.str, "\"") == count(draft, "\""));
    av_bprint_finalize(&out, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size);
    AVCodecParameters video = {.codec_id = AV_CODEC_ID_H264, .extradata = (uint8_t *)data, .extradata_size = (int)size};
    AVCodecParameters audio = {.codec_id = AV_CODEC_ID_AAC, .profile = 1};
    AVStream streams[STREAMS] = {{.codecpar = &video}, {.codecpar = &audio}}, *list[] = {&streams[0], &streams[1]};
    av_dict_set(&streams[1].metadata, "title", text, 0);
    av_dict_set(&streams[1].metadata, "language", text, 0);

    nvt_rendition renditions[STREAMS];
    for (int i = 0; i < STREAMS; i++) {
        nvt_rendition_start(&renditions[i], streams[i].codecpar);
        nvt_rendition_add(&renditions[i], (nvt_segment_size){.bytes = 1000, .seconds = 2}, 2);
    }
    nvt_rendition_read_init(&renditions[0], data, size);
    AVFormatContext stream_list = {.nb_streams = STREAMS, .streams = list};
    check_printing(&(nvt_presentation){&stream_list, 1, renditions, "film"}, text);
    av_dict_free(&streams[1].metadata);
    free(text);
    return 0;
}
