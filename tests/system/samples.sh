#!/usr/bin/env bash
# The samples, run as their comments say.
# shellcheck source=../support/test.sh
source "$(dirname "$0")/../support/test.sh"
PATH=$NVT_BUILD/samples:$PATH

# raw_frames SIZE FORMAT COUNT
raw_frames() {
    ffmpeg -v error -f lavfi -i "testsrc2=s=$1:r=30" -frames:v "$3" -pix_fmt "$2" -f rawvideo -
}

# expect_pictures STREAM RAW SIZE FORMAT COUNT: each decoded picture is within 28 dB of the raw one.
expect_pictures() {
    ffmpeg -v error -xerror -r 30 -i "$1" -f rawvideo -r 30 -s "$3" -pix_fmt "$4" -i "$2" -filter_complex \
        "[0]format=$4,scale=160:90[a];[1]scale=160:90[b];[a][b]psnr=stats_file=psnr:shortest=1" -f null -
    expect_equal "$(sed 's/.*psnr_avg:\([^ ]*\).*/\1/' psnr | awk '$1 == "inf" || $1 + 0 > 28' | wc -l)" "$5" \
        "the count of right pictures in $1"
}

test_encode_host() {
    raw_frames 1280x720 nv12 4 >raw
    simulate encode_host <raw >nvenc.h264
    expect_pictures nvenc.h264 raw 1280x720 nv12 4
    simulate --absent cuda,encode,cuvid,nvml encode_host <raw >software.h264 2>stderr
    expect_pictures software.h264 raw 1280x720 nv12 4
    expect_equal "$(cat stderr)" "" "what the library printed"
    (($(wc -l <"$NVT_SOURCE/samples/encode_host.c") < 60)) || fail "the first sample should stay under 60 lines"
}

test_encode_cuda() {
    raw_frames 1280x720 rgba 5 >raw
    simulate --report counts encode_cuda <raw >out.hevc
    expect_pictures out.hevc raw 1280x720 rgba 5
    expect_match '^kernel_launches [1-9]' counts
    expect_match '^device_to_host_bytes 0$' counts
}

test_motion_vectors() {
    simulate motion_vectors 6 -4 >vectors
    expect_match '^x=160 moved by 6 -4$' vectors
}

test_live_server_turns_away_what_does_not_fit() {
    raw_frames 640x360 nv12 12 >raw
    ffmpeg -v error -f rawvideo -r 30 -s 640x360 -pix_fmt nv12 -i raw -c:v libx264 -preset veryfast -crf 12 -f flv second
    mkfifo first third
    NVT_SESSION_LIMIT=5 simulate --session-limit 5 live_server first second 2>stderr &
    cat second >first
    wait $!
    expect_pictures first.0.h264 raw 640x360 nv12 12
    expect_pictures second.1.h264 raw 640x360 nv12 12
    cat second >third &
    NVT_SESSION_LIMIT=1 simulate --session-limit 1 live_server third 2>stderr
    expect_match '^third: turned away' stderr
    [[ ! -e third.0.h264 ]] || fail "a stream that was turned away left a file"
}

run_tests "$@"
