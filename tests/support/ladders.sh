# shellcheck shell=bash
# For the tests that compare the rungs of a ladder.

# key_times FILE: in seconds from the first.
key_times() {
    needs ffprobe
    ffprobe -v error -select_streams v:0 -show_entries packet=pts_time,flags -of csv=p=0 "file:$1" |
        awk -F, '$2 ~ /K/ { if (!count++) first = $1; printf "%s%.3f", (count > 1 ? " " : ""), $1 - first }'
}

# lengths PLAYLIST: of its segments.
lengths() {
    awk -F '[:,]' '/^#EXTINF/ { printf "%s%.3f", (count++ ? " " : ""), $2 }' "$1"
}

# checksums FILE [FFMPEG_OPTION...]: of each decoded picture, at its own size.
checksums() {
    ff -i "file:$1" -an -fps_mode passthrough -noautoscale "${@:2}" -f framecrc - | awk '!/^#/ { print $6 }'
}

# expect_copy FILE INPUT [FFMPEG_OPTION...]: the options choose among the input's pictures.
expect_copy() {
    expect_alike "$(checksums "$1" 2>&1 | xargs)" "$(checksums "${@:2}" 2>/dev/null | xargs)" "the pictures of $1"
}
