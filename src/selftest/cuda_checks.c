/* Pictures go to the GPU and come back, as they are or scaled. */
#include "convert/converter.h"
#include "selftest/checks.h"
#include "selftest/pattern.h"

#define MIN_SCALED_PSNR 45.0

enum { INDEX = 3 };

static const nvt_image original = {.format = NVT_FORMAT_NV12, .width = 1280, .height = 720};

/* Replaces the frame by its conversion into new memory of the given kind. */
static nvt_status move(const nvt_subject *subject, nvt_converter *converter, nvt_memory memory, const nvt_image *like,
                       nvt_frame **frame, nvt_error *err)
{
    nvt_frame *target = NULL;
    nvt_status status =
        nvt_pattern_blank(memory == NVT_MEMORY_HOST ? NULL : subject->context, memory, like, &target, err);
    if (status == NVT_OK)
        status = nvt_converter_start(converter, &(nvt_conversion){.source = *frame, .target = target}, err);
    if (status == NVT_OK)
        status = nvt_converter_finish(converter, err);
    nvt_frame_unref(frame);
    *frame = target;
    return status;
}

nvt_status nvt_check_copies(const nvt_subject *subject, nvt_error *said)
{
    static const nvt_memory route[] = {NVT_MEMORY_CUDA, NVT_MEMORY_PINNED, NVT_MEMORY_CUDA, NVT_MEMORY_CUDA,
                                       NVT_MEMORY_HOST};
    nvt_converter *converter = NULL;
    nvt_frame *frame;
    nvt_status status = nvt_pattern_make(NULL, &original, INDEX, &frame, said);
    if (status != NVT_OK)
        return status;
    uint64_t sent = nvt_pattern_compare_image(&frame->image, INDEX).hash;
    status = nvt_converter_create(subject->context, &converter, said);
    /* Each stop is kept to the end, so that no later one can be given its memory with the picture still in it. */
    nvt_frame *stops[NVT_COUNT(route)] = {0};
    for (size_t i = 0; i < NVT_COUNT(route) && status == NVT_OK; i++) {
        stops[i] = nvt_frame_ref(frame);
        status = move(subject, converter, route[i], &original, &frame, said);
    }
    if (status == NVT_OK && nvt_pattern_compare_image(&frame->image, INDEX).hash != sent)
        status = nvt_fail(said, NVT_ERR_DEVICE, "a picture that was copied to the GPU and back has changed");
    nvt_converter_destroy(&converter);
    for (size_t i = 0; i < NVT_COUNT(route); i++)
        nvt_frame_unref(&stops[i]);
    nvt_frame_unref(&frame);
    return status == NVT_OK ? nvt_passed(said, "exact, through ordinary, pinned and GPU memory") : status;
}

static nvt_status judge_scaling(const nvt_converter *converter, const nvt_frame *frame, nvt_error *said)
{
    if (!nvt_converter_has_kernels(converter))
        return nvt_fail(said, NVT_ERR_UNSUPPORTED, "the driver cannot run them, so the CPU will scale and convert");
    double psnr = nvt_pattern_compare_image(&frame->image, INDEX).psnr;
    if (psnr < MIN_SCALED_PSNR)
        return nvt_fail(said, NVT_ERR_DEVICE, "a scaled picture is wrong: %.1f dB from what it should be", psnr);
    return nvt_passed(said, "scaled and made 10-bit, %.1f dB", psnr);
}

nvt_status nvt_check_kernels(const nvt_subject *subject, nvt_error *said)
{
    static const nvt_image scaled = {.format = NVT_FORMAT_P010, .width = 480, .height = 270};
    nvt_converter *converter = NULL;
    nvt_frame *frame;
    nvt_status status = nvt_pattern_make(subject->context, &original, INDEX, &frame, said);
    if (status == NVT_OK)
        status = nvt_converter_create(subject->context, &converter, said);
    if (status == NVT_OK)
        status = move(subject, converter, NVT_MEMORY_HOST, &scaled, &frame, said);
    if (status == NVT_OK)
        status = judge_scaling(converter, frame, said);
    nvt_converter_destroy(&converter);
    nvt_frame_unref(&frame);
    return status;
}
