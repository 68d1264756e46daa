/** @file
 *  A job with the test as its input and its output. Failures end the test case. */
#ifndef TESTS_SUPPORT_EXCHANGE_H
#define TESTS_SUPPORT_EXCHANGE_H

#include "support/backends.h"

#include <poll.h>

enum { RATE = 30, FRAMES = 60, FIRST = 900, TRACKS = 3, SAMPLE_RATE = 48000, BYTES = TEST_WIDTH * TEST_HEIGHT * 3 / 2 };

#define CALLERS "input=caller: output=caller: "
#define PICTURES "effort=2 quality=18 lookahead=0 "

static const nvt_track_info frames_and_samples[] = {{.size = sizeof(nvt_track_info)},
                                                    {.size = sizeof(nvt_track_info),
                                                     .codec = "pcm_f32le",
                                                     .sample_rate = SAMPLE_RATE,
                                                     .channels = 1,
                                                     .language = "de"}};

typedef struct run {
    nvt_job *job;
    test_stream tracks[TRACKS]; /* the video's times are frame numbers */
    nvt_error result;
} run;

static inline void start(run *r, const char *words, nvt_job_ends ends)
{
    nvt_config *config = test_config(words);
    *r = (run){0};
    ends.size = sizeof ends;
    REQUIRE_OK(nvt_job_create(config, &r->job, &err));
    REQUIRE_OK(nvt_job_start(r->job, &ends, &err));
    nvt_config_destroy(&config);
}

static inline nvt_job_ends sending(int tracks)
{
    return (nvt_job_ends){.tracks = frames_and_samples, .track_count = tracks};
}

static inline nvt_track_info track_of(run *r, int track)
{
    nvt_track_info info = {.size = sizeof info};
    REQUIRE_OK(nvt_job_track(r->job, track, &info, &err));
    return info;
}

/* As a poll loop would: sleeps until the descriptor is readable, and takes all there is. */
static inline nvt_status serve(run *r)
{
    REQUIRE_EQ(poll(&(struct pollfd){nvt_job_fd(r->job), POLLIN, 0}, 1, TEST_PATIENCE_MS), 1);
    const nvt_packet *packet;
    nvt_status status;
    for (int track; (status = nvt_job_receive(r->job, &track, &packet, 0, &r->result)) == NVT_OK;) {
        nvt_track_info info = track_of(r, track);
        AVRational base = {info.time_base_num, info.time_base_den};
        nvt_packet *own = (nvt_packet *)packet;
        own->pts = av_rescale_q(own->pts, base, (AVRational){1, info.width ? RATE : SAMPLE_RATE});
        own->dts = av_rescale_q(own->dts, base, (AVRational){1, info.width ? RATE : SAMPLE_RATE});
        REQUIRE(track < TRACKS);
        test_stream_add(&r->tracks[track], packet);
    }
    return status;
}

static inline nvt_status try_frame(run *r, nvt_frame *frame)
{
    nvt_status status;
    while ((status = nvt_job_send_frame(r->job, frame, 0, &r->result)) == NVT_AGAIN)
        serve(r);
    nvt_frame_unref(&frame);
    return status;
}

static inline void send_frames(run *r, int first, int count)
{
    for (int i = first; i < first + count; i++)
        REQUIRE_MSG(try_frame(r, test_picture(NVT_FORMAT_NV12, TEST_WIDTH, TEST_HEIGHT, i)) == NVT_OK, "%s",
                    r->result.message);
}

static inline nvt_status await_result(run *r)
{
    nvt_status status;
    while ((status = serve(r)) == NVT_AGAIN)
        continue;
    return status;
}

static inline void finish(run *r)
{
    nvt_job_drain(r->job);
    REQUIRE_MSG(await_result(r) == NVT_END, "%s", r->result.message);
}

static inline void end(run *r)
{
    nvt_job_destroy(&r->job);
    for (int i = 0; i < TRACKS; i++)
        test_stream_free(&r->tracks[i]);
}

static inline void require_pictures(test_stream *stream, int first, int count)
{
    test_stream_verify(stream, "h264", 26);
    REQUIRE_EQ(stream->picture_count, count);
    REQUIRE_EQ(stream->pictures[0]->pts, first);
    REQUIRE(stream->packets[0]->headers);
}

static inline bool is_key(const test_stream *stream, int pts)
{
    return test_packet_at(stream, pts)->flags & NVT_PACKET_KEY;
}

#endif
