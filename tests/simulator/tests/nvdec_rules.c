/* NVDEC's limits and rules, on a picture written by hand; nvdec.sh checks real streams. */
#include "client.h"

#include <ffnvcodec/dynlink_cuviddec.h>

tcuvidGetDecoderCaps cuvidGetDecoderCaps;
tcuvidCreateDecoder cuvidCreateDecoder;
tcuvidDestroyDecoder cuvidDestroyDecoder;
tcuvidDecodePicture cuvidDecodePicture;
tcuvidMapVideoFrame64 cuvidMapVideoFrame64;
tcuvidUnmapVideoFrame64 cuvidUnmapVideoFrame64;

enum { WIDTH = 48, HEIGHT = 16, GREY = 128 };

static int create(CUvideodecoder *decoder, int width, int surfaces)
{
    CUVIDDECODECREATEINFO info = {width,
                                  HEIGHT,
                                  surfaces,
                                  cudaVideoCodec_H264,
                                  cudaVideoChromaFormat_420,
                                  .ulTargetWidth = width,
                                  .ulTargetHeight = HEIGHT,
                                  .ulNumOutputSurfaces = 2};
    return cuvidCreateDecoder(decoder, &info);
}

/* An IDR slice of three macroblocks, each predicted from nothing and so grey. */
static int decode(CUvideodecoder decoder, int surface)
{
    static const uint8_t slice[] = {0, 0, 1, 0x65, 0xb8, 0x49, 0x39, 0x39, 0x3c};
    CUVIDPICPARAMS picture = {WIDTH / 16,
                              HEIGHT / 16,
                              surface,
                              .nBitstreamDataLen = sizeof slice,
                              .pBitstreamData = slice,
                              .nNumSlices = 1,
                              .pSliceDataOffsets = (unsigned[]){0}};
    CUVIDH264PICPARAMS *h264 = &picture.CodecSpecific.h264;
    *h264 = (CUVIDH264PICPARAMS){.pic_order_cnt_type = 2, .frame_mbs_only_flag = 1, .num_ref_frames = 1};
    memset(h264->WeightScale4x4, 16, sizeof h264->WeightScale4x4);
    return cuvidDecodePicture(decoder, &picture);
}

static CUvideodecoder new_decoder(void)
{
    CUvideodecoder decoder;
    OK(create(&decoder, WIDTH, 4));
    OK(decode(decoder, 0));
    return decoder;
}

static unsigned long long map(CUvideodecoder decoder, CUstream stream)
{
    unsigned long long address;
    unsigned pitch;
    OK(cuvidMapVideoFrame64(decoder, 0, &address, &pitch, &(CUVIDPROCPARAMS){.output_stream = stream}));
    REQUIRE(pitch > WIDTH);
    return address;
}

static bool supported(cudaVideoCodec codec, cudaVideoChromaFormat chroma, unsigned depth)
{
    CUVIDDECODECAPS caps = {codec, chroma, .nBitDepthMinus8 = depth - 8};
    OK(cuvidGetDecoderCaps(&caps));
    return caps.bIsSupported;
}

TEST(codecs_follow_the_card)
{
    setenv("NVSIM_CARDS", "gtx1060,t4", 1);
    new_context(0);
    REQUIRE(supported(cudaVideoCodec_HEVC, cudaVideoChromaFormat_420, 10));
    REQUIRE(!supported(cudaVideoCodec_HEVC, cudaVideoChromaFormat_444, 8));
    new_context(1);
    REQUIRE(supported(cudaVideoCodec_HEVC, cudaVideoChromaFormat_444, 8));
    REQUIRE(!supported(cudaVideoCodec_H264, cudaVideoChromaFormat_420, 10));
    REQUIRE(!supported(cudaVideoCodec_H264, cudaVideoChromaFormat_444, 8));
}

TEST(sizes_and_surfaces_are_limited)
{
    CUvideodecoder decoder;
    unsigned long long third;
    unsigned pitch;
    new_context(0);
    REQUIRE_EQ(create(&decoder, 32, 4), ERR_INVALID_VALUE);
    REQUIRE_EQ(create(&decoder, 4112, 4), ERR_INVALID_VALUE);
    REQUIRE_EQ(create(&decoder, WIDTH, 33), ERR_INVALID_VALUE);
    OK(create(&decoder, WIDTH, 32));
    OK(decode(decoder, 0));
    unsigned long long first = map(decoder, NULL), second = map(decoder, NULL);
    REQUIRE_EQ(cuvidMapVideoFrame64(decoder, 0, &third, &pitch, &(CUVIDPROCPARAMS){0}), ERR_MAP_FAILED);
    OK(cuvidUnmapVideoFrame64(decoder, first));
    OK(cuvidUnmapVideoFrame64(decoder, second));
    OK(cuvidDestroyDecoder(decoder));
    REQUIRE_EQ(nvsim_count("live_bytes"), 0);
}

TEST(picture_arrives_late_on_the_output_stream)
{
    new_context(0);
    CUvideodecoder decoder = new_decoder();
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    unsigned long long address = map(decoder, stream);
    const uint8_t *luma = nvsim_cuda()->bytes(address, WIDTH);
    OK(cuStreamSynchronize(NULL));
    REQUIRE_EQ(luma[WIDTH - 1], 0);
    OK(cuStreamSynchronize(stream));
    REQUIRE_EQ(luma[WIDTH - 1], GREY);
    OK(cuvidUnmapVideoFrame64(decoder, address));
    OK(cuvidDestroyDecoder(decoder));
    OK(cuStreamDestroy_v2(stream));
}

TEST(decoding_takes_the_engines_time)
{
    setenv("NVSIM_TIME_SCALE", "2700", 1); /* makes this picture as slow as one of 1080p */
    setenv("NVSIM_DECODE_FPS", "50", 1);
    new_context(0);
    int64_t start = nvsim_now();
    CUvideodecoder decoder = new_decoder();
    OK(decode(decoder, 0));
    OK(cuvidUnmapVideoFrame64(decoder, map(decoder, NULL)));
    REQUIRE(nvsim_now() - start >= 39990000);
    REQUIRE_EQ((nvsim_count("machine.card0.nvdec_busy_ns") + 500000) / 1000000, 40);
    OK(cuvidDestroyDecoder(decoder));
}

BREACH(surface_beyond_the_pool, "NVDEC-SURFACE")
{
    new_context(0);
    REQUIRE_EQ(decode(new_decoder(), 4), ERR_INVALID_VALUE);
}

BREACH(unmapped_twice, "NVDEC-MAP")
{
    new_context(0);
    CUvideodecoder decoder = new_decoder();
    unsigned long long address = map(decoder, NULL);
    OK(cuvidUnmapVideoFrame64(decoder, address));
    REQUIRE_EQ(cuvidUnmapVideoFrame64(decoder, address), ERR_INVALID_VALUE);
}

BREACH(destroyed_while_mapped, "NVDEC-MAP")
{
    new_context(0);
    CUvideodecoder decoder = new_decoder();
    map(decoder, NULL);
    OK(cuvidDestroyDecoder(decoder));
}

BREACH(read_on_another_stream, "CUDA-ORDER")
{
    new_context(0);
    OK(cuMemcpyDtoDAsync_v2(new_buffer(0), map(new_decoder(), NULL), WIDTH, new_stream(CU_STREAM_NON_BLOCKING)));
}

BREACH(unmapped_before_its_copy_is_done, "CUDA-ORDER")
{
    new_context(0);
    CUvideodecoder decoder = new_decoder();
    unsigned long long address = map(decoder, NULL);
    OK(cuStreamSynchronize(NULL));
    OK(cuMemcpyDtoDAsync_v2(new_buffer(0), address, WIDTH, new_stream(CU_STREAM_NON_BLOCKING)));
    OK(cuvidUnmapVideoFrame64(decoder, address));
    map(decoder, NULL);
}

BREACH(surface_registered_with_an_encoder, "MEAS-6")
{
    new_context(0);
    nvsim_cuda()->mark(map(new_decoder(), NULL), WIDTH, NVSIM_REGISTERED, 1);
}

BREACH(decoder_of_another_context, "CUDA-CONTEXT")
{
    new_context(0);
    CUvideodecoder decoder = new_decoder();
    new_context(0);
    OK(decode(decoder, 1));
}

BREACH(stale_decoder, "CUDA-HANDLE")
{
    new_context(0);
    CUvideodecoder decoder = new_decoder();
    OK(cuvidDestroyDecoder(decoder));
    REQUIRE_EQ(decode(decoder, 0), ERR_INVALID_HANDLE);
}

BREACH(leaked_decoder, "LEAK")
{
    new_context(0);
    new_decoder();
}
