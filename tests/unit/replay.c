/* The packets that are kept for decoding again. */
#include "transcode/video/replay.h"
#include "support/test.h"

static void decode(nvt_replay *replay, int64_t number, bool key)
{
    AVPacket *packet = av_packet_alloc();
    REQUIRE(packet && av_new_packet(packet, 1) == 0);
    packet->flags = key ? AV_PKT_FLAG_KEY : 0;
    REQUIRE(nvt_replay_add(replay, packet) && nvt_replay_advance(replay));
    av_packet_free(&packet);
    nvt_replay_set_time(replay, number, number);
    nvt_replay_release_before(replay, number);
}

/* A search for each frame would be quadratic in a stream with one key frame. A flag that is set behind the journal's
 * back shows any search, which would drop the packets before it. */
TEST(the_journal_is_searched_only_when_a_key_frame_has_come)
{
    nvt_replay replay;
    nvt_replay_init(&replay, &(nvt_decoder_state){0}, true);
    for (int number = 1; number <= 10; number++)
        decode(&replay, number, number == 1);
    nvt_replay_find(&replay, 5)->packet->flags = AV_PKT_FLAG_KEY;
    for (int number = 11; number <= 20; number++)
        decode(&replay, number, false);
    REQUIRE(nvt_replay_find(&replay, 1));
    decode(&replay, 21, true);
    REQUIRE(!nvt_replay_find(&replay, 20) && nvt_replay_find(&replay, 21));
    nvt_replay_free(&replay);
}
