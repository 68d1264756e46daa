/* The simulated libnvcuvid: decoders, their surfaces, and the rules for using them. */
#include "cuvid/picture.h"

#include <pthread.h>
#include <stdlib.h>

tcuCtxPushCurrent_v2 cuCtxPushCurrent_v2;
tcuCtxPopCurrent_v2 cuCtxPopCurrent_v2;
tcuCtxGetDevice cuCtxGetDevice;
tcuMemAlloc_v2 cuMemAlloc_v2;
tcuMemFree_v2 cuMemFree_v2;
CUresult cuCtxGetCurrent(CUcontext *context);

enum { MAX_OUTPUTS = 64, QUEUE_DEPTH = 4 };

struct decoder {
    uintptr_t handle;
    struct decoder *next;
    pthread_mutex_t lock;
    CUcontext context;
    int card;
    CUVIDDECODECREATEINFO info;
    struct layout layout;
    struct engine engine;
    int64_t bytes, frame_time, pictures, ends[QUEUE_DEPTH];
    struct surface {
        AVFrame *picture;
        int64_t ready;
        bool decoded, damaged;
    } surfaces[MAX_SURFACES];
    struct output {
        CUdeviceptr address;
        bool mapped;
    } outputs[MAX_OUTPUTS];
};

struct delivery {
    uint8_t *bytes;
    struct layout layout;
    AVFrame *picture;
};

static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static struct decoder *decoders;
static uintptr_t last_handle = 0x4a5e000000000000;

/* The current context and its card, or NULL and -1. */
static CUcontext current_context(int *card)
{
    CUcontext context = NULL;
    CUdevice device;
    nvsim_internal_begin();
    cuCtxGetCurrent(&context);
    *card = context && cuCtxGetDevice(&device) == 0 ? nvsim_card_of_device(device) : -1;
    nvsim_internal_end();
    return *card < 0 ? NULL : context;
}

/* An injected fault that keeps a client from pushing its context keeps it from tidying up, too. */
static bool excused(void)
{
    return nvsim_count("fault.cuCtxPushCurrent") > 0;
}

static int wrong_context(const char *name)
{
    if (!excused())
        nvsim_breach("CUDA-CONTEXT", "%s: the decoder's context is not current", name);
    return ERR_INVALID_CONTEXT;
}

static struct decoder *find(CUvideodecoder handle, bool remove)
{
    pthread_mutex_lock(&list_lock);
    struct decoder **link = &decoders, *decoder;
    while ((decoder = *link) && decoder->handle != (uintptr_t)handle)
        link = &decoder->next;
    if (decoder && remove)
        *link = decoder->next;
    pthread_mutex_unlock(&list_lock);
    return decoder;
}

/* Starts a call on a decoder. It is NULL only if the handle is bad, so that a release can go on despite the result. */
static int enter(const char *name, CUvideodecoder handle, struct decoder **found)
{
    struct decoder *decoder = *found = find(handle, false);
    int card, result = nvsim_cuda_result(nvsim_enter(name, decoder ? decoder->card : -1), ERR_UNKNOWN);
    if (!decoder) {
        nvsim_breach("CUDA-HANDLE", "%s: %p is no live decoder", name, handle);
        return ERR_INVALID_HANDLE;
    }
    if (current_context(&card) != decoder->context)
        wrong_context(name);
    return result;
}

NVSIM_API int cuvidGetDecoderCaps(CUVIDDECODECAPS *caps)
{
    int card;
    bool has_context = current_context(&card);
    int result = nvsim_cuda_result(nvsim_enter("cuvidGetDecoderCaps", card), ERR_UNKNOWN);
    if (result || !has_context)
        return result ? result : wrong_context("cuvidGetDecoderCaps");
    decoder_caps(card, caps);
    return 0;
}

static int check_info(int card, const CUVIDDECODECREATEINFO *info)
{
    CUVIDDECODECAPS caps = {info->CodecType, info->ChromaFormat, .nBitDepthMinus8 = info->bitDepthMinus8};
    decoder_caps(card, &caps);
    if (!caps.bIsSupported || info->OutputFormat > 15 || !(caps.nOutputFormatMask >> info->OutputFormat & 1))
        return ERR_NOT_SUPPORTED;
    if (info->ulWidth < caps.nMinWidth || info->ulWidth > caps.nMaxWidth || info->ulHeight < caps.nMinHeight ||
        info->ulHeight > caps.nMaxHeight || info->ulNumDecodeSurfaces - 1 >= MAX_SURFACES ||
        info->ulNumOutputSurfaces - 1 >= MAX_OUTPUTS || info->display_area.left < 0 || info->display_area.top < 0)
        return ERR_INVALID_VALUE;
    long width = info->display_area.right ? info->display_area.right - info->display_area.left : (long)info->ulWidth;
    long height = info->display_area.bottom ? info->display_area.bottom - info->display_area.top : (long)info->ulHeight;
    bool scaled = labs((long)info->ulTargetWidth - width) > 1 || labs((long)info->ulTargetHeight - height) > 1;
    return scaled || width <= 1 || height <= 1 ? ERR_NOT_SUPPORTED : 0;
}

static void free_outputs(struct decoder *decoder)
{
    if (!nvsim_cuda()->context_live(decoder->context)) {
        nvsim_breach("CUDA-CONTEXT", "a decoder's context was destroyed before it");
        return;
    }
    nvsim_internal_begin();
    cuCtxPushCurrent_v2(decoder->context);
    for (struct output *output = decoder->outputs; output < decoder->outputs + MAX_OUTPUTS; output++) {
        cuMemFree_v2(output->address);
        *output = (struct output){0};
    }
    cuCtxPopCurrent_v2(NULL);
    nvsim_internal_end();
}

static void destroy(struct decoder *decoder)
{
    free_outputs(decoder);
    for (int i = 0; i < MAX_SURFACES; i++)
        av_frame_free(&decoder->surfaces[i].picture);
    engine_close(&decoder->engine);
    nvsim_memory_give(decoder->card, decoder->bytes);
    pthread_mutex_destroy(&decoder->lock);
    free(decoder);
}

static void check_leaks(void)
{
    pthread_mutex_lock(&list_lock);
    for (const struct decoder *decoder = decoders; decoder && !excused(); decoder = decoder->next)
        nvsim_leak(decoder->card, "a decoder");
    pthread_mutex_unlock(&list_lock);
}

__attribute__((constructor)) static void watch_leaks(void)
{
    nvsim_at_exit(check_leaks);
}

static bool prepare(struct decoder *decoder)
{
    decoder->layout = output_layout(&decoder->info);
    decoder->frame_time = decode_time(decoder->card, &decoder->info);
    int64_t bytes = (int64_t)(decoder->layout.size * decoder->info.ulNumDecodeSurfaces);
    if (!nvsim_memory_take(decoder->card, bytes))
        return false;
    decoder->bytes = bytes;
    for (int i = 0; i < MAX_SURFACES; i++)
        if (!(decoder->surfaces[i].picture = av_frame_alloc()))
            return false;
    return engine_open(&decoder->engine, &decoder->info);
}

NVSIM_API int cuvidCreateDecoder(CUvideodecoder *handle, const CUVIDDECODECREATEINFO *info)
{
    int card;
    CUcontext context = current_context(&card);
    int result = nvsim_cuda_result(nvsim_enter("cuvidCreateDecoder", card), ERR_OUT_OF_MEMORY);
    if (result || (result = context ? check_info(card, info) : wrong_context("cuvidCreateDecoder")))
        return result;
    struct decoder *decoder = malloc(sizeof *decoder);
    if (!decoder)
        return ERR_OUT_OF_MEMORY;
    *decoder = (struct decoder){.lock = PTHREAD_MUTEX_INITIALIZER, .context = context, .card = card, .info = *info};
    if (!prepare(decoder)) {
        destroy(decoder);
        return ERR_OUT_OF_MEMORY;
    }
    pthread_mutex_lock(&list_lock);
    *handle = (CUvideodecoder)(decoder->handle = last_handle += 16);
    decoder->next = decoders;
    decoders = decoder;
    pthread_mutex_unlock(&list_lock);
    return 0;
}

NVSIM_API int cuvidDestroyDecoder(CUvideodecoder handle)
{
    struct decoder *decoder;
    int result = enter("cuvidDestroyDecoder", handle, &decoder);
    if (!decoder)
        return result;
    for (int i = 0; i < MAX_OUTPUTS; i++)
        if (decoder->outputs[i].mapped && !excused() && !nvsim_written_off(decoder->card))
            nvsim_breach("NVDEC-MAP", "cuvidDestroyDecoder: a frame is still mapped");
    destroy(find(handle, true));
    return result;
}

static struct surface *find_surface(struct decoder *decoder, int index, const char *name)
{
    if (index >= 0 && index < (int)decoder->info.ulNumDecodeSurfaces)
        return &decoder->surfaces[index];
    nvsim_breach("NVDEC-SURFACE", "%s: there is no surface %d among %d", name, index,
                 (int)decoder->info.ulNumDecodeSurfaces);
    return NULL;
}

static bool slices_in_order(const CUVIDPICPARAMS *picture)
{
    if (!picture->nNumSlices || !picture->pBitstreamData || !picture->pSliceDataOffsets)
        return false;
    for (unsigned i = 0, last = 0; i < picture->nNumSlices; last = picture->pSliceDataOffsets[i++])
        if (picture->pSliceDataOffsets[i] < last || picture->pSliceDataOffsets[i] >= picture->nBitstreamDataLen)
            return false;
    return true;
}

/* A decoder's pictures follow one another, and the caller waits when it gets too far ahead of the engine. */
static int64_t book_picture(struct decoder *decoder, bool field)
{
    int64_t previous = decoder->ends[decoder->pictures % QUEUE_DEPTH];
    int64_t *end = &decoder->ends[++decoder->pictures % QUEUE_DEPTH];
    nvsim_sleep_until(*end);
    return *end = nvsim_engine_book(decoder->card, NVSIM_NVDEC, previous, decoder->frame_time >> field);
}

NVSIM_API int cuvidDecodePicture(CUvideodecoder handle, const CUVIDPICPARAMS *picture)
{
    struct decoder *decoder;
    int result = enter("cuvidDecodePicture", handle, &decoder);
    if (result)
        return result;
    struct surface *surface = find_surface(decoder, picture->CurrPicIdx, "cuvidDecodePicture");
    if (!surface || !slices_in_order(picture))
        return ERR_INVALID_VALUE;
    pthread_mutex_lock(&decoder->lock);
    surface->ready = book_picture(decoder, picture->field_pic_flag != 0);
    result = engine_decode(&decoder->engine, picture, surface->picture, &surface->damaged);
    surface->decoded = true;
    pthread_mutex_unlock(&decoder->lock);
    nvsim_add("decoded_pictures", 1);
    return result;
}

NVSIM_API int cuvidGetDecodeStatus(CUvideodecoder handle, int index, CUVIDGETDECODESTATUS *status)
{
    struct decoder *decoder;
    int result = enter("cuvidGetDecodeStatus", handle, &decoder);
    const struct surface *surface = result ? NULL : find_surface(decoder, index, "cuvidGetDecodeStatus");
    if (!surface)
        return result ? result : ERR_INVALID_VALUE;
    pthread_mutex_lock(&decoder->lock);
    status->decodeStatus = !surface->decoded              ? cuvidDecodeStatus_Invalid
                           : surface->ready > nvsim_now() ? cuvidDecodeStatus_InProgress
                           : surface->damaged             ? cuvidDecodeStatus_Error_Concealed
                                                          : cuvidDecodeStatus_Success;
    pthread_mutex_unlock(&decoder->lock);
    return 0;
}

static void deliver(void *argument)
{
    struct delivery *delivery = argument;
    write_output(delivery->bytes, &delivery->layout, delivery->picture);
    av_frame_free(&delivery->picture);
    free(delivery);
}

/* The picture reaches the output surface as late as any other work on the stream. */
static int queue_delivery(const struct decoder *decoder, const AVFrame *picture, CUdeviceptr address, CUstream stream)
{
    struct delivery *delivery = malloc(sizeof *delivery);
    if (!delivery)
        return ERR_OUT_OF_MEMORY;
    size_t size = decoder->layout.size;
    *delivery = (struct delivery){nvsim_cuda()->bytes(address, size), decoder->layout,
                                  picture->buf[0] ? av_frame_clone(picture) : av_frame_alloc()};
    int result =
        delivery->picture ? nvsim_cuda()->enqueue(stream, address, size, 0, deliver, delivery) : ERR_OUT_OF_MEMORY;
    if (result) {
        av_frame_free(&delivery->picture);
        free(delivery);
    }
    return result;
}

/* Takes the first free output, so that one that was unmapped too soon is overwritten at once. */
static int map(struct decoder *decoder, const struct surface *surface, unsigned long long *address, CUstream stream)
{
    struct output *output = decoder->outputs;
    while (output->mapped)
        if (++output == decoder->outputs + decoder->info.ulNumOutputSurfaces)
            return ERR_MAP_FAILED;
    nvsim_internal_begin();
    int result = cuCtxPushCurrent_v2(decoder->context);
    bool pushed = result == 0;
    if (pushed && !output->address)
        result = cuMemAlloc_v2(&output->address, decoder->layout.size);
    nvsim_internal_end();
    if (result == 0 && (result = queue_delivery(decoder, surface->picture, output->address, stream)) == 0) {
        output->mapped = true;
        *address = output->address;
    }
    nvsim_internal_begin();
    if (pushed)
        cuCtxPopCurrent_v2(NULL);
    nvsim_internal_end();
    return result;
}

NVSIM_API int cuvidMapVideoFrame64(CUvideodecoder handle, int index, unsigned long long *address, unsigned *pitch,
                                   const CUVIDPROCPARAMS *options)
{
    struct decoder *decoder;
    int result = enter("cuvidMapVideoFrame", handle, &decoder);
    const struct surface *surface = result ? NULL : find_surface(decoder, index, "cuvidMapVideoFrame");
    if (!surface || !options)
        return result ? result : ERR_INVALID_VALUE;
    pthread_mutex_lock(&decoder->lock);
    int64_t ready = surface->ready;
    result = map(decoder, surface, address, options->output_stream);
    *pitch = (unsigned)decoder->layout.pitch;
    pthread_mutex_unlock(&decoder->lock);
    nvsim_sleep_until(ready);
    return result;
}

NVSIM_API int cuvidUnmapVideoFrame64(CUvideodecoder handle, unsigned long long address)
{
    struct decoder *decoder;
    int result = enter("cuvidUnmapVideoFrame", handle, &decoder);
    if (!decoder)
        return result;
    pthread_mutex_lock(&decoder->lock);
    bool found = false;
    for (struct output *output = decoder->outputs; output < decoder->outputs + MAX_OUTPUTS && !found; output++)
        if ((found = output->mapped && output->address == address))
            output->mapped = false;
    pthread_mutex_unlock(&decoder->lock);
    if (!found)
        nvsim_breach("NVDEC-MAP", "cuvidUnmapVideoFrame: %#llx is not mapped", address);
    return found ? result : ERR_INVALID_VALUE;
}
