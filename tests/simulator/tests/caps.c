/* Prints what the first card answers, as lines of "CODEC CAPABILITY VALUE" with each capability as its number in the
 * header that this was compiled with, and of "nvdec FORMAT". */
#include <ffnvcodec/dynlink_loader.h>
#include <stdio.h>
#include <string.h>

#define MUST(call) ((call) == 0 ? (void)0 : (fprintf(stderr, "%s failed\n", #call), exit(1)))

static void print_encoder(CUcontext context)
{
    static const struct {
        const GUID *guid;
        const char *name;
    } known[] = {
        {&NV_ENC_CODEC_H264_GUID, "h264"},
        {&NV_ENC_CODEC_HEVC_GUID, "hevc"},
#if NVENCAPI_MAJOR_VERSION >= 12
        {&NV_ENC_CODEC_AV1_GUID, "av1"},
#endif
    };
    NvencFunctions *nvenc = NULL;
    NV_ENCODE_API_FUNCTION_LIST api = {.version = NV_ENCODE_API_FUNCTION_LIST_VER};
    NV_ENC_OPEN_ENCODE_SESSION_EX_PARAMS open = {.version = NV_ENC_OPEN_ENCODE_SESSION_EX_PARAMS_VER,
                                                 .deviceType = NV_ENC_DEVICE_TYPE_CUDA,
                                                 .device = context,
                                                 .apiVersion = NVENCAPI_VERSION};
    void *session;
    GUID codecs[3];
    uint32_t count;
    MUST(nvenc_load_functions(&nvenc, NULL));
    MUST(nvenc->NvEncodeAPICreateInstance(&api));
    MUST(api.nvEncOpenEncodeSessionEx(&open, &session));
    MUST(api.nvEncGetEncodeGUIDs(session, codecs, 3, &count));
    for (uint32_t i = 0; i < count && i < sizeof known / sizeof *known; i++) {
        MUST(memcmp(&codecs[i], known[i].guid, sizeof(GUID)));
        for (int cap = 0, value; cap < NV_ENC_CAPS_EXPOSED_COUNT; cap++) {
            NV_ENC_CAPS_PARAM query = {.version = NV_ENC_CAPS_PARAM_VER, .capsToQuery = cap};
            MUST(api.nvEncGetEncodeCaps(session, codecs[i], &query, &value));
            printf("%s %d %d\n", known[i].name, cap, value);
        }
    }
    MUST(api.nvEncDestroyEncoder(session));
    nvenc_free_functions(&nvenc);
}

static void print_decoder(void)
{
    static const struct {
        const char *name;
        cudaVideoCodec codec;
        unsigned extra_bits;
        cudaVideoChromaFormat chroma;
    } formats[] = {{"h264", cudaVideoCodec_H264, 0, cudaVideoChromaFormat_420},
                   {"hevc", cudaVideoCodec_HEVC, 0, cudaVideoChromaFormat_420},
                   {"hevc-10", cudaVideoCodec_HEVC, 2, cudaVideoChromaFormat_420},
                   {"hevc-444", cudaVideoCodec_HEVC, 0, cudaVideoChromaFormat_444},
                   {"mpeg2", cudaVideoCodec_MPEG2, 0, cudaVideoChromaFormat_420},
                   {"vp8", cudaVideoCodec_VP8, 0, cudaVideoChromaFormat_420},
                   {"vp9", cudaVideoCodec_VP9, 0, cudaVideoChromaFormat_420},
                   {"vp9-10", cudaVideoCodec_VP9, 2, cudaVideoChromaFormat_420}};
    CuvidFunctions *cuvid = NULL;
    MUST(cuvid_load_functions(&cuvid, NULL));
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++) {
        CUVIDDECODECAPS caps = {.eCodecType = formats[i].codec,
                                .eChromaFormat = formats[i].chroma,
                                .nBitDepthMinus8 = formats[i].extra_bits};
        MUST(cuvid->cuvidGetDecoderCaps(&caps));
        if (caps.bIsSupported)
            printf("nvdec %s\n", formats[i].name);
    }
    cuvid_free_functions(&cuvid);
}

int main(void)
{
    CudaFunctions *cuda = NULL;
    CUdevice device;
    CUcontext context;
    MUST(cuda_load_functions(&cuda, NULL));
    MUST(cuda->cuInit(0));
    MUST(cuda->cuDeviceGet(&device, 0));
    MUST(cuda->cuCtxCreate(&context, 0, device));
    print_encoder(context);
    print_decoder();
    MUST(cuda->cuCtxDestroy(context));
    cuda_free_functions(&cuda);
    return 0;
}
