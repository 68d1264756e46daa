#!/usr/bin/env bash
# Files, streams and playlists from servers that state no length, take no ranges, break off or are away.
# shellcheck source=../support/test.sh
source "$(dirname "$0")/../support/test.sh"
# shellcheck source=../support/streams.sh
source "$(dirname "$0")/../support/streams.sh"
# shellcheck source=../support/servers.sh
source "$(dirname "$0")/../support/servers.sh"

CHUNKED='Transfer-Encoding: chunked'

prepare() {
    needs ffmpeg jq
    port=$(free_port)
    web=http://127.0.0.1:$port
}

# expect_job STATUS FRAMES INPUT [OPTION...]
expect_job() {
    expect_status "$1" timeout 100 nvtranscode "${QUICK[@]}" -y --json -o out.mkv -i "${@:3}"
    [[ $(jq .frames stdout) =~ ^($2)$ ]] || fail "$3 gave $(jq .frames stdout) frames, not $2"$'\n'"$(cat stderr)"
}

test_a_file_with_no_length_is_read_once() {
    prepare
    serve_replies "$port"
    make_clip in.mkv 4 64x48
    ff -i in.mkv -c copy in.ts -c copy in.flv -c copy -movflags +faststart in.mp4 -c copy -frames:v 5 -an short.ts
    local name
    for name in in.mkv in.ts in.flv in.mp4; do
        { reply '200 OK' && cat $name; } >$name.reply
        expect_job 0 40 "$web/$name"
        { reply '200 OK' "$CHUNKED" && chunk $name "$(stat -c %s $name)" && chunk $name 0; } >$name.reply
        expect_job 0 40 "$web/$name"
    done
    expect_same_pictures out.mkv in.mkv
    # Too short to tell from a live stream by its speed.
    { reply '200 OK' && cat short.ts; } >short.ts.reply
    expect_job 0 5 "$web/short.ts"
}

test_a_reply_that_breaks_off_is_taken_up_or_told() {
    prepare
    serve_replies "$port"
    make_clip in.ts 12 64x48
    local size half header
    size=$(stat -c %s in.ts)
    half=$((size * 3 / 4 - size * 3 / 4 % 188))
    for header in 'Connection: close' 'Connection: keep-alive'; do
        { reply '200 OK' "$CHUNKED" "$header" && chunk in.ts $half; } >in.ts.reply
        expect_job 3 '[89].' "$web/in.ts" --reconnect 0.3
        expect_match 'broke off' stderr
        { reply '200 OK' "$CHUNKED" "$header" && printf '%x\r\n' "$size" && head -c $((half + 99)) in.ts; } >in.ts.reply
        expect_job 3 '[89].' "$web/in.ts" --reconnect 0
    done

    rm requests
    { reply '200 OK' "Content-Length: $size" && head -c $half in.ts; } >in.ts.1.reply
    reply '503 Busy' >in.ts.2.reply
    rm in.ts.reply
    expect_job 0 120 "$web/in.ts"
    expect_same_pictures out.mkv in.ts

    rm requests in.ts.2.reply
    echo more >>in.ts
    expect_job 3 '[89].' "$web/in.ts"
    expect_match 'changed on the server' stderr
}

test_a_live_stream_goes_on_after_a_restart() {
    prepare
    serve_replies "$port"
    make_clip first.ts 0.5 64x48
    ff -i first.ts -vf negate -c:a copy -c:v libx264 second.ts
    { reply '200 OK' && cat first.ts; } >live.1.reply
    reply '404 Not Found' >live.2.reply
    { reply '200 OK' "$CHUNKED" && chunk second.ts "$(stat -c %s second.ts)" && chunk second.ts 0; } >live.3.reply
    expect_job 0 10 "$web/live"
}

test_a_download_is_retried_for_the_whole_time() {
    prepare
    serve_replies "$port"
    make_clip in.mkv 2 64x48
    local size half start=${EPOCHREALTIME/[.,]/}
    size=$(stat -c %s in.mkv)
    half=$((size * 3 / 4))
    { reply '200 OK' "Content-Length: $size" 'Accept-Ranges: bytes' && head -c $half in.mkv; } >in.mkv.1.reply
    reply '503 Busy' >in.mkv.reply
    expect_job 3 '1.' "$web/in.mkv" --reconnect 1.9
    ((${EPOCHREALTIME/[.,]/} - start > 1900000)) || fail "it gave up early"

    rm requests
    {
        reply '206 Partial Content' "Content-Length: $((size - half))" "Content-Range: bytes $half-$((size - 1))/$size"
        tail -c +$((half + 1)) in.mkv
    } >in.mkv.3.reply
    expect_job 0 20 "$web/in.mkv"
    expect_same_pictures out.mkv in.mkv
}

test_an_index_at_the_end_needs_no_ranges() {
    prepare
    make_clip in.mp4 2 320x240
    serve_files "$port" 'max_ranges 0;'
    mkdir tmp
    TMPDIR=$PWD/tmp expect_job 0 20 "$web/in.mp4"
    expect_same_pictures out.mkv in.mp4
    TMPDIR=$PWD/tmp expect_job 0 20 - < <(cat in.mp4)
    expect_files tmp
    TMPDIR=$PWD/none expect_status 1 nvt -i "$web/in.mp4" -o out.mp4
    expect_match 'index at the end.*TMPDIR' stderr
}

# make_segments SECONDS [FFMPEG_OPTION...]: in.m3u8, with in0.ts and so on.
make_segments() {
    make_clip whole.mp4 "$1" 64x48
    ff -i whole.mp4 -c copy -hls_time 1 -hls_playlist_type vod "${@:2}" in.m3u8
}

test_missing_segments_are_retried_and_told() {
    prepare
    make_segments 4
    serve_replies "$port"
    reply '503 Busy' >in1.ts.1.reply
    { reply '200 OK' "Content-Length: $(stat -c %s in2.ts)" && head -c 1000 in2.ts; } >in2.ts.1.reply
    expect_job 0 40 "$web/in.m3u8"
    expect_same_pictures out.mkv whole.mp4
    local i
    for i in 0 2 3; do
        reply '503 Busy' >in$i.ts.reply
        expect_job 3 30 "$web/in.m3u8" --reconnect 0.2
        expect_match "cannot read $web/in$i.ts" stderr
        rm in$i.ts.reply
        mv in$i.ts away
        expect_job 3 30 in.m3u8
        expect_match "cannot read in$i.ts: No such file" stderr
        mv away in$i.ts
    done
}

test_playlists_with_ranges_keys_and_redirects() {
    prepare
    serve_files "$port" 'location /moved { return 302 /ranges/in.m3u8; } location /whole { max_ranges 0; }'
    mkdir ranges keys
    (cd ranges && make_segments 3 -hls_flags single_file -hls_segment_type fmp4)
    expect_job 0 30 "$web/moved/in.m3u8"
    expect_job 0 30 ranges/in.m3u8
    cp -r ranges whole
    expect_job 1 0 "$web/whole/in.m3u8"
    expect_match 'use a server that takes ranges' stdout
    expect_no_match 'trying again' stderr
    (cd keys && make_segments 3 -hls_enc 1 -hls_enc_key 0123456789abcdef)
    expect_job 0 30 "$web/keys/in.m3u8"
    expect_same_pictures out.mkv keys/whole.mp4
}

test_a_live_playlist_repeats_nothing_after_a_reconnection() {
    prepare
    make_segments 5
    serve_replies "$port"
    { reply '200 OK' && playlist in{0..2}.ts; } >live.m3u8.1.reply
    reply '503 Busy' | tee live.m3u8.{2,3,4,5}.reply >/dev/null
    { reply '200 OK' && playlist in{0..3}.ts; } >live.m3u8.6.reply
    { reply '200 OK' && playlist in{0..4}.ts && echo '#EXT-X-ENDLIST'; } >live.m3u8.reply
    expect_job 0 50 "$web/live.m3u8"
    expect_match reconnected stderr
    expect_same_pictures out.mkv whole.mp4
    expect_alike "$(probe out.mkv a stream=nb_read_packets -count_packets)" \
        "$(probe whole.mp4 a stream=nb_read_packets -count_packets)" "the count of audio packets"
}

run_tests "$@"
