#include "ffmpeg_flags.h"

#include <string.h>

#define BY_ITSELF "leave it out: that is done where it is needed"

/* Each name is followed by a space. */
static const char *const advice[][2] = {
    {"c:v codec:v vcodec ", "write --codec h264, hevc or av1"},
    {"c codec ", "write --codec h264, hevc or av1, and --audio; to keep the video as it is, --ladder copy"},
    {"c:a codec:a acodec ", "write --audio copy, aac or opus"},
    {"c:s codec:s scodec ", "write --subtitles to choose them; they are converted where the container needs it"},
    {"crf cq q:v qscale qscale:v global_quality ", "write --quality, such as --quality 23"},
    {"b:v b vb ", "write --bitrate, such as --bitrate 5M"},
    {"b:a ab ", "write --audio-bitrate, such as --audio-bitrate 160k"},
    {"maxrate ", "write --max-bitrate"},
    {"bufsize ", "write --buffer-size"},
    {"rc ", "write --rate-control"},
    {"qmin ", "write --min-qp"},
    {"qmax ", "write --max-qp"},
    {"vf filter:v ", "write --size or --crop, or --filter for any other chain"},
    {"af filter:a ", "write --loudness, or --audio-filter for any other chain"},
    {"filter_complex lavfi ",
     "write --watermark for a logo, --ladder for several sizes, or --filter for a plain chain"},
    {"ss ", "write --start, such as --start 1:30"},
    {"t to ", "write --duration, such as --duration 30"},
    {"map ", "write --audio-tracks and --subtitles, such as --audio-tracks en,2; all are kept unless you choose"},
    {"an ", "write --audio none"},
    {"sn ", "write --subtitles none"},
    {"vn ", "use FFmpeg for sound alone; every output here has video"},
    {"ac ", "write --audio-channels"},
    {"ar ", "write --audio-filter aresample=RATE"},
    {"map_metadata ", "write --metadata keep, no-location or none"},
    {"r fpsmax ", "write --fps for a constant rate, or --max-fps"},
    {"framerate ", "write --frame-rate"},
    {"s ", "write --size, such as --size 1280x720"},
    {"f ", "write --format; an input's is recognised"},
    {"g ", "write --gop, such as --gop 2s"},
    {"bf ", "write --bframes"},
    {"b_ref_mode ", "write --b-ref"},
    {"rc-lookahead ", "write --lookahead"},
    {"zerolatency ", "write --zero-latency"},
    {"pix_fmt ", "write --bit-depth and --chroma; for raw input, --input-format"},
    {"hls_time seg_duration ", "write --segment"},
    {"hls_list_size ", "write --window, with a time"},
    {"segment_time ", "write --new-file-every, with {time} in the output's name"},
    {"loglevel ", "write --quiet or --verbose"},
    {"hwaccel hwaccel_output_format movflags tag:v re rtsp_transport nostdin hide_banner ", BY_ITSELF},
};

static const char *find(const char *name, size_t length)
{
    for (size_t i = 0; i < sizeof advice / sizeof *advice; i++)
        for (const char *at = advice[i][0]; *at; at = strchr(at, ' ') + 1)
            if (strcspn(at, " ") == length && strncmp(at, name, length) == 0)
                return advice[i][1];
    return NULL;
}

/* A name may go on with stream specifiers, as "b:v:0" and "maxrate:v" do. */
const char *ffmpeg_flag_advice(const char *name, size_t length)
{
    for (size_t end = length; end > 0; end--) {
        const char *found = end == length || name[end] == ':' ? find(name, end) : NULL;
        if (found)
            return found;
    }
    return NULL;
}
