/* One session runs no faster than one engine, so the speed of several shows how many engines the driver uses. */
#include "core/wait.h"
#include "selftest/clip.h"
#include "selftest/pattern.h"

#include <poll.h>

#define SECONDS 1.0

enum { MAX_SESSIONS = 8, PICTURES = 4, POLL_MS = 100 };

static const nvt_image full_hd = {.format = NVT_FORMAT_NV12, .width = 1920, .height = 1080};

typedef struct race {
    nvt_frame *pictures[PICTURES]; /* on the GPU, so that the upload does not set the pace */
    nvt_encoder *encoders[MAX_SESSIONS];
    int sent[MAX_SESSIONS];
    int count, packets;
} race;

static nvt_status open_sessions(race *r, const nvt_subject *subject, nvt_error *err)
{
    static const char *const slow_preset[] = {"effort", "5", NULL};
    nvt_config *configs[MAX_SESSIONS];
    nvt_status status = nvt_clip_config(subject, &full_hd, slow_preset, &configs[0], err);
    for (int i = 0; i < r->count && status == NVT_OK; i++) {
        configs[i] = configs[0];
        status = nvt_encoder_create(NULL, &r->encoders[i], err);
    }
    if (status == NVT_OK)
        status = nvt_encoder_open_all(r->encoders, configs, (size_t)r->count, err);
    nvt_config_destroy(&configs[0]);
    return status;
}

/* Returns what ended it: NVT_AGAIN, NVT_END or an error. */
static nvt_status count_packets(race *r, int session, int timeout_ms, nvt_error *err)
{
    const nvt_packet *packet;
    nvt_status status;
    while ((status = nvt_encoder_receive(r->encoders[session], &packet, timeout_ms, err)) == NVT_OK) {
        r->packets++;
        nvt_packet_free(&packet);
    }
    return status;
}

static nvt_status serve(race *r, int session, nvt_error *err)
{
    nvt_status status = NVT_OK;
    while (status == NVT_OK) {
        nvt_frame *picture = r->pictures[r->sent[session] % PICTURES];
        nvt_frame_set_time(picture, r->sent[session], 1);
        status = nvt_encoder_send(r->encoders[session], picture, 0, err);
        r->sent[session] += status == NVT_OK;
    }
    return status < 0 ? status : count_packets(r, session, 0, err);
}

/* Keeps the first sessions full for a while, and then lets them finish. */
static nvt_status measure(race *r, int sessions, double *fps, nvt_error *err)
{
    int64_t start = nvt_now(), end = nvt_deadline(SECONDS);
    nvt_status status = NVT_OK;
    r->packets = 0;
    do {
        struct pollfd ready[MAX_SESSIONS];
        for (int i = 0; i < sessions && status >= 0; i++) {
            status = serve(r, i, err);
            ready[i] = (struct pollfd){.fd = nvt_encoder_fd(r->encoders[i]), .events = POLLIN};
        }
        if (status >= 0)
            poll(ready, (nfds_t)sessions, POLL_MS);
    } while (status >= 0 && nvt_now() < end);
    for (int i = 0; i < sessions && status >= 0; i++)
        status = nvt_encoder_drain(r->encoders[i], err);
    for (int i = 0; i < sessions && status >= 0; i++)
        status = count_packets(r, i, NVT_FOREVER, err);
    *fps = r->packets * 1e6 / (double)(nvt_now() - start);
    return status < 0 ? status : NVT_OK;
}

nvt_status nvt_check_engines(const nvt_subject *subject, nvt_error *said)
{
    const nvt_device *device = subject->device;
    if (device->sessions + device->other_sessions > 0)
        return nvt_fail(said, NVT_ERR_UNSUPPORTED, "others are encoding on this GPU, and would be slowed");
    race r = {.count = FFMIN(FFMAX(device->engines, 2), MAX_SESSIONS)};
    double one = 0, all = 0;
    nvt_status status = open_sessions(&r, subject, said);
    if (status == NVT_ERR_SESSION_LIMIT) /* which says nothing against the card, and leaves no picture unchecked */
        status = NVT_ERR_UNSUPPORTED;
    for (int i = 0; i < PICTURES && status == NVT_OK; i++)
        status = nvt_pattern_make(subject->context, &full_hd, i, &r.pictures[i], said);
    if (status == NVT_OK)
        status = measure(&r, 1, &one, said);
    if (status == NVT_OK)
        status = measure(&r, r.count, &all, said);
    for (int i = 0; i < r.count; i++)
        nvt_encoder_close(&r.encoders[i]);
    for (int i = 0; i < PICTURES; i++)
        nvt_frame_unref(&r.pictures[i]);
    if (status != NVT_OK)
        return status;
    return nvt_passed(said, "1080p at %.0f fps in one session, %.0f in %d: %.1f times, on %d engine%s", one, all,
                      r.count, all / one, device->engines, device->engines == 1 ? "" : "s");
}
