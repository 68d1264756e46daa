/* Encodes frames that are in CUDA memory, in the program's own context and stream, to HEVC on standard output.
 * A copy from standard input (720p RGBA) stands for the kernel or capture card that would fill them:
 *     ffmpeg -i in.mp4 -s 1280x720 -pix_fmt rgba -f rawvideo - | encode_cuda > out.hevc */
#include <nvtranscode/nvtranscode.h>

#include <ffnvcodec/dynlink_loader.h>

#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>

enum { WIDTH = 1280, HEIGHT = 720, STRIDE = WIDTH * 4, BUFFERS = 3 };

static struct buffer {
    CUdeviceptr memory;
    sem_t idle; /* posted when the encoder has let go of the memory */
} buffers[BUFFERS];
static uint8_t pixels[STRIDE * HEIGHT];
static nvt_error err = {.message = "a CUDA call failed; is the NVIDIA driver installed?"};

static void require(bool succeeded)
{
    if (succeeded)
        return;
    fprintf(stderr, "%s\n", err.message);
    exit(1);
}

static void release(void *buffer)
{
    sem_post(&((struct buffer *)buffer)->idle);
}

static void save_packets(nvt_encoder *encoder, int timeout_ms)
{
    const nvt_packet *packet;
    nvt_status status;
    while ((status = nvt_encoder_receive(encoder, &packet, timeout_ms, &err)) == NVT_OK) {
        require(fwrite(packet->data, 1, packet->size, stdout) == packet->size);
        nvt_packet_free(&packet);
    }
    require(status > 0);
}

int main(void)
{
    CudaFunctions *cu = NULL;
    CUdevice device;
    CUcontext context;
    CUstream stream;
    require(cuda_load_functions(&cu, NULL) == 0 && !cu->cuInit(0) && !cu->cuDeviceGet(&device, 0) &&
            !cu->cuCtxCreate(&context, CU_CTX_SCHED_BLOCKING_SYNC, device) &&
            !cu->cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    for (int i = 0; i < BUFFERS; i++)
        require(!cu->cuMemAlloc(&buffers[i].memory, sizeof pixels) && !sem_init(&buffers[i].idle, 0, 1));

    nvt_config *config = nvt_config_create();
    nvt_encoder *encoder;
    require(!nvt_config_set(config, "codec", "hevc", &err) && !nvt_config_set(config, "input-size", "1280x720", &err) &&
            !nvt_config_set(config, "input-format", "rgba", &err) && !nvt_encoder_create(context, &encoder, &err) &&
            !nvt_encoder_open(encoder, config, &err));
    nvt_config_destroy(&config);

    for (int count = 0; fread(pixels, sizeof pixels, 1, stdin) == 1; count++) {
        struct buffer *buffer = &buffers[count % BUFFERS];
        sem_wait(&buffer->idle);
        /* There is no need to wait for this: the encoder's own work queues up behind the stream. */
        require(!cu->cuMemcpyHtoDAsync(buffer->memory, pixels, sizeof pixels, stream));
        nvt_image image = {NVT_FORMAT_RGBA, WIDTH, HEIGHT, {(uint8_t *)buffer->memory}, {STRIDE}};
        nvt_frame *frame;
        require(!nvt_frame_wrap_cuda(&image, context, stream, release, buffer, &frame, &err) &&
                !nvt_encoder_send(encoder, frame, NVT_FOREVER, &err));
        nvt_frame_unref(&frame);
        save_packets(encoder, 0);
    }
    require(!nvt_encoder_drain(encoder, &err));
    save_packets(encoder, NVT_FOREVER);
    nvt_encoder_close(&encoder);

    for (int i = 0; i < BUFFERS; i++)
        cu->cuMemFree(buffers[i].memory);
    cu->cuStreamDestroy(stream);
    cu->cuCtxDestroy(context);
    cuda_free_functions(&cu);
    return fflush(stdout) != 0;
}
