/* For each line of NAME=VALUE words on stdin, encodes three blank frames on NVENC, the last a forced IDR, so that the
 * simulated driver can record what it is handed. The stream is not looked at. */
#include <nvtranscode/nvtranscode.h>

#include <stdio.h>
#include <string.h>

static nvt_status configure(nvt_config *config, char *line, nvt_error *err)
{
    nvt_status status = nvt_config_set(config, "backend", "nvenc", err);
    for (char *word; status == NVT_OK && (word = strsep(&line, " \n"));) {
        const char *name = strsep(&word, "=");
        if (word)
            status = nvt_config_set(config, name, word, err);
    }
    return status;
}

static nvt_status send_blank(nvt_encoder *encoder, unsigned flags, nvt_error *err)
{
    nvt_frame *frame = NULL;
    nvt_status status = nvt_encoder_get_frame(encoder, &frame, err);
    if (status == NVT_OK) {
        nvt_frame_set_flags(frame, flags);
        status = nvt_encoder_send(encoder, frame, NVT_FOREVER, err);
    }
    nvt_frame_unref(&frame);
    return status;
}

static nvt_status encode(const nvt_config *config, nvt_error *err)
{
    nvt_encoder *encoder = NULL;
    nvt_status status = nvt_encoder_create(NULL, &encoder, err);
    if (status == NVT_OK)
        status = nvt_encoder_open(encoder, config, err);
    for (int i = 0; i < 3 && status == NVT_OK; i++)
        status = send_blank(encoder, i == 2 ? NVT_FRAME_IDR : 0, err);
    if (status == NVT_OK)
        status = nvt_encoder_drain(encoder, err);
    const nvt_packet *packet;
    while (status == NVT_OK && (status = nvt_encoder_receive(encoder, &packet, NVT_FOREVER, err)) == NVT_OK)
        nvt_packet_free(&packet);
    nvt_encoder_close(&encoder);
    return status == NVT_END ? NVT_OK : status;
}

int main(void)
{
    char line[1024];
    for (int number = 1; fgets(line, sizeof line, stdin); number++) {
        nvt_error err = {0};
        nvt_config *config = nvt_config_create();
        nvt_status status = config ? configure(config, line, &err) : NVT_ERR_NO_MEMORY;
        if (status == NVT_OK)
            status = encode(config, &err);
        nvt_config_destroy(&config);
        if (status != NVT_OK) {
            fprintf(stderr, "line %d: %s\n", number, err.message);
            return 1;
        }
    }
    return 0;
}
