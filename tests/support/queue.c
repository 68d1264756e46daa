#include "support/queue.h"

#include "support/test.h"
#include "support/video.h"

#include <stdlib.h>
#include <string.h>

static void require_state(const fleet_client *client, enum fleet_state state, enum fleet_state got)
{
    static const char *const names[] = {"starting", "waiting", "holding", "refused"};
    REQUIRE_MSG(got == state, "client %d is %s, not %s: %s", client->pid, names[got], names[state],
                got == FLEET_REFUSED ? client->error.message : client->notice);
}

fleet_client *start_until(enum fleet_state state, fleet_client wanted)
{
    fleet_client *client = fleet_start(wanted);
    require_state(client, state, fleet_await(client, state));
    return client;
}

void require_holding(const fleet_client *client)
{
    require_state(client, FLEET_HOLDING, fleet_await(client, FLEET_HOLDING));
}

void require_refused(fleet_client wanted, nvt_status status, const char *words)
{
    fleet_client *client = fleet_start(wanted);
    require_state(client, FLEET_REFUSED, fleet_await(client, FLEET_HOLDING));
    REQUIRE_MSG(client->error.status == status && strstr(client->error.message, words), "refused with %s: %s",
                nvt_status_name(client->error.status), client->error.message);
    REQUIRE(fleet_finish(client));
}

void encode_and_verify(nvt_encoder *encoder)
{
    test_stream stream = {0};
    test_stream_feed(&stream, encoder, 0, 2);
    test_stream_drain(&stream, encoder);
    REQUIRE_EQ(stream.packet_count, 2);
    test_stream_verify(&stream, "h264", 28);
    test_stream_free(&stream);
}

void act_as_stranger(void)
{
    setenv("NVT_STATE_DIR", "stranger", 1);
}
