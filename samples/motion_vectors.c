/* Draws a texture twice, moved by X and Y pixels, and prints the motion that NVENC finds in the middle row of blocks:
 *     motion_vectors 6 -4 */
#include <nvtranscode/nvtranscode.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WIDTH = 320, HEIGHT = 192, LUMA = WIDTH * HEIGHT };

static nvt_status draw(uint8_t *pixels, int right, int down, nvt_frame **frame, nvt_error *err)
{
    for (int i = 0; i < LUMA; i++) {
        unsigned x = (unsigned)(i % WIDTH - right) / 4, y = (unsigned)(i / WIDTH - down) / 4;
        pixels[i] = (uint8_t)((x * 7919 ^ y * 104729) * 2654435761U >> 24);
    }
    memset(pixels + LUMA, 128, LUMA / 2);
    nvt_image image = {NVT_FORMAT_NV12, WIDTH, HEIGHT, {pixels, pixels + LUMA}, {WIDTH, WIDTH}};
    return nvt_frame_wrap(&image, NULL, NULL, frame, err);
}

int main(int argc, char **argv)
{
    static uint8_t pixels[2][LUMA * 3 / 2];
    nvt_config *config = nvt_config_create();
    nvt_motion *motion = NULL;
    nvt_frame *before = NULL, *after = NULL;
    const nvt_motion_field *field;
    nvt_error err = {.message = "usage: motion_vectors X Y"};

    bool found = argc == 3 && !draw(pixels[0], 0, 0, &before, &err) &&
                 !draw(pixels[1], atoi(argv[1]), atoi(argv[2]), &after, &err) &&
                 !nvt_config_set(config, "input-size", "320x192", &err) &&
                 !nvt_motion_open(config, NULL, &motion, &err) &&
                 !nvt_motion_estimate(motion, after, before, &field, &err);
    /* A vector points to where the block came from, in quarter pixels. */
    for (int column = 0; found && column < field->columns; column++) {
        nvt_vector vector = field->vectors[field->rows / 2 * field->columns + column];
        if (vector.matched)
            printf("x=%d moved by %g %g\n", column * field->block, -vector.x / 4.0, -vector.y / 4.0);
    }
    if (!found)
        fprintf(stderr, "%s\n", err.message);

    nvt_motion_close(&motion);
    nvt_frame_unref(&before);
    nvt_frame_unref(&after);
    nvt_config_destroy(&config);
    return !found;
}
