/* Faults of rate control give a stream that decodes and no error, so only its size can show them. */
#include "selftest/checks.h"
#include "selftest/clip.h"

enum {
    ASKED_KBITS = 450, /* half a bit for each pixel, at ten pictures a second */
    /* Twice the limit of the lowest HEVC and AV1 level that holds the clip. The noise needs three times this. */
    LEAST_GOOD_KBITS = 3000,
    QUALITY_PICTURES = 20
};

/* The kbit/s of the later two thirds of a noisy clip, when rate control has settled. */
static nvt_status measure(const nvt_subject *subject, nvt_format format, int pictures, int frame_rate,
                          const char *const *options, int *kbits, nvt_error *err)
{
    nvt_clip clip = {.noisy = true};
    nvt_status status = nvt_clip_open(&clip, subject, format, options, err);
    if (status == NVT_OK)
        status = nvt_clip_send(&clip, NULL, pictures, err);
    if (status == NVT_OK)
        status = nvt_clip_end(&clip, err);
    int first = pictures / 3;
    size_t bytes = 0;
    for (int i = first; i < clip.count; i++)
        bytes += clip.packets[i]->size;
    *kbits = (int)(bytes * 8 * (size_t)frame_rate / (size_t)(pictures - first) / 1000);
    nvt_clip_free(&clip);
    return nvt_as_promised(status);
}

/* In 10 bits where the card has them, since that is where drivers have missed it. */
nvt_status nvt_check_bitrate(const nvt_subject *subject, nvt_error *said)
{
    bool deep = nvt_subject_capability(subject, "10-bit");
    int kbits;
    nvt_status status =
        measure(subject, deep ? NVT_FORMAT_P010 : NVT_FORMAT_NV12, NVT_CLIP_MAX, 10,
                NVT_CLIP_OPTIONS("bitrate", "450k", "frame-rate", "10", "bit-depth", deep ? "10" : "8"), &kbits, said);
    if (status != NVT_OK)
        return status;
    bool near = kbits > ASKED_KBITS / 2 && kbits < 2 * ASKED_KBITS;
    return nvt_fail(said, near ? NVT_OK : NVT_ERR_DEVICE, "%d kbit/s were asked for in %d bits, and gave %d",
                    ASKED_KBITS, deep ? 10 : 8, kbits);
}

nvt_status nvt_check_quality(const nvt_subject *subject, nvt_error *said)
{
    int fair, good;
    nvt_status status =
        measure(subject, NVT_FORMAT_NV12, QUALITY_PICTURES, 30, NVT_CLIP_OPTIONS("quality", "22"), &fair, said);
    if (status == NVT_OK)
        status =
            measure(subject, NVT_FORMAT_NV12, QUALITY_PICTURES, 30, NVT_CLIP_OPTIONS("quality", "10"), &good, said);
    if (status != NVT_OK)
        return status;
    if (good < LEAST_GOOD_KBITS || 4 * good < 5 * fair)
        return nvt_fail(said, NVT_ERR_DEVICE, "quality stops growing: noise takes %d kbit/s at 22, and only %d at 10",
                        fair, good);
    return nvt_passed(said, "noise takes %d kbit/s at quality 22, and %d at 10", fair, good);
}
