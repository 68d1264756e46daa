#!/usr/bin/env bash
# A decoder that starts in mid-stream, for a chunk, for --start or after a failure, gives a serial run's very pictures.
# shellcheck source=../support/chunks.sh
source "$(dirname "$0")/../support/chunks.sh"

small=64x48

# pictures NAME INPUT [OPTION...]: a sum of each picture that the encoder is given, into the file NAME.
pictures() {
    job 0 "$2" out.mkv --quality auto --tune lossless --effort 1 --audio none "${@:3}"
    ff -i out.mkv -fps_mode passthrough -f framecrc - | awk '!/^#/ { print $NF }' >"$1"
    expect_lines 1 "$1"
}

# starts_anywhere INPUT START FRAMES_BEFORE_IT CHUNKS_REGEX [OPTION...]
starts_anywhere() {
    pictures serial "$1" --parallel 1 "${@:5}"
    pictures chunked "$1" --parallel 3 "${@:5}"
    reported chunks "$4"
    cmp serial chunked || fail "$1: chunks differ from a serial run"
    pictures started "$1" --parallel 1 --start "$2" "${@:5}"
    tail -n +$(($3 + 1)) serial | cmp - started || fail "$1: --start $2 differs from a serial run"
}

# video FILE [FFMPEG_OPTION...]: six seconds at 5 frames a second, with a key frame each second.
video() {
    ff -f lavfi -i "$(picture 6 5 $small)" -g 5 "${@:2}" "$1"
}

# without_marker HEX FILE: a JPEG picture without its segments of that kind.
without_marker() {
    local hex
    hex=$(od -An -v -tx1 "$2" | tr -d '\n')
    while [[ ${hex%% ff da*} == *" ff $1 "* ]]; do
        local before=${hex%% ff "$1" *} after=${hex#* ff "$1"}
        hex=$before${after:3*0x${after:1:2}${after:4:2}}
    done
    printf '%b' "${hex// /\\x}"
}

test_a_palette_that_is_sent_once() {
    ff -f lavfi -i "$(picture 6 5 $small)" -vf 'split[a][b];[a]palettegen[p];[b][p]paletteuse' -c:v rawvideo in.avi
    starts_anywhere in.avi 4 20 '[2-9]'
}

test_jpeg_tables_that_are_sent_once() {
    slow_case "it rewrites thirty pictures"
    local i
    video 'whole%02d.jpg' -q:v 4 -huffman default -pix_fmt yuvj420p
    ff -f lavfi -i "$(picture 6 5 $small)" -q:v 12 -huffman default -pix_fmt yuvj420p 'coarse%02d.jpg'
    for i in {01..30}; do
        case $i in
        01) cp whole01.jpg part01.jpg ;;
        08) cp coarse08.jpg part08.jpg ;;
        0[2-7]) without_marker db "whole$i.jpg" >"part$i.jpg" ;;
        *) without_marker db "coarse$i.jpg" >"part$i.jpg" ;;
        esac
    done
    ff -framerate 5 -i 'part%02d.jpg' -c copy in.mov
    starts_anywhere in.mov 4 20 '[2-9]'
}

# Raw H.264 whose parameter sets change after two seconds, and are not sent again.
changing_headers() {
    ff -f lavfi -i "$(picture 2 5 $small)" "${x264[@]}" -bf 0 -g 5 -x264-params repeat-headers=0:annexb=1 \
        -flags +global_header -bsf:v dump_extra=freq=k first.h264
    ff -f lavfi -i "$(picture 4 5 $small)" -vf vflip "${x264[@]}" -bf 0 -g 5 -coder ac -crf 30 -f image2 'frame%02d.h264'
    cat first.h264 frame01.h264
    local frame
    for frame in frame{02..20}.h264; do
        if [[ $frame == frame@(06|11|16).h264 ]]; then
            ff -i "$frame" -c copy -bsf:v 'filter_units=remove_types=7|8' -f h264 -
        else
            cat "$frame"
        fi
    done
}

test_parameter_sets_that_changed_in_band() {
    changing_headers >in.h264
    ff -r 5 -i in.h264 -c copy in.mkv -c copy in.mp4
    starts_anywhere in.mkv 4 20 '[1-9]'
    starts_anywhere in.mp4 5 25 '[1-9]'
}

test_parameter_sets_that_changed_far_into_a_file() {
    slow_case "it rewrites a stream picture by picture"
    changing_headers >in.h264
    ff -r 5 -i in.h264 -c copy in.mkv
    ff -i in.mkv -c copy -movflags +faststart near.mp4
    pictures serial near.mp4
    # Its one chunk is moved on by 512 MiB, behind a hole that takes no room.
    local table media
    table=$(LC_ALL=C grep -abo stco near.mp4 | cut -d: -f1)
    media=$(($(LC_ALL=C grep -abo mdat near.mp4 | cut -d: -f1) - 4))
    expect_equal "$(od -An -tu1 -j $((table + 8)) -N 5 near.mp4 | xargs)" "0 0 0 1 0" "the table of chunks"
    head -c $((media + 8)) near.mp4 >far.mp4
    poke far.mp4 $((table + 12)) '\40'
    poke far.mp4 "$media" '\40'
    truncate -s +512M far.mp4
    tail -c +$((media + 9)) near.mp4 >>far.mp4
    pictures started far.mp4 --start 5
    tail -n 5 serial | cmp - started
}

test_new_extradata() {
    ff -f lavfi -i "$(picture 2 5 $small)" "${x264[@]}" -bf 0 -g 5 first.flv
    ff -f lavfi -i "$(picture 4 5 $small)" -vf vflip "${x264[@]}" -bf 0 -g 5 -coder ac -output_ts_offset 2 \
        -flvflags no_metadata second.flv
    { cat first.flv && tail -c +14 second.flv; } >in.flv
    starts_anywhere in.flv 4 20 '[1-9]'
}

# libavcodec decodes 4:4:4 from x264 before build 151 in another way, so a stream that claims to be one comes out
# wrong, but alike wherever the claim is known.
test_the_version_of_x264() {
    video new.mp4 "${x264[@]}" -bf 0 -pix_fmt yuv444p -crf 30 -coder ac -8x8dct 1 -preset fast
    LC_ALL=C sed 's/x264 - core 1[0-9][0-9]/x264 - core 142/' new.mp4 >in.mp4
    local run
    for run in 'serial --parallel 1' 'chunked --parallel 3' 'started --start 4'; do
        # shellcheck disable=SC2086 # several words
        nvtranscode --backend software --decoder software -i in.mp4 --chroma 444 --tune lossless -o ${run/ /.mkv } \
            --quiet 2>/dev/null || (($? == 3))
        ff -i "${run%% *}.mkv" -f framecrc - | awk '!/^#/ { print $NF }' | sed -n '1~5p' | tail -n 2 >"${run%% *}"
    done
    ff -i new.mp4 -f framecrc - | awk '!/^#/ { print $NF }' | sed -n '1~5p' | tail -n 2 >right
    ! cmp -s right serial || skip "this libavcodec does not go by the version"
    expect_lines 2 serial
    cmp serial chunked
    cmp serial started
}

test_interlaced_pictures_have_their_neighbours() {
    slow_case "it runs ten jobs"
    local weave=(-f lavfi -i "$(picture 6 10 64x64),format=yuv420p,interlace=lowpass=off" -r 5 -g 5 -flags +ilme+ildct)
    ff "${weave[@]}" -c:v mpeg2video -q:v 2 -bf 2 -sc_threshold 1000000000 open.mkv
    ff "${weave[@]}" "${x264[@]}" closed.mp4
    starts_anywhere open.mkv 4 20 '[2-9]'
    starts_anywhere closed.mp4 4 20 '[2-9]'
    pictures cut closed.mp4 --duration 2
    head -n 10 serial | cmp - cut
    # Only the headers betray that this one will turn interlaced.
    ff -f lavfi -i "$(picture 1 5 64x64)" "${x264[@]}" -bf 0 -x264-params fake-interlaced=1 first.h264
    ff "${weave[@]}" "${x264[@]}" -bf 0 second.h264
    ff -r 5 -i 'concat:first.h264|second.h264' -c copy mixed.mkv
    starts_anywhere mixed.mkv 4 20 '[2-9]'
}

test_a_low_rate_has_no_frame_twice() {
    video in.mp4 "${x264[@]}"
    pictures serial in.mp4 --parallel 1 --fps 1/10
    pictures chunked in.mp4 --parallel 3 --fps 1/10
    reported chunks 3
    cmp serial chunked
    pictures serial in.mp4 --parallel 1 --fps 1/60
    pictures chunked in.mp4 --parallel 3 --fps 1/60
    cmp serial chunked
}

test_what_cannot_start_in_mid_stream_is_decoded_from_the_start() {
    slow_case "it runs six jobs"
    video refresh.mp4 "${x264[@]}" -bf 0 -x264-params intra-refresh=1
    starts_anywhere refresh.mp4 4.2 21 1
    ff -f lavfi -i "color=d=6:r=5:s=$small,drawbox=w=8:h=8:c=red:t=fill[a];color=white:s=8x8:r=5[b];
        [a][b]overlay=x=8*t:y=20:shortest=1" in.gif
    starts_anywhere in.gif 4 20 1
}

test_every_codec() {
    slow_case "it tries twenty codecs"
    local row words
    for row in 'mp4 libx264 -x264-params open-gop=1' 'ts libx264' 'flv libx264' 'webm libvpx' 'webm libvpx-vp9' \
        'mkv libx265 -x265-params log-level=error:min-keyint=5' 'mkv libaom-av1 -cpu-used 8' 'mp4 mpeg4 -bf 2' \
        'ts mpeg4' 'mkv mpeg1video -bf 2 -strict unofficial' 'ts mpeg2video -bf 2' 'mov prores_ks -pix_fmt yuv422p10le' 'mkv ffv1' \
        'mov png -pix_fmt rgb24' 'avi huffyuv -pix_fmt yuv422p' 'avi mjpeg -pix_fmt yuvj420p' 'avi msmpeg4' \
        'asf wmv2' 'flv flv' 'ogg libtheora' 'mov qtrle -pix_fmt rgb24' 'avi cinepak -pix_fmt rgb24' \
        'avi msvideo1 -pix_fmt rgb555le' 'ts libx265 -x265-params log-level=error:min-keyint=5' \
        'mp4 libx264 -pix_fmt yuv444p'; do
        read -ra words <<<"$row"
        ffmpeg -v error -h encoder="${words[1]}" 2>&1 | grep '^Encoder' >/dev/null || continue
        video "${words[1]}.${words[0]}" -pix_fmt yuv420p -c:v "${words[@]:1}"
        starts_anywhere "${words[1]}.${words[0]}" 4 20 '[1-9]'
        echo "$row" >>tried
    done
    expect_lines 12 tried
}

test_decoding_again_has_the_parameter_sets() {
    changing_headers >in.h264
    ff -r 5 -i in.h264 -c copy in.mkv
    pictures serial in.mkv
    local sim=(--fault cuvidDecodePicture:24+:error)
    pictures again in.mkv --backend software
    said 'decoding on the CPU from here'
    cmp serial again
}

run_tests "$@"
