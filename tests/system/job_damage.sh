#!/usr/bin/env bash
# Exit status 0 is a promise: bad input is refused, and damage is told.
# shellcheck source=../support/jobs.sh
source "$(dirname "$0")/../support/jobs.sh"

# keep FILE PERCENT
keep() {
    truncate -s $(($(wc -c <"$1") * $2 / 100)) "$1"
}

# blank FILE PERCENT BYTES
blank() {
    dd if=/dev/zero of="$1" bs=1 seek=$(($(wc -c <"$1") * $2 / 100)) count="$3" conv=notrunc status=none
}

test_refusals_leave_nothing() {
    : >empty.mp4
    echo 'These are notes about a video.' >text.mp4
    ff -f lavfi -i "$(beeps 0.1)" audio.wav
    ff -f lavfi -i 'color=s=16400x16:d=0.04' -c:v ffv1 huge.mkv
    clip noise.mp4 0.2 -movflags +faststart -an -bsf:v noise=amount=1
    local row
    mkdir out
    for row in 'empty.mp4 empty' 'text.mp4 .' 'audio.wav no.video.stream' 'huge.mkv limit.is.16384' 'noise.mp4 no.picture'; do
        job 1 "${row% *}" out/out.mp4
        said "${row#* }"
    done
    expect_equal "$(ls -A out)" "" "what was left"
}

test_cut_files() {
    clip in.mp4 2 -g 10 -movflags +faststart
    ff -i in.mp4 -c copy in.mkv -c copy in.flv -c copy -movflags +frag_keyframe+empty_moov fragmented.mp4 \
        -c:v mpeg4 -c:a pcm_s16le in.avi
    local input
    for input in in.mp4 in.mkv in.flv fragmented.mp4 in.avi; do
        keep $input 70
        job 3 $input out.mp4
        said "part of $input was lost"
        same out.mp4
        has 'frames=[23][0-9]'
    done
    job 3 in.mkv out.mp4
    said 'it ends 0.[5-9] s early'
    job 0 in.mkv out.mp4 --duration 0.3
}

test_holes() {
    clip in.mkv 2 -g 10 -cluster_time_limit 200
    ff -i in.mkv -c copy in.ts -c copy -movflags +faststart in.mp4 -c:v libx265 -preset ultrafast -g 10 -an \
        -x265-params log-level=none -movflags +faststart hevc.mp4
    local input
    for input in in.mkv in.ts in.mp4 hevc.mp4; do
        blank $input 50 $(($(wc -c <$input) / 12))
        job 3 $input out.mkv --audio aac
        said "part of $input was lost"
        same out.mkv
        has 'frames=(3[0-9]|4[0-9]|50)' 'last=(1.9|2.0).*'
    done
}

test_mangled_files() {
    clip in.mp4 0.6 -g 5 -movflags +faststart
    ff -i in.mp4 -c copy in.mkv -c:v mpeg2video -flags +ilme+ildct -c:a mp2 in.ts -c:v mpeg4 -c:a pcm_s16le in.avi \
        -c copy in.flv -c:v libx265 -preset ultrafast -x265-params log-level=none -an in.hevc \
        -c:v libvpx-vp9 -deadline realtime -c:a libopus in.webm
    local rounds=35
    [[ ${NVT_SANITIZE:-} != *address* ]] || rounds=105
    tools_mangle 1 "$(rounds $rounds 500)" in.{mp4,mkv,ts,avi,flv,hevc,webm} >outcomes || fail "$(cat outcomes)"
    expect_match '^[0-9]+ whole, [1-9][0-9]* damaged, [1-9][0-9]* refused$' outcomes
    cat outcomes
}

run_tests "$@"
