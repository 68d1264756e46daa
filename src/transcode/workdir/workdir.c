#include "transcode/workdir/workdir.h"

#include "core/error.h"
#include "core/log.h"
#include "core/resolve.h"
#include "transcode/common/message_list.h"
#include "transcode/workdir/manifest.h"

#include <libavutil/avstring.h>

#include <fcntl.h>
#include <unistd.h>

enum { MAX_CHUNKS = 10000000, NAME_ROOM = 40 };

typedef struct path {
    char text[PATH_MAX];
} path;

static path path_of(const char *workdir, const char *name)
{
    path whole;
    snprintf(whole.text, sizeof whole.text, "%s/%s", workdir, name);
    return whole;
}

static path rung_path(const char *workdir, int rung)
{
    char name[NAME_ROOM];
    snprintf(name, sizeof name, "rung-%d", rung);
    return path_of(workdir, name);
}

static path path_in_pass(const nvt_workdir *f, const char *name)
{
    path whole = path_of(f->path, name);
    if (f->corrections)
        av_strlcatf(whole.text, sizeof whole.text, "-pass-%d", f->corrections + 1);
    return whole;
}

static path chunk_file_path(const nvt_workdir *f, int64_t chunk, int rung)
{
    char name[NAME_ROOM];
    snprintf(name, sizeof name, "chunk-%06" PRId64 "-%d", chunk, rung);
    return path_in_pass(f, name);
}

/* 0 until a shard has finished, and so has counted them. */
static int64_t count_chunks(const nvt_workdir *f)
{
    AVDictionary *end = NULL;
    int64_t chunks = 0;
    bool counted = nvt_keyfile_read(path_in_pass(f, "end").text, &end) == 0 &&
                   nvt_keyfile_number(end, "chunks", 1, MAX_CHUNKS, &chunks);
    av_dict_free(&end);
    return counted ? chunks : 0;
}

static nvt_status fail(const char *file, int code, nvt_error *err)
{
    if (code == AVERROR_INVALIDDATA)
        return nvt_fail(err, NVT_ERR_INPUT, "%s is damaged, or is not nvtranscode's; use an empty work-dir", file);
    return nvt_fail(err, NVT_ERR_OUTPUT, "cannot use %s: %s; check work-dir", file, av_err2str(code));
}

static nvt_status read_manifest(const char *workdir, AVDictionary **manifest, nvt_error *err)
{
    path file = path_of(workdir, "job");
    int code = nvt_keyfile_read(file.text, manifest);
    if (code == AVERROR(ENOENT))
        return nvt_fail(err, NVT_ERR_INPUT, "no shard has begun in %s; check work-dir, or run the shards", workdir);
    return code < 0 ? fail(file.text, code, err) : NVT_OK;
}

bool nvt_workdir_has_legacy_times(const char *workdir)
{
    AVDictionary *manifest = NULL;
    nvt_chunk_plan plan;
    bool legacy = workdir && read_manifest(workdir, &manifest, NULL) == NVT_OK &&
                  nvt_manifest_read(manifest, workdir, &plan, &(int){0}, NULL) == NVT_OK && plan.legacy_times;
    av_dict_free(&manifest);
    return legacy;
}

nvt_status nvt_workdir_load_config(nvt_config *config, nvt_error *err)
{
    char workdir[PATH_MAX]; /* the config's own text moves when that is changed */
    av_strlcpy(workdir, nvt_config_settings(config)->work_dir, sizeof workdir);
    AVDictionary *manifest = NULL;
    nvt_status status = read_manifest(workdir, &manifest, err);
    if (status == NVT_OK)
        status = nvt_manifest_read(manifest, workdir, &(nvt_chunk_plan){0}, &(int){0}, err);
    if (status == NVT_OK)
        status = nvt_manifest_load_config(manifest, workdir, config, err);
    av_dict_free(&manifest);
    return status;
}

static path corrections_path(const char *workdir, int count)
{
    char name[NAME_ROOM];
    snprintf(name, sizeof name, "correction-%d", count);
    return path_of(workdir, name);
}

nvt_status nvt_workdir_load_corrections(const char *workdir, nvt_corrections *corrections, nvt_error *err)
{
    for (int count = NVT_MOST_CORRECTIONS; count > 0; count--) {
        path file = corrections_path(workdir, count);
        if (access(file.text, F_OK) != 0)
            continue;
        AVDictionary *kept = NULL;
        int code = nvt_keyfile_read(file.text, &kept);
        if (code == 0)
            code = nvt_corrections_from_keyfile(kept, corrections);
        av_dict_free(&kept);
        corrections->count = count;
        return code < 0 ? fail(file.text, code, err) : NVT_OK;
    }
    return NVT_OK;
}

nvt_status nvt_workdir_offer_corrections(const char *workdir, nvt_corrections *corrections, nvt_error *err)
{
    path file = corrections_path(workdir, corrections->count);
    AVDictionary *ours = NULL, *kept = NULL;
    int code = nvt_corrections_to_keyfile(corrections, &ours);
    if (code == 0)
        code = nvt_keyfile_offer(file.text, ours, &kept);
    if (code == 0)
        code = nvt_corrections_from_keyfile(kept, corrections);
    av_dict_free(&ours);
    av_dict_free(&kept);
    return code < 0 ? fail(file.text, code, err) : NVT_OK;
}

static nvt_status begin(const nvt_workdir *f, const AVDictionary *ours, AVDictionary **kept, nvt_error *err)
{
    path file = path_of(f->path, "job");
    /* Files whose manifest is gone may be any job's. */
    bool used = access(rung_path(f->path, 0).text, F_OK) == 0 || access(corrections_path(f->path, 1).text, F_OK) == 0;
    if (used && access(file.text, F_OK) != 0)
        return nvt_fail(err, NVT_ERR_INPUT, "%s is missing; use an empty work-dir", file.text);
    int made = 0, code = nvt_make_parents(file.text, &made);
    if (code == 0)
        code = nvt_keyfile_offer(file.text, ours, kept);
    return code < 0 ? fail(file.text, code, err) : NVT_OK;
}

/* A corrected aim may need longer chunks than the manifest's. Join has no @p wanted ones. */
static nvt_status replan(const nvt_workdir *f, const nvt_chunk_plan *wanted, nvt_chunk_plan *plan, nvt_error *err)
{
    path file = path_of(f->path, "corrected-plan");
    AVDictionary *ours = NULL, *kept = NULL;
    int code = AVERROR(ENOMEM);
    if (!wanted)
        code = nvt_keyfile_read(file.text, &kept);
    else if (nvt_manifest_add_lengths(&ours, wanted->least > plan->least ? wanted : plan))
        code = nvt_keyfile_offer(file.text, ours, &kept);
    if (code == 0 && !nvt_manifest_read_lengths(kept, plan))
        code = AVERROR_INVALIDDATA;
    av_dict_free(&ours);
    av_dict_free(&kept);
    bool not_begun = !wanted && code == AVERROR(ENOENT) && !count_chunks(f); /* join then names the missing shards */
    return code < 0 && !not_begun ? fail(file.text, code, err) : NVT_OK;
}

static void remove_earlier_passes(const nvt_workdir *f)
{
    for (nvt_workdir earlier = {.path = f->path}; earlier.corrections < f->corrections; earlier.corrections++)
        for (int64_t chunk = count_chunks(&earlier) - 1; chunk >= 0; chunk--)
            for (int rung = 0; rung < NVT_MAX_RUNGS; rung++)
                if (unlink(chunk_file_path(&earlier, chunk, rung).text) != 0)
                    break;
}

nvt_status nvt_workdir_open(nvt_workdir *f, const nvt_job_spec *spec, int corrections, nvt_chunk_plan *plan,
                            nvt_error *err)
{
    *f = (nvt_workdir){.path = spec->run.work_dir, .corrections = corrections};
    const nvt_chunk_plan wanted = *plan;
    AVDictionary *ours = NULL, *kept = NULL;
    nvt_status status = nvt_manifest_make(spec, plan, &ours, err);
    if (status == NVT_OK)
        status = spec->run.join ? read_manifest(f->path, &kept, err) : begin(f, ours, &kept, err);
    if (status == NVT_OK)
        status = nvt_manifest_read(kept, f->path, plan, &f->shards, err);
    if (status == NVT_OK)
        status = nvt_manifest_compare(kept, ours, spec->run.join, f->path, err);
    if (status == NVT_OK && corrections)
        status = replan(f, spec->run.join ? NULL : &wanted, plan, err);
    if (status == NVT_OK && !spec->run.join)
        remove_earlier_passes(f);
    av_dict_free(&ours);
    av_dict_free(&kept);
    return status;
}

static bool has_share(const nvt_workdir *f, int shard, int64_t chunks, int rungs)
{
    for (int64_t chunk = shard; chunk < chunks; chunk += FFMAX(f->shards, 1))
        for (int rung = 0; rung < rungs; rung++)
            if (access(chunk_file_path(f, chunk, rung).text, F_OK) != 0)
                return false;
    return true;
}

nvt_status nvt_workdir_check_complete(const nvt_workdir *f, int rungs, nvt_error *err)
{
    int64_t chunks = count_chunks(f);
    char list[256] = "";
    int missing = 0;
    for (int shard = 0; shard < av_clip(f->shards, 1, MAX_CHUNKS); shard++) {
        if (chunks && has_share(f, shard, chunks, rungs))
            continue;
        if (strlen(list) < sizeof list - NAME_ROOM)
            av_strlcatf(list, sizeof list, "%s%d/%d", missing ? ", " : "", shard, f->shards);
        else if (!strchr(list, '.'))
            av_strlcat(list, ", ...", sizeof list);
        missing++;
    }
    if (missing && !f->shards)
        return nvt_fail(err, NVT_ERR_INPUT, "the job in %s has not finished; run its command again", f->path);
    if (missing)
        return nvt_fail(err, NVT_ERR_INPUT, "missing shard%s %s in %s; run %s, then join again", nvt_plural(missing),
                        list, f->path, missing == 1 ? "it" : "them");
    return NVT_OK;
}

nvt_status nvt_workdir_describe(const nvt_workdir *f, int rung, const nvt_settings *settings, AVStream *stream,
                                nvt_error *err)
{
    path file = rung_path(f->path, rung);
    AVDictionary *ours = NULL, *kept = NULL;
    int code = settings ? nvt_keyfile_from_stream(stream, &ours) : 0;
    if (code == 0 && settings)
        code = av_dict_set_int(&ours, "average", nvt_settings_average_bitrate(settings), 0);
    if (code >= 0)
        code = settings ? nvt_keyfile_offer(file.text, ours, &kept) : nvt_keyfile_read(file.text, &kept);
    if (code == 0)
        code = nvt_keyfile_to_stream(kept, stream);
    av_dict_free(&ours);
    av_dict_free(&kept);
    return code < 0 ? fail(file.text, code, err) : NVT_OK;
}

int64_t nvt_workdir_average_bitrate(const char *workdir, int rung)
{
    AVDictionary *kept = NULL;
    int64_t average = 0;
    bool told = nvt_keyfile_read(rung_path(workdir, rung).text, &kept) == 0 &&
                nvt_keyfile_number(kept, "average", 0, NVT_MAX_BITS, &average);
    av_dict_free(&kept);
    return told ? average : 0;
}

nvt_status nvt_workdir_store_end(const nvt_workdir *f, int64_t chunks, nvt_error *err)
{
    path file = path_in_pass(f, "end");
    AVDictionary *ours = NULL, *kept = NULL;
    int code = av_dict_set_int(&ours, "chunks", chunks, 0);
    if (code >= 0)
        code = nvt_keyfile_offer(file.text, ours, &kept);
    if (code == 0 && !nvt_keyfile_number(kept, "chunks", chunks, chunks, &(int64_t){0}))
        code = AVERROR_INVALIDDATA;
    av_dict_free(&ours);
    av_dict_free(&kept);
    return code < 0 ? fail(file.text, code, err) : NVT_OK;
}

bool nvt_workdir_load(const nvt_workdir *f, int64_t chunk, int rung, nvt_packet_file *chunk_file,
                      nvt_chunk_trailer *trailer)
{
    path file = chunk_file_path(f, chunk, rung);
    chunk_file->file.fd = open(file.text, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    int code = chunk_file->file.fd < 0 ? AVERROR(errno) : nvt_packet_file_load(chunk_file, trailer);
    if (code < 0 && code != AVERROR(ENOENT))
        nvt_log(NVT_LOG_WARNING, "%s is of no use: %s", file.text,
                code == AVERROR_INVALIDDATA ? "it is damaged" : av_err2str(code));
    if (code < 0)
        nvt_atomic_file_close(&chunk_file->file);
    return code == 0;
}

int nvt_workdir_begin_chunk_file(const nvt_workdir *f, nvt_packet_file *chunk_file)
{
    return nvt_atomic_file_open(&chunk_file->file, path_of(f->path, "chunk").text);
}

int nvt_workdir_store(const nvt_workdir *f, int64_t chunk, int rung, nvt_packet_file *chunk_file,
                      const nvt_chunk_trailer *trailer)
{
    return nvt_packet_file_seal(chunk_file, trailer, chunk_file_path(f, chunk, rung).text);
}
