#!/usr/bin/env bash
# Many containers under many kinds of damage: no job may exit 0 with pictures or sound missing.
# shellcheck source=../support/jobs.sh
source "$(dirname "$0")/../support/jobs.sh"

make_inputs() {
    local h264=(-c:v libx264 -preset ultrafast -bf 2 -g 10 -crf 24) aac=(-c:a aac -aac_coder fast -b:a 32k)
    local mpeg2=(-c:v mpeg2video -bf 2 -g 10 -q:v 6) mp2=(-c:a mp2 -b:a 64k)
    local x265=(-c:v libx265 -preset ultrafast -x265-params log-level=none:keyint=10:pools=none)
    local ogg=(-c:v libtheora -q:v 5)
    [[ $(ffmpeg -v quiet -encoders) == *libtheora* ]] || ogg=(-c:v libvpx -deadline realtime)
    ff -f lavfi -i "$(picture 1.6 25 160x96),format=yuv420p" -f lavfi -i sine=d=1.6:r=48000 \
        "${h264[@]}" "${aac[@]}" -movflags +faststart in.mp4 \
        "${h264[@]}" "${aac[@]}" -movflags +frag_keyframe+empty_moov fragments.mp4 \
        "${mpeg2[@]}" "${aac[@]}" in.mov \
        "${h264[@]}" -c:a ac3 -b:a 64k -cluster_time_limit 400 in.mkv \
        -c:v libvpx-vp9 -deadline realtime -cpu-used 8 -g 10 -c:a libopus -b:a 32k -cluster_time_limit 400 in.webm \
        "${h264[@]}" "${aac[@]}" in.ts \
        "${x265[@]}" -c:a ac3 -b:a 64k in.m2ts \
        "${mpeg2[@]}" "${mp2[@]}" in.mpg \
        "${mpeg2[@]}" -c:a ac3 -b:a 64k -f dvd in.vob \
        -c:v mpeg4 -g 10 -q:v 6 -c:a libmp3lame -b:a 32k in.avi \
        "${h264[@]}" "${aac[@]}" in.flv \
        -c:v wmv2 -g 10 -q:v 8 -c:a wmav2 -b:a 32k in.wmv \
        "${mpeg2[@]}" -an in.mxf \
        "${ogg[@]}" -g 10 -c:a libvorbis -page_duration 200000 in.ogv \
        "${h264[@]}" "${mp2[@]}" in.nut \
        -c:v libvpx -deadline realtime -cpu-used 8 -g 10 -an in.ivf \
        "${x265[@]}" -an in.hevc
}

# What docs/files.md lists as invisible, as FILE KIND.
INVISIBLE='in.(ts|m2ts|mpg|vob) cut-start|in.(ts|m2ts|mpg|vob|nut|wmv) flip-header|in.(ts|m2ts|wmv) flip-bits|in.hevc [a-z-]+'

# sweep SEED DECODER [WRAPPER...]
sweep() {
    make_inputs
    "${@:3}" tools_mangle "$1" "$(rounds 1 12)" "$(rounds 7 1)" "$2" in.* fragments.mp4 >outcomes || fail "$(cat outcomes)"
    expect_match '^[0-9]+ whole, [1-9][0-9]* damaged, [0-9]+ refused$' outcomes
    sed -nE "/^silent ($INVISIBLE):/d; /^silent /p" outcomes >unseen
    expect_equal "$(cat unseen)" "" "what went unseen"
    tail -1 outcomes
}

test_software_decoder() {
    sweep 1 software
}

test_nvdec() {
    sweep 2 auto simulate --report counts
    (($(count calls.cuvidDecodePicture) > 0)) || fail "NVDEC was not used"
}

run_tests "$@"
