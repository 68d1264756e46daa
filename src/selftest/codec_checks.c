/* Clips are encoded in one way or another, decoded, and compared with what went in. */
#include "selftest/checks.h"
#include "selftest/playback.h"
#include "transcode/video/nvdec.h"

enum { PICTURES = 16, PHASE = 12, SMALLER_WIDTH = 320 };
_Static_assert(2 * PHASE + PHASE / 2 <= NVT_CLIP_MAX, "a clip must hold the packets of every check");

int nvt_subject_capability(const nvt_subject *subject, const char *key)
{
    int value = 0;
    (subject->backend == NVT_BACKEND_CUDA ? nvt_device_cuda_capability : nvt_device_capability)(
        subject->device, nvt_codec_name(subject->codec), key, &value, NULL);
    return value;
}

static nvt_status lacking(nvt_error *said)
{
    return nvt_fail(said, NVT_ERR_UNSUPPORTED, "the card does not have it");
}

nvt_status nvt_as_promised(nvt_status status)
{
    return status == NVT_ERR_UNSUPPORTED ? NVT_ERR_DEVICE : status;
}

static nvt_status record(const nvt_subject *subject, nvt_clip *clip, nvt_format format, nvt_context *memory,
                         const char *const *options, nvt_error *err)
{
    nvt_status status = nvt_clip_open(clip, subject, format, options, err);
    if (status == NVT_OK)
        status = nvt_clip_send(clip, memory, PICTURES, err);
    return status == NVT_OK ? nvt_clip_end(clip, err) : status;
}

static nvt_status round_trip(const nvt_subject *subject, nvt_format format, nvt_context *memory,
                             const char *const *options, nvt_playback *seen, nvt_error *said)
{
    nvt_clip clip = {0};
    nvt_status status = nvt_as_promised(record(subject, &clip, format, memory, options, said));
    if (status == NVT_OK)
        status = nvt_clip_play(&clip, NULL, seen, said);
    nvt_clip_free(&clip);
    if (status == NVT_OK && (seen->width != NVT_CLIP_WIDTH || seen->depth != (format == NVT_FORMAT_P010 ? 10 : 8)))
        return nvt_fail(said, NVT_ERR_DEVICE, "the pictures are %d wide, with %d bits", seen->width, seen->depth);
    return status == NVT_OK ? nvt_passed(said, "%d pictures, the worst %.1f dB", seen->pictures, seen->psnr) : status;
}

nvt_status nvt_check_encode(const nvt_subject *subject, nvt_error *said)
{
    if (!nvt_subject_capability(subject, "supported"))
        return nvt_fail(said, NVT_ERR_UNSUPPORTED, "the card, or the NVENC API in use, does not have this codec");
    return round_trip(subject, NVT_FORMAT_NV12, NULL, NVT_CLIP_OPTIONS("gop", "10"), &(nvt_playback){0}, said);
}

nvt_status nvt_check_bframes(const nvt_subject *subject, nvt_error *said)
{
    if (nvt_subject_capability(subject, "bframes") < 3)
        return lacking(said);
    nvt_playback seen;
    nvt_status status = round_trip(subject, NVT_FORMAT_NV12, NULL, NVT_CLIP_OPTIONS("bframes", "3"), &seen, said);
    /* AV1 has no such picture type. */
    if (status == NVT_OK && seen.b_pictures == 0 && subject->codec != NVT_AV1)
        return nvt_fail(said, NVT_ERR_DEVICE, "B-frames were asked for, and the stream has none");
    return status;
}

nvt_status nvt_check_lookahead(const nvt_subject *subject, nvt_error *said)
{
    if (!nvt_subject_capability(subject, "lookahead"))
        return lacking(said);
    const char *bframes = nvt_subject_capability(subject, "bframes") >= 2 ? "2" : "0";
    return round_trip(subject, NVT_FORMAT_NV12, NULL, NVT_CLIP_OPTIONS("lookahead", "8", "bframes", bframes),
                      &(nvt_playback){0}, said);
}

nvt_status nvt_check_cuda_input(const nvt_subject *subject, nvt_error *said)
{
    return round_trip(subject, NVT_FORMAT_NV12, subject->context, NVT_CLIP_OPTIONS("effort", "1"), &(nvt_playback){0},
                      said);
}

nvt_status nvt_check_10_bit(const nvt_subject *subject, nvt_error *said)
{
    if (!nvt_subject_capability(subject, "10-bit"))
        return lacking(said);
    return round_trip(subject, NVT_FORMAT_P010, NULL, NVT_CLIP_OPTIONS("bit-depth", "10"), &(nvt_playback){0}, said);
}

/* Filler and a short buffer make the packets follow the rate, however easy the pictures are. */
static nvt_status record_changes(const nvt_subject *subject, nvt_clip *clip, nvt_error *err)
{
    nvt_status status = nvt_clip_open(clip, subject, NVT_FORMAT_NV12,
                                      NVT_CLIP_OPTIONS("tune", "low-latency", "rate-control", "cbr", "filler", "on",
                                                       "bitrate", "4M", "buffer-size", "400k"),
                                      err);
    if (status == NVT_OK)
        status = nvt_clip_send(clip, NULL, PHASE, err);
    if (status == NVT_OK)
        status = nvt_clip_update(clip, NVT_CLIP_OPTIONS("bitrate", "1M", "buffer-size", "100k"), err);
    if (status == NVT_OK)
        status = nvt_clip_send(clip, NULL, PHASE, err);
    if (status == NVT_OK)
        status = nvt_clip_update(clip, NVT_CLIP_OPTIONS("size", "320x180"), err);
    if (status == NVT_OK)
        status = nvt_clip_send(clip, NULL, PHASE / 2, err);
    return status == NVT_OK ? nvt_clip_end(clip, err) : status;
}

/* In kbit/s, over the second half of a phase, when rate control has settled. */
static size_t settled_rate(const nvt_clip *clip, int phase)
{
    size_t bytes = 0;
    for (int i = PHASE / 2; i < PHASE; i++)
        bytes += clip->packets[phase * PHASE + i]->size;
    return bytes * 8 * 30 / (PHASE / 2) / 1000;
}

static nvt_status judge_changes(const nvt_clip *clip, const nvt_playback *seen, nvt_error *said)
{
    size_t before = settled_rate(clip, 0), after = settled_rate(clip, 1);
    if (after * 4 > before * 3)
        return nvt_fail(said, NVT_ERR_DEVICE, "a change from 4000 to 1000 kbit/s gave %zu, then %zu", before, after);
    if (seen->width != SMALLER_WIDTH)
        return nvt_fail(said, NVT_ERR_DEVICE, "a change of width to %d gave %d", SMALLER_WIDTH, seen->width);
    return nvt_passed(said, "%zu to %zu kbit/s, then a smaller size; the worst %.1f dB", before, after, seen->psnr);
}

nvt_status nvt_check_reconfigure(const nvt_subject *subject, nvt_error *said)
{
    if (!nvt_subject_capability(subject, "change-bitrate") || !nvt_subject_capability(subject, "change-size") ||
        !nvt_subject_capability(subject, "buffer-size"))
        return lacking(said);
    nvt_clip clip = {0};
    nvt_playback seen;
    nvt_status status = nvt_as_promised(record_changes(subject, &clip, said));
    if (status == NVT_OK)
        status = nvt_clip_play(&clip, NULL, &seen, said);
    if (status == NVT_OK)
        status = judge_changes(&clip, &seen, said);
    nvt_clip_free(&clip);
    return status;
}

/* libavcodec does not say why NVDEC refused a stream; but every NVDEC takes H.264. */
static nvt_status explain_refusal(const nvt_subject *subject, nvt_error *said)
{
    if (subject->codec != NVT_H264 || !nvt_nvdec_codec(AV_CODEC_ID_H264))
        return NVT_ERR_UNSUPPORTED;
    return nvt_fail(said, NVT_ERR_DEVICE,
                    "NVDEC does not start; see that libnvcuvid.so.1 is installed, or in a container that "
                    "NVIDIA_DRIVER_CAPABILITIES has video");
}

/* The stream is a software encoder's, so that a GPU with no NVENC can be checked; or NVENC's, if FFmpeg has none. */
nvt_status nvt_check_nvdec(const nvt_subject *subject, nvt_error *said)
{
    nvt_clip clip = {0};
    nvt_playback cpu, gpu;
    nvt_status status =
        record(subject, &clip, NVT_FORMAT_NV12, NULL,
               NVT_CLIP_OPTIONS("backend", "software", "gpu", "auto", "effort", "1", "threads", "1"), said);
    if (status != NVT_OK && !clip.sent && nvt_subject_capability(subject, "supported")) {
        nvt_clip_free(&clip);
        status = record(subject, &clip, NVT_FORMAT_NV12, NULL, NVT_CLIP_OPTIONS("effort", "1"), said);
    }
    if (status == NVT_OK)
        status = nvt_clip_play(&clip, NULL, &cpu, said);
    if (status == NVT_OK && (status = nvt_clip_play(&clip, subject->context, &gpu, said)) == NVT_ERR_UNSUPPORTED)
        status = explain_refusal(subject, said);
    nvt_clip_free(&clip);
    if (status == NVT_OK && gpu.hash != cpu.hash)
        return nvt_fail(said, NVT_ERR_DEVICE, "the pictures differ from those that the CPU decodes");
    return status == NVT_OK ? nvt_passed(said, "%d pictures, the same as the CPU's", gpu.pictures) : status;
}
