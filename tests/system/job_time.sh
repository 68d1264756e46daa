#!/usr/bin/env bash
# A job keeps every frame and its time.
# shellcheck source=../support/jobs.sh
source "$(dirname "$0")/../support/jobs.sh"

test_variable_rate() {
    ff -f lavfi -i "$(picture 1.5 60)" -f lavfi -i "$(beeps 1.5)" -fps_mode passthrough "${x264[@]}" -c:a aac \
        -vf "select='lt(n,8)+between(n,8,50)*not(mod(n,7))+gt(n,75)'" in.mp4
    faithful in.mp4 out.mp4
    faithful in.mp4 out.mkv
}

test_edit_list_hides_the_key_frame() {
    clip whole.mp4 1.2
    ff -ss 0.5 -i whole.mp4 -c copy in.mp4
    faithful in.mp4 out.mp4
    has frames=17
    faithful in.mp4 out.mkv
}

test_late_starts() {
    ff -f lavfi -i "$(picture 1)" -itsoffset 0.3 -f lavfi -i "$(beeps 0.7)" "${x264[@]}" -c:a flac \
        -output_ts_offset 100 audio-late.mkv
    faithful audio-late.mkv out.mp4
    has start=0.000
    ff -itsoffset 0.32 -f lavfi -i "$(picture)" -f lavfi -i "$(beeps 1)" -fps_mode passthrough "${x264[@]}" -c:a aac \
        video-late.ts
    faithful video-late.ts out.mp4
    has 'start=0.3[24].'
}

test_clock_wraps() {
    clip in.ts 1 -output_ts_offset 95441.8
    faithful in.ts out.mp4
    has 'start=0.0..'
}

test_clock_jumps_back_and_forth() {
    local offset
    for offset in 500 20 9000; do
        clip part.ts 0.96 -c:a mp2 -output_ts_offset "$offset"
        cat part.ts
    done >in.ts
    ff -i part.ts -vf loop=2:24,setpts=STARTPTS+N/25/TB -af aloop=2:46080,asetpts=STARTPTS+N/SR/TB \
        -fps_mode passthrough -enc_time_base:v 1/1000 -c:v ffv1 -c:a pcm_s16le -f matroska reference
    job 0 in.ts out.mp4
    same reference out.mp4
    has frames=72
}

test_raw_stream_with_no_times() {
    ff -f lavfi -i "$(picture 0.6 30000/1001)" "${x264[@]}" in.h264
    faithful in.h264 out.mp4
    has last=0.567
}

test_b_frames_in_avi() {
    clip in.avi 0.6 -c:v mpeg4 -q:v 2 -c:a pcm_s16le
    faithful in.avi out.mp4
}

test_recording_begins_between_key_frames() {
    local codec
    for codec in libx264 mpeg4; do
        ff -f lavfi -i "$(picture 1.2)" -c:v $codec -q:v 2 -g 10 -sc_threshold 1000000000 -x264-params scenecut=0 -bf 0 \
            -pix_fmt yuv420p whole.ts
        ff -i whole.ts -c copy -copyinkf -bsf:v 'noise=drop=lt(n\,4)' in.ts
        job 0 in.ts out.mp4
        same out.mp4
        has frames=20 start=0.000
    done
}

test_audio_keeps_to_its_clock() {
    # Packets claim 2% more time than their samples last, and a quarter of a second is missing.
    ff -f lavfi -i "$(picture 4 5)" -f lavfi -i "$(beeps 4 440 8000)" "${x264[@]}" -c:a pcm_s16le \
        -af "asetnsamples=200,aselect='not(between(t,1,1.25))',asetpts=PTS*1.02" in.mkv
    faithful in.mkv out.mp4
}

test_live_matroska_whose_first_packets_have_no_dts() {
    clip in.mkv 1 -preset veryfast -bf 3 -x264-params b-adapt=0
    job 0 - out.mp4 --realtime on < <(cat in.mkv)
    same in.mkv out.mp4
}

test_single_frame() {
    still in.mp4 "${x264[@]}" -frames:v 1
    faithful in.mp4 out.mp4
}

run_tests "$@"
