#include "backend/qp_map.h"

#include <libavutil/common.h>

#include <string.h>

enum { MAP_BLOCK = 16 };

static int blocks(int64_t length, int block)
{
    return (int)((length + block - 1) / block);
}

static void shrink_map(const int8_t *from, nvt_size size, int block, int8_t *map)
{
    int columns = blocks(size.width, MAP_BLOCK), rows = blocks(size.height, MAP_BLOCK), step = block / MAP_BLOCK;
    for (int y = 0; y < rows; y++) {
        int8_t *row = map + y / step * blocks(size.width, block);
        for (int x = 0; x < columns; x++, from++)
            if ((x % step == 0 && y % step == 0) || *from < row[x / step])
                row[x / step] = *from;
    }
}

/* From a frame's pixels to the encoded picture's. */
static int64_t place(int64_t position, int from, int to)
{
    return av_clip64(position, 0, from) * to / from;
}

static void paint(const nvt_region *region, const nvt_image *image, nvt_size size, int block, int8_t *map)
{
    int64_t left = place(region->x, image->width, size.width), top = place(region->y, image->height, size.height);
    int64_t right = place((int64_t)region->x + region->width, image->width, size.width);
    int64_t bottom = place((int64_t)region->y + region->height, image->height, size.height);
    if (right <= left || bottom <= top)
        return;
    for (int64_t y = top / block; y < blocks(bottom, block); y++)
        memset(map + y * blocks(size.width, block) + left / block, av_clip_int8(region->qp_offset),
               (size_t)(blocks(right, block) - left / block));
}

bool nvt_qp_map_fill(const nvt_picture *picture, nvt_size size, int block, int8_t *map)
{
    const nvt_side_data *given = nvt_side_data_find(picture->side_data, NVT_SIDE_QP_MAP);
    const nvt_side_data *regions = nvt_side_data_find(picture->side_data, NVT_SIDE_REGIONS);
    /* A map that was queued before a change of size no longer fits. */
    if (given && given->size != (size_t)blocks(size.width, MAP_BLOCK) * (size_t)blocks(size.height, MAP_BLOCK))
        given = NULL;
    if (given)
        shrink_map((const int8_t *)given->data, size, block, map);
    else if (regions)
        memset(map, 0, (size_t)blocks(size.width, block) * (size_t)blocks(size.height, block));
    for (const nvt_side_data *list = regions; list; list = nvt_side_data_find(list->next, NVT_SIDE_REGIONS))
        for (size_t i = list->size / sizeof(nvt_region); i-- > 0;)
            paint((const nvt_region *)list->data + i, &picture->frame->image, size, block, map);
    return given || regions;
}
