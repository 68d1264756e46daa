/* An input's tags, codec headers and packets: none of them can add a line, a quote or an element to a playlist. */
#include "fuzz.h"

#include "transcode/output/dash.h"
#include "transcode/output/earlier_run.h"
#include "transcode/output/hls.h"
#include "transcode/output/sample_entry.h"
#include "transcode/output/webvtt.h"

enum { STREAMS = 2, MASTER_LINES = 6 };

static size_t count(const char *text, const char *letters)
{
    size_t found = 0;
    for (; *text; text++)
        found += strchr(letters, *text) != NULL;
    return found;
}

static size_t count_elements(const nvt_presentation *presentation)
{
    AVBPrint out;
    av_bprint_init(&out, 0, AV_BPRINT_SIZE_UNLIMITED);
    nvt_dash_print(presentation, &out);
    size_t found = count(out.str, "<>\n");
    av_bprint_finalize(&out, NULL);
    return found;
}

static void check_printing(const nvt_presentation *presentation, AVStream *audio)
{
    AVBPrint out;
    av_bprint_init(&out, 0, AV_BPRINT_SIZE_UNLIMITED);
    nvt_hls_print_master(presentation, &out);
    char tag[NVT_LANGUAGE_SIZE];
    bool language = nvt_rendition_language(&presentation->renditions[1], tag);
    CHECK(count(out.str, "\r\n") == MASTER_LINES && count(out.str, "\"") == (language ? 14 : 12));
    av_bprint_finalize(&out, NULL);

    size_t elements = count_elements(presentation);
    const char *title = av_dict_get(audio->metadata, "title", NULL, 0)->value;
    av_dict_set(&audio->metadata, "title", *title ? "plain" : "", 0);
    CHECK(elements == count_elements(presentation));
}

static void read_as_video(AVStream *stream, const uint8_t *data, size_t size)
{
    AVPacket *packet = av_packet_alloc();
    CHECK(packet && av_new_packet(packet, (int)size) == 0);
    memcpy(packet->data, data, size);
    nvt_rendition_see(&(nvt_rendition){.stream = stream}, packet);
    nvt_sample_entry_allow_in_band(packet->data, size);
    nvt_sample_entry entry;
    nvt_sample_entry_start(&entry, stream->codecpar);
    CHECK(nvt_sample_entry_fit(&entry, packet) >= 0 && nvt_sample_entry_restore(&entry, packet) >= 0);
    av_packet_free(&packet);
}

static void read_as_earlier_run(const AVStream *stream, const char *text)
{
    nvt_rendition hls = {.stream = stream, .time_base = {1, 90000}}, dash = hls;
    int target = 1;
    CHECK(!nvt_hls_parse_media(text, &hls, &target) || hls.segments[hls.count - 1].duration > 0);
    CHECK(!nvt_dash_parse_timeline(text, &dash) || dash.segments[dash.count - 1].start >= 0);
    av_free(hls.segments);
    av_free(dash.segments);
}

static void write_as_cue(char *text)
{
    AVBPrint file;
    nvt_webvtt_start(&file);
    nvt_webvtt_add(&file, &(AVPacket){.data = (uint8_t *)text, .size = (int)strlen(text)}, (AVRational){1, 1000});
    const char *arrow = strstr(file.str, "-->");
    CHECK(arrow && !strstr(arrow + 1, "-->") && !strstr(arrow, "\n\n"));
    av_bprint_finalize(&file, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const enum AVCodecID codecs[] = {AV_CODEC_ID_H264, AV_CODEC_ID_HEVC, AV_CODEC_ID_AV1};
    char *text = fuzz_text(data, size);
    AVCodecParameters video = {.extradata = (uint8_t *)data, .extradata_size = (int)size};
    AVCodecParameters audio = {.codec_type = AVMEDIA_TYPE_AUDIO, .codec_id = AV_CODEC_ID_AAC, .profile = 1};
    AVStream streams[STREAMS] = {{.codecpar = &video}, {.index = 1, .codecpar = &audio}};
    AVStream *list[] = {&streams[0], &streams[1]};
    av_dict_set(&streams[1].metadata, "title", text, 0);
    av_dict_set(&streams[1].metadata, "language", text, 0);

    nvt_segment segment = {.duration = 2, .header = 1};
    nvt_rendition renditions[STREAMS];
    for (int i = 0; i < STREAMS; i++)
        renditions[i] = (nvt_rendition){.stream = &streams[i], .time_base = {1, 1}, .segments = &segment, .count = 1};
    nvt_codec_string(&audio, NULL, 0, renditions[1].codec);
    for (size_t i = 0; i < sizeof codecs / sizeof *codecs; i++) {
        video.codec_id = codecs[i];
        nvt_codec_string(&video, data, size, renditions[0].codec);
        CHECK(count(renditions[0].codec, "\"<>,\r\n") == 0);
        read_as_video(&streams[0], data, size);
    }
    read_as_earlier_run(&streams[0], text);
    write_as_cue(text);
    AVFormatContext stream_list = {.nb_streams = STREAMS, .streams = list};
    check_printing(&(nvt_presentation){&stream_list, 1, renditions, "film", .ended = true}, &streams[1]);
    av_dict_free(&streams[1].metadata);
    free(text);
    return 0;
}
