/* The files of a work folder. The input is read as each kind of keyfile, and as a chunk file, with a right sum and
 * without. */
#include "fuzz.h"

#include "transcode/chunks/plan.h"
#include "transcode/common/packet_file.h"
#include "transcode/workdir/corrections.h"
#include "transcode/workdir/manifest.h"

#include <libavutil/intreadwrite.h>

#include <sys/mman.h>
#include <unistd.h>

static void read_as_manifest(const AVDictionary *keyfile)
{
    nvt_error err = {0};
    nvt_chunk_plan plan;
    int shards;
    if (!fuzz_ok(nvt_manifest_read(keyfile, "work", &plan, &shards, &err), &err))
        return;
    CHECK(plan.length > 0 && plan.least > 0 && shards >= 0 && nvt_chunk_plan_target(&plan, 1, 1) > 0);
    CHECK(nvt_manifest_compare(keyfile, keyfile, false, "work", &err) == NVT_OK);
    fuzz_ok(nvt_manifest_compare(keyfile, NULL, false, "work", &err), &err);
    nvt_config *config = nvt_config_create();
    CHECK(config);
    if (fuzz_ok(nvt_manifest_load_config(keyfile, "work", config, &err), &err)) {
        const nvt_settings *s = nvt_config_settings(config);
        CHECK(s->input[0] == '/' && s->output[0] == '/' && !s->overwrite && !*s->work_dir);
    }
    nvt_config_destroy(&config);
}

static void read_as_stream(const AVDictionary *keyfile)
{
    AVFormatContext *format = avformat_alloc_context();
    AVStream *stream = format ? avformat_new_stream(format, NULL) : NULL;
    CHECK(stream);
    AVDictionary *again = NULL;
    if (nvt_keyfile_to_stream(keyfile, stream) == 0) {
        CHECK(stream->time_base.den > 0 && stream->codecpar->width > 0 && stream->codecpar->extradata_size > 0);
        CHECK(nvt_keyfile_from_stream(stream, &again) == 0 && nvt_keyfile_to_stream(again, stream) == 0);
    }
    av_dict_free(&again);
    avformat_free_context(format);
}

static void read_as_corrections(const AVDictionary *keyfile)
{
    nvt_corrections first = {0}, second = {0};
    AVDictionary *again = NULL;
    if (nvt_corrections_from_keyfile(keyfile, &first) == 0)
        CHECK(nvt_corrections_to_keyfile(&first, &again) == 0 && nvt_corrections_from_keyfile(again, &second) == 0 &&
              second.rungs[0].aim == first.rungs[0].aim && second.rungs[0].step == first.rungs[0].step &&
              second.rungs[0].uncorrected == first.rungs[0].uncorrected);
    av_dict_free(&again);
}

static void read_as_chunk_file(const uint8_t *data, size_t size, bool fix_checksum)
{
    nvt_packet_file chunk_file = {.file.fd = memfd_create("chunk", 0)};
    CHECK(chunk_file.file.fd >= 0 && write(chunk_file.file.fd, data, size) == (ssize_t)size);
    uint8_t sum[4];
    if (fix_checksum && size >= sizeof sum) {
        AV_WL32(sum, nvt_crc(0, data, size - sizeof sum));
        CHECK(pwrite(chunk_file.file.fd, sum, sizeof sum, (off_t)(size - sizeof sum)) == sizeof sum);
    }
    AVPacket *packet = av_packet_alloc();
    CHECK(packet);
    int code = nvt_packet_file_load(&chunk_file, &(nvt_chunk_trailer){0});
    while (code == 0 && nvt_packet_file_has_more(&chunk_file)) {
        code = nvt_packet_file_take(&chunk_file, packet);
        CHECK(code < 0 || (chunk_file.read <= (int64_t)size && (size_t)packet->size < size));
        av_packet_unref(packet);
    }
    av_packet_free(&packet);
    close(chunk_file.file.fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size);
    AVDictionary *keyfile = NULL;
    if (nvt_keyfile_parse(text, &keyfile) == 0) {
        read_as_manifest(keyfile);
        read_as_stream(keyfile);
        read_as_corrections(keyfile);
    }
    av_dict_free(&keyfile);
    free(text);
    read_as_chunk_file(data, size, false);
    read_as_chunk_file(data, size, true);
    return 0;
}
