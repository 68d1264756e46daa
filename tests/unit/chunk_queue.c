/* Each wait of the chunk queue, and what ends it. */
#include "transcode/chunks/chunk_queue.h"
#include "support/test.h"

static nvt_chunk_queue queue;

static void open_queue(void)
{
    queue = (nvt_chunk_queue){.serial = {.encoders.count = 1, .range.to = INT64_MAX}};
    REQUIRE_EQ(nvt_chunk_queue_init(&queue, NULL), NVT_OK);
}

static nvt_chunk *add(int index, bool stored)
{
    nvt_chunk *chunk = nvt_chunk_create(&queue);
    REQUIRE(chunk);
    chunk->index = index;
    chunk->stored = stored;
    nvt_chunk_queue_add(&queue, chunk);
    return chunk;
}

static void put(nvt_chunk *chunk, bool boundary)
{
    AVPacket *packet = av_packet_alloc();
    REQUIRE(packet && av_new_packet(packet, 1) == 0 && nvt_chunk_queue_put_packet(&queue, chunk, packet, boundary));
    av_packet_free(&packet);
}

static bool never(void *user, const nvt_chunk *chunk)
{
    (void)user, (void)chunk;
    return false;
}

/* A call that is made on a thread of its own. */
static struct {
    pthread_t thread;
    atomic_bool returned;
    int result;
    nvt_chunk *chunk;
    nvt_chunk_input input;
} waiter;

static void *finish_wait(int result)
{
    waiter.result = result;
    waiter.returned = true;
    return NULL;
}

static void *wait_for_room(void *unused)
{
    (void)unused;
    return finish_wait(nvt_chunk_queue_wait_for_room(&queue));
}

static void *wait_for_seal(void *chunk)
{
    return finish_wait(nvt_chunk_queue_wait_for_seal(&queue, chunk, &waiter.input));
}

static void *wait_for_head(void *unused)
{
    (void)unused;
    return finish_wait(nvt_chunk_queue_wait_for_head(&queue, never, NULL, &waiter.chunk, NULL));
}

static void expect_waiting(void)
{
    nvt_sleep(NULL, nvt_deadline(0.01));
    REQUIRE(!waiter.returned);
}

static void start_waiting(void *(*call)(void *), void *argument)
{
    waiter.returned = false;
    REQUIRE_EQ(pthread_create(&waiter.thread, NULL, call, argument), 0);
    expect_waiting();
}

static int result(void)
{
    pthread_join(waiter.thread, NULL);
    return waiter.result;
}

TEST(the_producer_waits_until_a_chunk_is_taken)
{
    open_queue();
    nvt_chunk *first = add(0, false), *taken;
    add(1, false);
    add(2, false);
    start_waiting(wait_for_room, NULL);
    REQUIRE(nvt_chunk_queue_take(&queue, 0, &taken) == NVT_OK && taken == first);
    REQUIRE(result());
    add(3, false);
    start_waiting(wait_for_room, NULL);
    nvt_chunk_queue_stop(&queue, NULL);
    REQUIRE(!result());
    nvt_chunk_queue_free(&queue);
}

TEST(a_worker_that_is_done_early_learns_the_boundaries_from_the_seal)
{
    open_queue();
    nvt_chunk *chunk = add(1, false);
    put(chunk, false);
    put(chunk, true);
    start_waiting(wait_for_seal, chunk);
    nvt_chunk_queue_set_end(&queue, chunk, 50);
    put(chunk, true);
    expect_waiting();
    nvt_chunk_queue_seal(&queue, chunk, 7);
    REQUIRE(result());
    REQUIRE(waiter.input.opening == 2 && waiter.input.closing == 3 && waiter.input.to == 50 && waiter.input.crc == 7);
    nvt_chunk_queue_free(&queue);
}

TEST(a_stored_chunk_needs_no_worker_but_its_seal)
{
    open_queue();
    nvt_chunk *chunk = add(0, true), *taken;
    REQUIRE_EQ(nvt_chunk_queue_take(&queue, 0, &taken), NVT_AGAIN);
    start_waiting(wait_for_head, NULL);
    nvt_chunk_queue_seal(&queue, chunk, 0);
    REQUIRE(result() == NVT_OK && waiter.chunk == chunk);
    nvt_chunk_queue_remove_head(&queue);
    start_waiting(wait_for_head, NULL);
    nvt_chunk_queue_end_input(&queue);
    REQUIRE_EQ(result(), NVT_END);
    REQUIRE_EQ(nvt_chunk_queue_take(&queue, NVT_NEVER, &taken), NVT_END);
    nvt_chunk_queue_free(&queue);
}

TEST(after_a_cancel_the_stitcher_waits_for_a_chunk_in_work_but_not_after_an_error)
{
    open_queue();
    nvt_chunk *chunk = add(0, false);
    REQUIRE_EQ(nvt_chunk_queue_take(&queue, 0, &chunk), NVT_OK);
    start_waiting(wait_for_head, NULL);
    nvt_chunk_queue_stop(&queue, NULL);
    expect_waiting();
    nvt_chunk_queue_stop(&queue, &(nvt_error){.status = NVT_ERR_DEVICE});
    REQUIRE_EQ(result(), NVT_ERR_DEVICE);
    nvt_chunk_queue_free(&queue);
}
