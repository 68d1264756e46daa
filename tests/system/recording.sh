#!/usr/bin/env bash
# A live input cannot be had again, so what was recorded of it is never lost.
# shellcheck source=../support/test.sh
source "$(dirname "$0")/../support/test.sh"
# shellcheck source=../support/streams.sh
source "$(dirname "$0")/../support/streams.sh"
# shellcheck source=../support/formats.sh
source "$(dirname "$0")/../support/formats.sh"

# record OUTPUT [OPTION...]: sends in.ts, and leaves the input open on descriptor 3. Sets job.
record() {
    rm -f pipe
    mkfifo pipe
    nvtranscode "${QUICK[@]}" -i pipe --realtime on -o "$@" 2>stderr &
    job=$!
    exec 3>pipe
    cat in.ts >&3
}

has_frames() {
    [[ -s $1 ]] && (($(count_frames "$1" 2>/dev/null) + 0 >= $2)) || ! sleep 0.3
}

test_a_kill_loses_at_most_two_seconds() {
    needs ffmpeg jq
    make_clip in.ts 10 64x48
    mkdir out
    local name frames
    for name in mp4 mkv ts; do
        record out/a.$name
        wait_until 60 has_frames out/a.partial.$name 80
        kill -KILL $job
        wait $job 2>/dev/null || true
        frames=$(count_frames out/a.partial.$name 2>/dev/null)
        ff -i in.ts -frames:v "$frames" -an -fps_mode passthrough start.y4m
        ff -i out/a.partial.$name -an -fps_mode passthrough seen.y4m 2>/dev/null
        expect_same_pictures seen.y4m start.y4m
        expect_equal "$(probe out/a.partial.$name a stream=codec_name 2>/dev/null)" aac
    done

    cp out/a.partial.mp4 kept
    record out/a.mp4 -y
    wait_until 60 test -e out/a.partial-2.mp4
    kill -INT $job
    expect_exit 130 $job
    cmp kept out/a.partial.mp4
    expect_files out a.mp4 a.partial.{mp4,mkv,ts}
}

test_a_kill_loses_no_more_while_the_pictures_wait_for_sound() {
    needs ffmpeg jq
    make_clip whole.ts 10 64x48
    local name frames
    # The loss depends on how far the last fragment or cluster has come, which differs from format to format.
    for ((frames = $(rounds 99 90); frames <= 100; frames++)); do
        ff -i whole.ts -frames:v $frames -c:v copy -af atrim=end=5 -c:a aac -aac_coder fast in.ts
        for name in mp4 mkv ts; do
            record $frames.$name
            wait_until 60 has_frames $frames.partial.$name $((frames - 20))
            kill_and_wait $job
        done
    done
}

# has_sound FILE SECONDS
has_sound() {
    [[ -s $1 ]] && (($(probe "$1" a packet=pts_time 2>/dev/null | grep -c '^[0-9]') * 1024 >= $2 * 16000)) || ! sleep 0.3
}

test_a_kill_keeps_the_sound_that_goes_on_after_the_pictures() {
    needs ffmpeg jq
    make_clip whole.ts 10 64x48
    ff -i whole.ts -vf trim=end=4 -c:v libx264 -preset ultrafast -qp 16 -c:a copy in.ts
    local name
    for name in mp4 mkv ts; do
        record a.$name
        wait_until 60 has_sound a.partial.$name 8
        kill_and_wait $job
    done

    nvt -i <(cat in.ts) -o file.mp4
    nvt -i <(cat in.ts) -o live.mp4 --realtime on
    expect_same_pictures live.mp4 in.ts
    expect_alike "$(probe live.mp4 v packet=pts_time)" "$(probe file.mp4 v packet=pts_time)"
    expect_alike "$(ff -i live.mp4 -vn -f md5 -)" "$(ff -i file.mp4 -vn -f md5 -)"
}

test_a_finished_recording_is_an_ordinary_mp4() {
    needs ffmpeg jq
    make_clip plain.mp4 3 64x48
    printf '1\n00:00:02,000 --> 00:00:02,500\nlate\n\n2\n00:00:02,700 --> 00:00:02,900\nlater\n' >late.srt
    ff -i plain.mp4 -vf 'select=mod(n*n\,7)-2' -fps_mode passthrough -c:v libx264 -bf 0 -qp 10 -c:a copy uneven.mp4
    ff -i uneven.mp4 -itsoffset 1.8 -i plain.mp4 -i late.srt -map 0 -map 1:a -map 2 -c copy -metadata title=Door \
        -metadata:s:a:1 language=ger in.mkv
    nvt -i <(cat in.mkv) -o file.mp4 --bframes 2
    nvt -i <(cat in.mkv) -o live.mp4 --bframes 2 --realtime on
    expect_equal "$(boxes live.mp4)" "ftyp moov free mdat"
    expect_same_pictures live.mp4 in.mkv
    local stream
    for stream in v a:0 a:1; do
        expect_alike "$(probe live.mp4 $stream packet=pts_time)" "$(probe file.mp4 $stream packet=pts_time)"
    done
    expect_alike "$(ff -i live.mp4 -f srt -)" "$(ff -i file.mp4 -f srt -)"
    tags() { ffprobe -v error -show_entries format_tags=title:stream_tags=language -of csv "$1"; }
    expect_alike "$(tags live.mp4)" "$(tags file.mp4)"
    [[ ! -e live.partial.mp4 ]]
}

test_an_error_keeps_the_recording() {
    needs ffmpeg jq
    make_clip in.ts 8 192x144
    local name
    for name in a.mp4 a.m3u8; do
        expect_status 1 simulate --fault nvEncLockBitstream:35:lost nvtranscode --backend nvenc --failover off \
            --decoder software --realtime on --lookahead 0 --bframes 0 -i - -o $name < <(cat in.ts)
        expect_match "is in a\.partial\." stderr
        (($(count_frames "${name/./.partial.}") >= 15)) || fail "too little is left of $name"
    done

    (
        trap '' XFSZ
        ulimit -f 100
        expect_status 1 nvt --realtime on --quality 5 -i - -o full.mkv < <(cat in.ts)
    )
    expect_match 'free some space' stderr
    (($(count_frames full.partial.mkv 2>/dev/null) >= 5))

    record taken.mp4
    wait_until 60 test -e taken.partial.mp4
    echo mine >taken.mp4
    exec 3>&-
    expect_exit 1 $job
    expect_same_pictures taken.partial.mp4 in.ts
}

test_a_stream_that_is_joined_between_key_frames_starts_with_a_picture() {
    needs ffmpeg jq
    ff -f lavfi -i testsrc2=s=64x48:r=10:d=9 -f lavfi -i sine=r=16000:d=9 -c:v libx264 -g 50 -sc_threshold 0 -c:a aac whole.ts
    ff -i whole.ts -ss 0.5 -c copy -copyinkf in.ts
    nvt -i <(cat in.ts) --realtime on --duration 2 -o out.mkv
    expect_equal "$(count_frames out.mkv)" 20
    ffprobe -v error -show_entries stream=start_time -of json out.mkv |
        jq -e '[.streams[].start_time | tonumber] | length == 2 and max - min < 0.15' >/dev/null
}

test_an_mp4_recording_can_be_read_wherever_its_disk_filled() {
    needs ffmpeg jq
    tools_camera count=200 rate=16 hz=48000 >in.ts
    local blocks
    for blocks in 6 7 8 9 10; do
        (ulimit -f $blocks && expect_status 1 nvt -i <(cat in.ts) --realtime on --preset live -o $blocks.mp4)
        (($(count_frames $blocks.partial.mp4 2>/dev/null) + 0 >= 8)) || fail "$blocks KiB of a recording cannot be read"
    done
}

run_tests "$@"
