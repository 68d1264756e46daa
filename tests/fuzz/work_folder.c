/* The files of a work folder. The input is read as each kind of sheet, and as a piece, with a right sum and without. */
#include "fuzz.h"

#include "transcode/chunks/manifest.h"
#include "transcode/chunks/piece.h"

#include <libavutil/intreadwrite.h>

#include <sys/mman.h>
#include <unistd.h>

static void read_as_manifest(const AVDictionary *sheet)
{
    nvt_error err = {0};
    nvt_chunk_plan plan;
    int shards;
    if (!fuzz_ok(nvt_manifest_read(sheet, "work", &plan, &shards, &err), &err))
        return;
    CHECK(plan.length > 0 && plan.least > 0 && shards >= 0 && nvt_chunk_plan_target(&plan, 1, 1) > 0);
    CHECK(nvt_manifest_compare(sheet, sheet, false, "work", &err) == NVT_OK);
    fuzz_ok(nvt_manifest_compare(sheet, NULL, false, "work", &err), &err);
    nvt_config *config = nvt_config_create();
    CHECK(config);
    if (fuzz_ok(nvt_manifest_recall(sheet, "work", config, &err), &err)) {
        const nvt_settings *s = nvt_config_settings(config);
        CHECK(s->input[0] == '/' && s->output[0] == '/' && !s->overwrite && !*s->work_dir);
    }
    nvt_config_destroy(&config);
}

static void read_as_stream(const AVDictionary *sheet)
{
    AVFormatContext *format = avformat_alloc_context();
    AVStream *stream = format ? avformat_new_stream(format, NULL) : NULL;
    CHECK(stream);
    AVDictionary *again = NULL;
    if (nvt_sheet_to_stream(sheet, stream) == 0) {
        CHECK(stream->time_base.den > 0 && stream->codecpar->width > 0 && stream->codecpar->extradata_size > 0);
        CHECK(nvt_sheet_from_stream(stream, &again) == 0 && nvt_sheet_to_stream(again, stream) == 0);
    }
    av_dict_free(&again);
    avformat_free_context(format);
}

static void read_as_piece(const uint8_t *data, size_t size, bool mend_sum)
{
    nvt_piece piece = {.file.fd = memfd_create("piece", 0)};
    CHECK(piece.file.fd >= 0 && write(piece.file.fd, data, size) == (ssize_t)size);
    uint8_t sum[4];
    if (mend_sum && size >= sizeof sum) {
        AV_WL32(sum, nvt_crc(0, data, size - sizeof sum));
        CHECK(pwrite(piece.file.fd, sum, sizeof sum, (off_t)(size - sizeof sum)) == sizeof sum);
    }
    AVPacket *packet = av_packet_alloc();
    CHECK(packet);
    int code = nvt_piece_load(&piece, &(nvt_label){0});
    while (code == 0 && nvt_piece_has_more(&piece)) {
        code = nvt_piece_take(&piece, packet);
        CHECK(code < 0 || (piece.read <= (int64_t)size && (size_t)packet->size < size));
        av_packet_unref(packet);
    }
    av_packet_free(&packet);
    close(piece.file.fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size);
    AVDictionary *sheet = NULL;
    if (nvt_sheet_parse(text, &sheet) == 0) {
        read_as_manifest(sheet);
        read_as_stream(sheet);
    }
    av_dict_free(&sheet);
    free(text);
    read_as_piece(data, size, false);
    read_as_piece(data, size, true);
    return 0;
}
