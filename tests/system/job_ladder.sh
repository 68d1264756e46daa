#!/usr/bin/env bash
# Ladders: one decode, key frames in step, no scaling up, and passes at the session limit.
# shellcheck source=../support/jobs.sh
source "$(dirname "$0")/../support/jobs.sh"

# rungs_agree INPUT FILE...: each is faithful, and has its key frames where the first does.
rungs_agree() {
    local file keys=
    for file in "${@:2}"; do
        same --min-psnr 26 "$1" "$file"
        expect_equal "$(grep ^keys= facts)" "${keys:=$(grep ^keys= facts)}" "in $file the line"
    done
}

test_key_frames_fall_together() {
    ff -f lavfi -i "$(picture 1.6 30000/1001),negate=enable='between(t,0.3,0.8)'" "${x264[@]}" in.mp4
    job 0 in.mp4 '{rung}.mp4' --ladder 1080p,144p,96p:400k,64p --segment 0.5 --effort 4
    said 'left out the rung 1080p'
    [[ ! -e 1080p.mp4 ]]
    rungs_agree in.mp4 144p.mp4 96p.mp4 64p.mp4
    has 'keys=0.000 0.50[01] 1.001 1.50[12]' size=86x64
}

test_a_segment_longer_than_the_usual_gop_has_one_key_frame() {
    ff -f lavfi -i "$(picture 3 100)" "${x264[@]}" in.mp4
    job 0 in.mp4 '{rung}.mp4' --ladder 144p --segment 2.8
    rungs_agree in.mp4 144p.mp4
    has 'keys=0.000 2.800'
}

test_all_rungs_too_large() {
    still in.mp4 "${x264[@]}"
    job 0 in.mp4 '{rung}.mp4' --ladder 1080p,720p
    same in.mp4 720p.mp4
    has size=192x144
}

test_one_decode_and_one_upload() {
    local sim=(--cards rtx4090)
    clip in.mp4 0.8
    job 0 in.mp4 '{rung}.mp4' --ladder 144p,132p,120p --segment 0.4 --backend nvenc
    expect_equal "$(count decoded_pictures) $(count device_to_host_bytes)" "20 0" "pictures decoded and bytes read back"
    rungs_agree in.mp4 144p.mp4 132p.mp4 120p.mp4
    job 0 in.mp4 '{rung}.mp4' --ladder 144p,132p,120p --segment 0.4 --backend nvenc --decoder software
    (($(count host_to_device_bytes) < 2 * 20 * 192 * 144 * 3 / 2)) || fail "frames were uploaded more than once"
    rungs_agree in.mp4 144p.mp4 132p.mp4 120p.mp4
}

test_passes_at_the_session_limit() {
    local sim=(--driver 470.82.00)
    clip in.mp4 0.8
    job 0 in.mp4 '{rung}.mp4' --ladder 144p,138p,132p,126p,120p --segment 0.4 --backend nvenc
    said 'allows 3 sessions, so the ladder of 5 takes 2 passes'
    expect_equal "$(count decoded_pictures) $(count machine.refusals)" "40 0" "pictures decoded and sessions refused"
    rungs_agree in.mp4 {144,138,132,126,120}p.mp4
    job 75 - 'piped-{rung}.mp4' --ladder 144p,138p,132p,126p --backend nvenc < <(ff -i in.mp4 -c copy -f nut -)
}

run_tests "$@"
