/* Work that is shared among threads must come out as it does on one. The thread pools are told of more cores than there
 * are.
 */
#include "gpu_support.h"

#include "convert/copy.h"
#include "convert/cpu.h"

static void count_rows(const void *job, int part, int parts)
{
    int *rows = *(int *const *)job;
    for (int y = nvt_band_start(37, part, parts); y < nvt_band_start(37, part + 1, parts); y++)
        rows[y]++;
}

TEST(a_threadpool_does_each_row_once)
{
    nvt_threadpool threadpool;
    int rows[37] = {0}, *job = rows;
    nvt_threadpool_init(&threadpool);
    for (int round = 0; round < 200; round++)
        nvt_threadpool_run(&threadpool, round % 20, round % 7, count_rows, &job);
    REQUIRE_EQ(threadpool.started, 5);
    nvt_threadpool_destroy(&threadpool);
    for (int y = 0; y < 37; y++)
        REQUIRE_EQ(rows[y], 200);
}

static nvt_frame *random_bytes(nvt_format format, int width, int height, uint64_t seed)
{
    nvt_frame *frame = host_frame(format, width, height);
    for (int i = 0; i < nvt_format_describe(format)->planes; i++)
        for (size_t at = 0, end = nvt_plane_span(&frame->image, i); at < end; at++)
            frame->image.planes[i][at] = (uint8_t)test_random(&seed);
    return frame;
}

static void require_same_bytes(const nvt_image *a, const nvt_image *b)
{
    int different = 0;
    for (int i = 0; i < nvt_format_describe(a->format)->planes; i++)
        for (int y = 0; y < nvt_plane_rows(a, i); y++)
            different +=
                memcmp(a->planes[i] + y * a->strides[i], b->planes[i] + y * b->strides[i], nvt_plane_bytes(a, i)) != 0;
    REQUIRE_EQ(different, 0);
}

TEST(a_large_frame_is_staged_by_several_threads)
{
    nvt_frame *source = random_bytes(NVT_FORMAT_YUV420, 1501, 901, 1);
    nvt_frame *staged = frame_in(NULL, NVT_MEMORY_HOST, NVT_FORMAT_YUV420, 1501, 901);
    nvt_threadpool threadpool;
    nvt_threadpool_init(&threadpool);
    threadpool.cores = 16;
    nvt_copy_for_upload(&threadpool, &staged->image, &source->image);
    REQUIRE(threadpool.started >= 2);
    require_same_bytes(&staged->image, &source->image);
    nvt_threadpool_destroy(&threadpool);
    nvt_frame_unref(&source);
    nvt_frame_unref(&staged);
}

static void convert_on_cores(int cores, const nvt_conversion *conversion)
{
    nvt_cpu cpu;
    nvt_convert_plan plan;
    const nvt_image *image = &conversion->source->image;
    nvt_cpu_init(&cpu);
    cpu.threadpool.cores = cores;
    REQUIRE_OK(nvt_convert_plan_make(conversion, &plan, &err));
    REQUIRE_OK(nvt_cpu_convert(&cpu, &plan, (nvt_image[]){*image, *image, *image}, &conversion->target->image, &err));
    REQUIRE_EQ(cpu.threadpool.started > 0, cores > 1);
    nvt_cpu_destroy(&cpu);
}

TEST(bands_of_kernels_leave_no_edge)
{
    nvt_frame *source = random_bytes(NVT_FORMAT_P010, 900, 602, 2);
    nvt_frame *targets[] = {host_frame(NVT_FORMAT_NV12, 890, 598), host_frame(NVT_FORMAT_NV12, 890, 598)};
    source->color.transfer = NVT_TRANSFER_HLG;
    for (int i = 0; i < 2; i++) {
        targets[i]->color.transfer = NVT_COLOR_BT709;
        convert_on_cores(i ? 8 : 1, &(nvt_conversion){.source = source, .field = NVT_TOP_FIRST, .target = targets[i]});
    }
    require_same_bytes(&targets[0]->image, &targets[1]->image);
    nvt_frame_unref(&source);
    nvt_frame_unref(&targets[0]);
    nvt_frame_unref(&targets[1]);
}
