#!/usr/bin/env bash
# Players switch rungs by a segment's number, so all rungs have the same segments, whatever fails.
# shellcheck source=../support/streams.sh
source "$(dirname "$0")/../support/streams.sh"
# shellcheck source=../support/jobs.sh
source "$(dirname "$0")/../support/jobs.sh"
# shellcheck source=../support/formats.sh
source "$(dirname "$0")/../support/formats.sh"
# shellcheck source=../support/ladders.sh
source "$(dirname "$0")/../support/ladders.sh"

# expect_same_segments [LENGTHS]: in the two rungs of a.m3u8.
expect_same_segments() {
    local rung listed=()
    expect_valid_hls a.m3u8
    for rung in 0 1; do
        listed+=("$(sed -E "/MAP/d; s/stream$rung//" a-hls/stream$rung.m3u8 | xargs)")
    done
    expect_alike "${listed[@]}" "the first rung's playlist"
    (($# == 0)) || expect_equal "$(lengths a-hls/stream0.m3u8)" "$1" "the segments"
}

# fail_over AT OPTION...: the only GPU is lost inside a segment, and software goes on with other parameter sets.
fail_over() {
    expect_status 0 simulate --fault "nvEncLockBitstream:$1:lost" nvtranscode -y -i <(cat in.ts) --realtime on \
        --decoder software --lookahead 0 --bframes 0 --effort 1 -o a.m3u8 "${@:2}"
    said 'going on in software'
}

test_a_failover_starts_no_segment() {
    make_clip in.ts 3 192x144
    fail_over 25 --ladder 144p,132p --segment 1
    expect_same_segments "1.000 1.000 1.000"
}

test_a_failover_starts_no_segment_beside_a_copy() {
    make_clip in.ts 3 192x144
    fail_over 18 --ladder copy,132p --segment 0.5 --segment-format cmaf
    expect_same_segments "1.000 1.000 1.000"
    expect_same_pictures a-hls/stream1.m3u8 in.ts 25
    cat a-hls/stream1-{init-2.mp4,00002.m4s} >last.mp4
    expect_sample_entry last.mp4 avc3
    cat a-hls/stream1-{init.mp4,00001.m4s} >changed.mp4
    expect_equal "$(probe changed.mp4 v stream=codec_tag_string)" avc3 "the header of the segment with both sets"
}

test_the_copy_changes_twice_while_the_encoder_looks_ahead() {
    local part
    for part in 96x64:1 64x48:1.5 96x64:2; do
        ff -f lavfi -i "$(picture 0.5 10 "${part%:*}")" "${x264[@]}" -bf 0 -output_ts_offset "${part#*:}" -f mpegts -
    done >in.ts
    nvt -i <(cat in.ts) --realtime on -o a.m3u8 --ladder copy,48p --lookahead 20 --effort 5
    expect_same_segments "0.500 0.500 0.500"
}

# start_live OPTION...: reads what descriptor 3 is given. Sets live.
start_live() {
    mkfifo feed
    nvtranscode "${QUICK[@]}" -i feed --realtime on -o a.m3u8 --segment 1 "$@" 2>stderr &
    live=$!
    exec 3>feed
}

test_a_kill_leaves_no_rung_ahead() {
    make_clip in.ts 9 64x48
    start_live --ladder copy,32p --append --lookahead 20 --effort 5
    cat in.ts >&3
    wait_until 60 test -e a-hls/stream0-00007.ts
    wait_until 60 grep -qs stream1-00003 a-hls/stream1.m3u8
    kill_and_wait $live
    make_clip in.ts 2 64x48
    nvt -i <(cat in.ts) --realtime on -o a.m3u8 --segment 1 --ladder copy,32p --append
    expect_same_segments
    expect_match DISCONTINUITY a-hls/stream0.m3u8
    # As after a kill between the writing of the two playlists.
    head -n -3 a-hls/stream1.m3u8 >short
    mv short a-hls/stream1.m3u8
    nvt -i <(cat in.ts) --realtime on -o a.m3u8 --segment 1 --ladder copy,32p --append
    expect_same_segments
}

send_unless() {
    "$@" || ! { cat in.ts >&3 && sleep 0.2; }
}

# repeat_until COMMAND...: sends in.ts over and over.
repeat_until() {
    wait_until 60 send_unless "$@"
}

test_all_rungs_go_on_from_the_same_key_frame_after_a_failure() {
    make_clip in.ts 2 64x48
    start_live --ladder 32p,copy -o other.ts --preset live
    repeat_until test -e a.m3u8
    mkdir a-hls/stream1-000{10..40}.ts
    repeat_until grep -q 'trying it again' stderr
    rmdir a-hls/stream1-000{10..40}.ts
    repeat_until grep -q DISCONTINUITY a-hls/stream0.m3u8
    exec 3>&-
    expect_exit 1 $live
    expect_same_segments
}

test_headers_leave_with_their_segments() {
    local size
    for size in 96x64 64x48; do
        ff -f lavfi -i "$(picture 1 5 $size)" "${x264[@]}" -bf 0 $size.ts
    done
    nvt -i <(for _ in {1..12}; do cat 96x64.ts 64x48.ts; done) --realtime on -o a.m3u8 --ladder copy --segment 1 \
        --window 3 --segment-format cmaf
    expect_valid_hls a.m3u8
    expect_match init-24 a-hls/stream0.m3u8
    expect_alike "$(find a-hls -name '*init-*' | wc -l)" "$(find a-hls -name '*.m4s' | wc -l)" "the count of later headers"
}

run_tests "$@"
