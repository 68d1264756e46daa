#!/usr/bin/env bash
# What ordinary files say about their pictures and tracks comes through, or is said to be dropped.
# shellcheck disable=SC2034 # job reads sim
# shellcheck source=../support/sound.sh
source "$(dirname "$0")/../support/sound.sh"

x265=(-c:v libx265 -preset ultrafast -crf 10 -pix_fmt yuv420p -x265-params)

# described FILE: all that ffprobe says of it and its first frame goes to the file facts.
described() {
    ffprobe -v error -show_format -show_streams -show_frames -read_intervals %+#4 "$1" >facts
}

# offset FILE TEXT: of its first occurrence.
offset() {
    LC_ALL=C grep -aboP -m 1 -- "$2" "$1" | awk -F: 'NR == 1 { print $1 }'
}

test_hevc_coded_as_fields() {
    local order
    for order in tff bff; do
        ff -f lavfi -i "$(picture 0.8 50)" -vf "tinterlace=interleave_$([[ $order == tff ]] && echo top || echo bottom),setfield=$order" \
            -c:v libx264 -preset ultrafast -qp 0 -pix_fmt yuv420p -flags +ildct frames.mkv
        ff -i frames.mkv -vf separatefields -r 50 "${x265[@]}" log-level=none:lossless=1:interlace=$order:keyint=10:open-gop=0 in.ts
        job 0 frames.mkv expected.mp4
        job 0 in.ts out.mp4
        said deinterlaced
        same expected.mp4 out.mp4
        has size=192x144 frames=20
    done
    sim=(--cards l40)
    job 0 in.ts out.mp4 --parallel 2
    same expected.mp4 out.mp4
}

test_border_that_the_container_hides() {
    # Matroska's DisplayWidth and DisplayHeight become PixelCropTop and PixelCropBottom.
    ff -f lavfi -i "$(picture 0.2 25 192x96)" "${x264[@]}" expected.mkv
    ff -i expected.mkv -vf pad=192:144:0:16 "${x264[@]}" -aspect 16:32 -write_crc32 0 in.mkv
    local at
    at=$(offset in.mkv '\x54\xb0\x81.\x54\xba\x81')
    poke in.mkv "$at" '\x54\xbb\x81\x10\x54\xaa\x81\x20'
    described in.mkv
    grep -q crop_top=16 facts || skip "FFmpeg tells of cropping only from 7.1"
    job 0 in.mkv out.mp4
    ff -i out.mp4 -vf setsar=1 "${x264[@]}" square.mp4
    same expected.mkv square.mp4
    job 0 in.mkv out.mp4 --crop 96x48+0+0
    ff -i expected.mkv -vf crop=96:48:0:0 "${x264[@]}" corner.mkv
    ff -i out.mp4 -vf setsar=1 "${x264[@]}" square.mp4
    same corner.mkv square.mp4
}

test_time_code_moves_with_the_start() {
    clip in.mov 1 -timecode 01:59:59:20
    job 0 in.mov out.mov
    expect_equal "$(streams out.mov v stream_tags=timecode)$(cat stderr)" 01:59:59:20
    job 0 in.mov out.mov --start 0.4
    expect_equal "$(streams out.mov v stream_tags=timecode)" 02:00:00:05
    job 0 in.mov out.mov --start 0.4 --fps 50
    expect_equal "$(streams out.mov v stream_tags=timecode)" 02:00:00:10
}

test_keys_of_a_phone() {
    local key=com.apple.quicktime type
    clip in.mov 0.2 -movflags use_metadata_tags -metadata $key.make=Maker -metadata title=Holiday \
        -metadata $key.creationdate=2020-02-03T06:05:06+0200 -metadata $key.location.ISO6709=+01.0000+002.0000/
    for type in mp4 mov; do
        job 0 in.mov out.$type
        described out.$type
        has "TAG:$key.make=Maker" 'TAG:.*creationdate=.*06:05:06\+0200' TAG:title=Holiday "TAG:$key.location.ISO6709=.01.*"
    done
}

test_3d_given_in_the_stream() {
    still in.mp4 "${x264[@]}" -x264-params frame-packing=3
    job 0 in.mp4 out.mp4
    expect_equal "$(od -An -tu1 -j $(($(offset out.mp4 st3d) + 8)) -N 1 out.mp4 | xargs)" 2 "the code for side by side"
    job 0 in.mp4 out.mkv
    described out.mkv
    has 'type=side by side'
    job 0 out.mkv out.ts
    said 'dropped the tag that marks it as 3D'
    job 0 out.mkv half.mkv --crop 96x144+0+0
    described half.mkv
    expect_no_match 'side by side|stereo_mode' facts
}

test_360_degree_video() {
    # Google's first form of the tags, in a box at the end of the track.
    local xml='<GSpherical:StitchingSoftware>a<GSpherical:Spherical>true<GSpherical:Stitched>true<GSpherical:ProjectionType>equirectangular'
    still plain.mp4 "${x264[@]}"
    local trak end box size
    trak=$(($(offset plain.mp4 trak) - 4))
    end=$((trak + $(od -An -tu4 --endian=big -j $trak -N 4 plain.mp4)))
    {
        head -c $end plain.mp4
        printf '\0\0\0%b%s%b%s' "\\x$(printf %x $((24 + ${#xml})))" uuid \
            '\xff\xcc\x82\x63\xf8\x55\x4a\x93\x88\x14\x58\x7a\x02\x52\x1f\xdd' "$xml"
        tail -c +$((end + 1)) plain.mp4
    } >in.mp4
    for box in $trak $(($(offset plain.mp4 moov) - 4)); do
        size=$(($(od -An -tu4 --endian=big -j "$box" -N 4 plain.mp4) + 24 + ${#xml}))
        poke in.mp4 $((box + 2)) "$(printf '\\x%x\\x%x' $((size >> 8)) $((size & 255)))"
    done
    job 0 in.mp4 out.mp4
    described out.mp4
    has projection=equirectangular
    job 0 in.mp4 out.mov
    said 'dropped the tags that mark it as 360-degree video'
}

test_chroma_siting() {
    still in.mp4 "${x265[@]}" log-level=none:chromaloc=2
    local codec
    for codec in h264 hevc; do
        unset sim
        job 0 in.mp4 out.ts --codec $codec
        expect_equal "$(streams out.ts v stream=chroma_location)" "topleft topleft" "$codec in software"
        sim=(--cards l40)
        job 0 in.mp4 out.ts --codec $codec
        expect_equal "$(streams out.ts v stream=chroma_location)" "topleft topleft" "$codec by NVENC"
    done
}

test_icc_profile() {
    ff -f lavfi -i color=s=64x64 -frames:v 1 plain.jpg
    { printf '\377\330\377\342\0\24ICC_PROFILE\0\1\1none' && tail -c +3 plain.jpg; } >in.jpg
    job 0 in.jpg out.mp4
    said 'dropped the ICC profile'
}

test_linear_light() {
    # 18% grey is 46% in sRGB, which is 117 in video's range.
    ff -f lavfi -i color=0x2e2e2e:s=64x64,format=gbrp,format=gbrpf32le -frames:v 1 in.exr
    job 0 in.exr out.mp4
    said 'converted linear light to sRGB'
    ff -i out.mp4 -f rawvideo pixels
    expect_match '^ *11[678]$' <(od -An -tu1 -N 1 pixels)
}

test_track_names() {
    clip in.mkv 0.2 -metadata:s:a title=Microphone
    job 0 in.mkv named.mp4
    expect_match nameMicrophone named.mp4
    described named.mp4
    grep -q Microphone facts || skip "this FFmpeg does not read the names of an MP4's tracks"
    job 0 named.mp4 out.mp4
    expect_match nameMicrophone out.mp4
    job 0 named.mp4 out.mkv
    expect_equal "$(streams out.mkv a stream_tags=title)" Microphone
}

test_subtitles_that_are_off_stay_off() {
    printf '1\n00:00:00,000 --> 00:00:00,200\nHello\n' >text.srt
    local second
    for second in 0 default; do
        ff -f lavfi -i "$(picture 0.2)" -i text.srt -map 0 -map 1 -map 1 "${x264[@]}" -c:s srt -disposition:s:0 0 \
            -disposition:s:1 $second -default_mode passthrough in.mkv
        faithful in.mkv out.mp4
        faithful in.mkv out.mov
        expect_equal "$(streams out.mp4 s stream_disposition=default)" "0 ${second/default/1}"
    done
}

run_tests "$@"
