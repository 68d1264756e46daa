#!/usr/bin/env bash
# Many containers under many kinds of damage: no job may exit 0 with pictures or sound missing.
# shellcheck source=../support/jobs.sh
source "$(dirname "$0")/../support/jobs.sh"
shopt -s extglob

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
        "${h264[@]}" "${mp2[@]}" -write_index 0 no-index.nut \
        -c:v libvpx -deadline realtime -cpu-used 8 -g 10 -an in.ivf \
        "${x265[@]}" -an in.hevc
}

# sums FILE [FFMPEG_OPTION...]: of each picture, or with -c copy of each video packet.
sums() {
    ff -v quiet -i "$1" -map 0:v "${@:2}" -f framecrc - | awk '!/^#/ { print $6 }'
}

sound_format() {
    ffprobe -v quiet -select_streams a -show_entries stream=codec_tag,sample_rate,channels,bit_rate -of csv=p=0 "$1"
}

# is_invisible FILE KIND COPY FRAMES SECONDS_OF_SOUND: whether docs/files.md lists that damage as such.
is_invisible() {
    case "${1#*.} $2" in
    @(ts|m2ts|mpg|vob|hevc)\ cut-start) # no more is gone than lies before the second key frame
        [[ $4 -ge 28 && ($1 == in.hevc || $((10#${5/./})) -ge 125) ]]
        ;;
    @(ts|m2ts|mpg|vob|nut|hevc)\ cut-end) # between two pictures, so that each is whole
        [[ -n $(sums "$3") && -z $(comm -23 <(sums "$3" -fps_mode passthrough | sort -u) <(sums "$1" -fps_mode passthrough | sort -u)) ]]
        ;;
    hevc\ cut-middle) # into the last picture, whose end has made another's
        cmp -s <(sums "$3" -c copy | head -n -1) <(sums "$1" -c copy | head -n $(($4 - 1)))
        ;;
    wmv\ flip-@(bits|header)) # the sound now claims another format
        [[ $4 == 40 && -n $(sound_format "$3") && $(sound_format "$3") != "$(sound_format "$1")" ]]
        ;;
    *) false ;;
    esac
}

# sweep SEED DECODER [WRAPPER...]
sweep() {
    make_inputs
    "${@:3}" tools_mangle "$1" "$(rounds 1 12)" "$(rounds 7 1)" "$2" in.* fragments.mp4 no-index.nut >outcomes || fail "$(cat outcomes)"
    expect_match '^[0-9]+ whole, [1-9][0-9]* damaged, [0-9]+ refused$' outcomes
    local words
    while read -ra words; do
        [[ ${words[0]} != silent ]] || is_invisible "${words[1]}" "${words[2]%:}" "${words[3]}" "${words[5]}" "${words[10]}" ||
            echo "${words[*]}"
    done <outcomes >unseen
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
