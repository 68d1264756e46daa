#!/usr/bin/env bash
# start, duration, fps and raw input.
# shellcheck source=../support/jobs.sh
source "$(dirname "$0")/../support/jobs.sh"
# shellcheck source=../support/streams.sh
source "$(dirname "$0")/../support/streams.sh"

test_start_and_duration_are_frame_exact() {
    clip in.mp4 5 -g 20 -x264-params open-gop=1:scenecut=0
    ff -i in.mp4 -c copy in.mkv -c copy -an in.ts -c copy -an in.h264 -c copy -an piped.mkv \
        -vf 'trim=start_frame=99:end_frame=114,setpts=PTS-STARTPTS' -af 'atrim=3.96:4.56,asetpts=PTS-STARTPTS' \
        -c:v ffv1 -c:a pcm_s16le reference.mkv
    job 0 in.mp4 out.mp4 --start 3.96 --duration 0.6
    same reference.mkv out.mp4
    has start=0.000
    job 0 in.mp4 out.mp4 --start 3.93 --duration 0.6 --audio aac
    same reference.mkv out.mp4
    local input
    for input in in.mkv in.ts in.h264; do
        job 0 $input out.mp4 --start 3.96 --duration 0.6 --audio none
        same --video-only reference.mkv out.mp4
    done
    job 0 - out.mp4 --start 3.96 --duration 0.6 < <(cat piped.mkv)
    same --video-only reference.mkv out.mp4
    job 1 in.mp4 late.mp4 --start 1:00
    said 'no picture (in that range|at or after start)'
    [[ ! -e late.mp4 ]]
}

# FFmpeg gives the key frame that starts such a segment the time of the first picture that leads it.
test_start_in_segments_with_open_gops() {
    ff -f lavfi -i "$(picture 3 25 64x48)" "${x264[@]}" -bf 3 -g 12 -x264-params open-gop=1:scenecut=0 in.mp4
    ff -i in.mp4 -c copy -hls_segment_type fmp4 -hls_time 0.4 -hls_list_size 0 in.m3u8 \
        -vf 'trim=start_frame=58,setpts=PTS-STARTPTS' -c:v ffv1 reference.mkv
    job 0 in.m3u8 out.mp4 --start 2.32
    same reference.mkv out.mp4
}

test_start_on_the_web() {
    local port input
    clip in.mp4 4 -g 20 -s 64x48
    ff -i in.mp4 -c copy in.mkv -vf 'trim=start_frame=83:end_frame=93,setpts=PTS-STARTPTS' -c:v ffv1 -an reference.mkv
    port=$(free_port)
    serve_files "$port" "location /whole/ { alias $PWD/; max_ranges 0; }"
    for input in in.mp4 in.mkv whole/in.mp4; do
        job 0 "http://127.0.0.1:$port/$input" out.mp4 --start 3.32 --duration 0.4 --audio none
        same --video-only reference.mkv out.mp4
    done
}

test_fps() {
    ff -f lavfi -i "$(picture 1)" "${x264[@]}" in.mp4
    ff -i in.mp4 -vf fps=10 10.y4m -vf fps=60 60.y4m
    local rate
    for rate in 10 60; do
        job 0 in.mp4 out.mp4 --fps $rate
        same $rate.y4m out.mp4
        has frames=$rate
    done
    job 0 in.mp4 out.mp4 --fps 30000/1001 --start 0.2 --duration 0.5
    same out.mp4
    has frames=15 start=0.000 last=0.467
}

test_packed_raw_formats() {
    local format
    for format in rgb24 bgr24 gray yuyv422 uyvy422; do
        ff -f lavfi -i "$(picture 0.1 30)" -pix_fmt $format -f rawvideo $format.raw -pix_fmt $format -c:v rawvideo $format.nut
        job 0 $format.raw out.mp4 --input-size 192x144 --input-format $format
        job 0 $format.nut named.mp4
        same named.mp4 out.mp4
    done
}

test_raw_and_y4m_on_a_pipe() {
    ff -f lavfi -i "$(picture 0.4 50)" -pix_fmt yuv420p in.y4m -pix_fmt nv12 -f rawvideo in.raw
    job 0 - out.mp4 < <(cat in.y4m)
    same in.y4m out.mp4
    job 0 - out.mp4 --input-size 192x144 --input-format nv12 --frame-rate 50 < <(cat in.raw)
    same in.y4m out.mp4
    job 3 - out.mp4 < <(head -c -100 in.y4m)
    job 3 - out.mp4 --input-size 192x144 < <(head -c -100 in.raw)
}

test_wrong_usage() {
    local words
    for words in '--duration 0' '--fps 5000' '--audio copy --audio-bitrate 96k' '--segment 0' '--ladder 720p,huge' \
        '--ladder 720p,720p' '--ladder 720p --size 360p'; do
        # shellcheck disable=SC2086 # several words
        job 2 missing.mp4 out.m3u8 $words
        said "$(cut -d' ' -f1 <<<"${words#--}")"
    done
}

run_tests "$@"
