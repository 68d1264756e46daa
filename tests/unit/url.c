#include "support/test.h"

#include "core/error.h"
#include "core/log.h"
#include "transcode/common/url.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const cases[][2] = {
    {"rtmp://host/live/SECRET", "rtmp://host/live/***"},
    {"rtmps://host:443/app/SECRET1/SECRET2?auth=SECRET3", "rtmps://host:443/app/***"},
    {"rtmp://host/SECRET", "rtmp://host/***"},
    {"rtmp://host/app?token=SECRET/SECRET2", "rtmp://host/app?***"},
    {"rtmp://me:SECRET@host/app/SECRET2", "rtmp://***@host/app/***"},
    {"rtsp://me:SECRET@SECRET2@host:554/main", "rtsp://***@host:554/main"},
    {"rtsp://me:SECRET/SECRET2@host/main", "rtsp://***"},
    {"rtsp://host/user=SECRET&password=SECRET2&channel=1", "rtsp://host/user=***&password=***&channel=1"},
    {"srt://host:9000?mode=caller&passphrase=SECRET&streamid=#!::r=SECRET2,m=SECRET3",
     "srt://host:9000?mode=caller&passphrase=***&streamid=***"},
    {"https://[::1]:8/a@b.mp4?sig=SECRET", "https://[::1]:8/a@b.mp4?sig=***"},
    {"udp://@239.0.0.1:5000", "udp://@239.0.0.1:5000"},
    {"films/a:b@c?d=e.mp4", "films/a:b@c?d=e.mp4"},
};

TEST(secrets_are_masked)
{
    for (size_t i = 0; i < NVT_COUNT(cases); i++) {
        char *shown = nvt_url_redact(cases[i][0]);
        REQUIRE_MSG(strcmp(shown, cases[i][1]) == 0, "%s is shown as %s", cases[i][0], shown);
        free(shown);
    }
}

static void keep_line(void *user, nvt_log_level level, const char *line)
{
    (void)level;
    snprintf(user, 256, "%s", line);
}

TEST(secrets_stay_out_of_the_log_while_guarded)
{
    char line[256];
    nvt_set_log(keep_line, line);
    for (size_t i = 0; i < NVT_COUNT(cases); i++) {
        nvt_url_guard(cases[i][0], true);
        nvt_log(NVT_LOG_DEBUG, "cannot open %s", cases[i][0]);
        REQUIRE_MSG(!strstr(line, "SECRET"), "the log got: %s", line);
        nvt_url_guard(cases[i][0], false);
        nvt_log(NVT_LOG_DEBUG, "%s", cases[i][0]);
        REQUIRE(strcmp(line, cases[i][0]) == 0);
    }
    nvt_set_log(NULL, NULL);
}

TEST(a_password_is_masked_whatever_it_holds)
{
    static const char letters[] = "ab1/?@:=&#% ";
    uint64_t seed = 1;
    for (int round = 0; round < 5000; round++) {
        char password[12] = "", url[64];
        for (int i = 0, length = (int)(test_random(&seed) % 8); i < length; i++)
            password[i] = letters[test_random(&seed) % strlen(letters)];
        snprintf(url, sizeof url, "%s://me:X%sX@host/a", round % 2 ? "rtsp" : "rtmp", password);
        char *shown = nvt_url_redact(url);
        REQUIRE_MSG(!strchr(shown, 'X'), "%s is shown as %s", url, shown);
        free(shown);
    }
}
