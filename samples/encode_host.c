/* Encodes 720p NV12 frames from standard input to H.264 on standard output:
 *     ffmpeg -i in.mp4 -s 1280x720 -pix_fmt nv12 -f rawvideo - | encode_host > out.h264 */
#include <nvtranscode/nvtranscode.h>

#include <stdio.h>
#include <stdlib.h>

enum { WIDTH = 1280, HEIGHT = 720, BYTES = WIDTH * HEIGHT * 3 / 2 };
static nvt_error err;

static nvt_status check(nvt_status status)
{
    if (status >= 0)
        return status;
    fprintf(stderr, "%s\n", err.message);
    exit(1);
}

static void write_packets(nvt_encoder *encoder, int timeout_ms)
{
    const nvt_packet *packet;
    while (check(nvt_encoder_receive(encoder, &packet, timeout_ms, &err)) == NVT_OK) {
        fwrite(packet->data, 1, packet->size, stdout);
        nvt_packet_free(&packet);
    }
}

int main(void)
{
    nvt_config *config = nvt_config_create();
    nvt_encoder *encoder;
    check(nvt_config_set(config, "input-size", "1280x720", &err));
    check(nvt_config_set(config, "bitrate", "3M", &err));
    check(nvt_encoder_create(NULL, &encoder, &err));
    check(nvt_encoder_open(encoder, config, &err));
    nvt_config_destroy(&config);

    uint8_t *pixels;
    while ((pixels = malloc(BYTES)) && fread(pixels, BYTES, 1, stdin) == 1) {
        nvt_image image = {NVT_FORMAT_NV12, WIDTH, HEIGHT, {pixels, pixels + WIDTH * HEIGHT}, {WIDTH, WIDTH}};
        nvt_frame *frame;
        check(nvt_frame_wrap(&image, free, pixels, &frame, &err)); /* free() runs once the pixels are uploaded */
        check(nvt_encoder_send(encoder, frame, NVT_FOREVER, &err));
        nvt_frame_unref(&frame);
        write_packets(encoder, 0);
    }
    free(pixels);
    check(nvt_encoder_drain(encoder, &err));
    write_packets(encoder, NVT_FOREVER);
    nvt_encoder_close(&encoder);
    return fflush(stdout) != 0 || ferror(stdout);
}
