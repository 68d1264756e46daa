#!/usr/bin/env bash
# What a calling service reads: the list of changes, progress as JSON, and a refusal in place of a drop.
# shellcheck source=../support/jobs.sh
source "$(dirname "$0")/../support/jobs.sh"

film() {
    needs jq
    printf '1\n00:00:00,000 --> 00:00:00,200\nHello\n' >text.srt
    ff -f lavfi -i sine=d=0.2 -f lavfi -i "$(picture 0.2)" -i text.srt -map 0 -map 0 -map 1 -map 2 -c:v ffv1 -c:a flac in.mkv
}

test_changes() {
    film
    job 0 in.mkv out.ts
    expect_equal "$(jq -r '.changes[] | "\(.kind):\(.stream)"' stdout | xargs)" "color:2 audio:0 audio:1 dropped-stream:3"
    expect_equal "$(jq -r '.changes[2].message' stdout)" "encoded flac audio as aac"
    job 0 out.ts again.ts
    expect_equal "$(jq -c .changes stdout)" "[]"
}

test_changes_in_mid_stream() {
    needs jq
    still a.h264 "${x264[@]}"
    still b.h264 "${x264[@]}" -s 192x96 -aspect 2
    cat a.h264 b.h264 >in.h264
    job 0 in.h264 out.mp4 --poster out.jpg --poster-time 9
    expect_equal "$(jq -r '.changes[] | "\(.kind):\(.stream)"' stdout | xargs)" "geometry:0 note:null"
    expect_match 'changes its shape at 0.2 s' stdout
}

test_transparency_in_webm() {
    still in.webm -c:v libvpx -deadline realtime -auto-alt-ref 0 -pix_fmt yuva420p
    job 0 in.webm out.mp4 --dry-run
    said 'dropped the transparency'
}

test_a_duration_that_is_stated_as_unknown() {
    still in.mp4 "${x264[@]}" -movflags frag_keyframe+empty_moov
    poke in.mp4 $(($(grep -abo mdhd in.mp4 | cut -d: -f1) + 20)) '\xff\xff\xff\xff'
    job 0 in.mp4 out.mp4 --thumbnails seek.vtt
    expect_match '^00:00:00.000 --> 00:00:00.200' seek.vtt
}

test_a_dry_run_minds_folders() {
    still in.mp4 "${x264[@]}"
    job 1 in.mp4 none/out.mp4 --dry-run
    said 'make its folder first'
    job 0 in.mp4 none/out.m3u8 -o 'none/{time}.mp4' --poster none/out.jpg --dry-run
    job 0 in.mp4 'none/{rung}.mp4' --ladder 72p --dry-run
    [[ ! -e none ]]
}

test_strict() {
    film
    mkdir out
    job 1 in.mkv out/out.ts --strict
    said 'strict refuses .*dropped ass subtitles'
    job 1 in.mkv out/out.ts --strict --dry-run
    still hdr.mkv -c:v ffv1 -vf format=yuv420p10le,setparams=color_trc=smpte2084:color_primaries=bt2020:colorspace=bt2020nc
    job 1 hdr.mkv out/out.mp4 --strict
    said 'strict refuses .*tone-mapped'
    ff -i in.mkv -map 0:v -map 0:v "${x264[@]}" two.ts
    job 1 two.ts out/out.mp4 --strict
    said 'strict refuses to drop stream 1'
    expect_equal "$(ls -A out)" "" "what was left"
    job 0 in.mkv out.ts --strict --subtitles none
    job 0 hdr.mkv out.mp4 --strict --bit-depth 8
}

test_progress_as_json() {
    needs jq
    clip in.mp4 0.4
    job 0 in.mp4 out.mp4 --progress json --quiet
    expect_equal "$(tail -1 stderr | jq -c '[.input, .frames, (.position * 10 | round), (.duration * 10 | round)]')" '["in.mp4",10,4,4]'
}

test_verbose_tells_streams_choices_and_the_limit() {
    clip in.mkv 0.2 -map 0 -map 1 -map 1 -map 1 -c:a:1 flac -metadata:s:a:1 language=jpn
    job 0 in.mkv out.mp4 --audio-tracks 1,2
    expect_no_match 'stream 0|decoder:|limited' stderr
    job 0 in.mkv out.mp4 --audio-tracks 1,2 --verbose
    said 'stream 0: Video: h264.* 192x144.* 25 frames a second'
    said 'stream 2: Audio: flac.*jpn'
    said 'decoder: the CPU, as asked'
    said 'encoder: software \(as asked\); h264 \(the default\).* quality 18 \(as asked\)'
    said 'in one piece: the input is short'
    said 'stream 1: copying it, since MP4 holds it'
    said "stream 2: encoding it as aac, since the container's players"
    said 'stream 3: leaving it out.* audio-tracks'
    expect_equal "$(tail -n 1 stderr | grep -oE '[0-9]+%' | awk '{ sum += $1 } END { print (sum >= 96 && sum <= 104) }')" 1
    said 'the speed was limited by the '
}

run_tests "$@"
