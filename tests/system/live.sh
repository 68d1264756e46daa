#!/usr/bin/env bash
# Live input and output, with real peers on loopback.
# shellcheck source=../support/test.sh
source "$(dirname "$0")/../support/test.sh"
# shellcheck source=../support/streams.sh
source "$(dirname "$0")/../support/streams.sh"

# publish FORMAT URL [OPTION...]: loops in.mp4 at its own speed. Sets publisher.
publish() {
    ffmpeg -nostdin -v quiet -re -stream_loop -1 -i in.mp4 -c copy -f "$1" "${@:3}" "$2" &
    publisher=$!
}

# start_job OPTION...: on the simulated card, with its sessions logged. Sets job.
start_job() {
    simulate --set "NVSIM_SESSION_LOG=$PWD/sessions" nvtranscode --backend nvenc --decoder software \
        --preset live --gop 1s --verbose --json "$@" >stdout 2>stderr &
    job=$!
}

stop_job() {
    kill -INT "$job"
    expect_exit 130 "$job"
    expect_equal "$(grep -c ' init ' sessions)" 1 "the count of sessions"
    expect_no_match secret stdout stderr
}

has_frames() {
    [[ -s $1 ]] && (($(probe "$1" v stream=nb_read_packets -count_packets 2>/dev/null) + 0 >= $2)) || ! sleep 1
}

# expect_from_clip FILE: it begins with a key frame, has sound, and its pictures are those of in.mp4, which loops.
expect_from_clip() {
    [[ $(probe "$1" v packet=flags | sed -n 1p) == K* ]] || fail "$1 does not begin with a key frame"
    expect_equal "$(probe "$1" a stream=codec_name)" aac
    # Each picture is compared with all ten, in miniature.
    ff -i in.mp4 -vf scale=16:12 -pix_fmt gray -f rawvideo known.gray
    ff -i "$1" -frames:v 15 -fps_mode passthrough -vf scale=16:12 -pix_fmt gray -f rawvideo seen.gray 2>/dev/null
    cat known.gray seen.gray | od -An -v -tu1 -w192 | awk '
        NR <= 10 { for (i = 1; i <= NF; i++) known[NR, i] = $i; next }
        {
            best = 1e9
            for (k = 1; k <= 10; k++) {
                sum = 0
                for (i = 1; i <= NF; i++) sum += ($i - known[k, i]) ^ 2
                if (sum < best) { best = sum; nearest = k }
            }
            wrong += best / NF > 4
            if (!(nearest in found)) { found[nearest]; different++ }
        }
        END { exit wrong || different < 8 }' || fail "$1 does not show the clip"
}

test_rtmp_survives_a_restart_of_the_server() {
    needs ffmpeg jq
    make_clip in.mp4 1
    local port
    port=$(free_port)
    serve_rtmp "$port"
    publish flv "rtmp://127.0.0.1:$port/in/secret-in"
    start_job -i "rtmp://127.0.0.1:$port/in/secret-in" -o "rtmp://127.0.0.1:$port/out/secret-out" --network-timeout 30
    wait_until 90 has_frames recorded/secret-out.flv 15
    stop_nginx
    wait $publisher || true
    mv recorded/secret-out.flv before.flv

    wait_until 60 grep -q 'lost rtmp.*/in/\*\*\*' stderr
    serve_rtmp "$port"
    publish flv "rtmp://127.0.0.1:$port/in/secret-in"
    wait_until 90 has_frames recorded/secret-out.flv 15
    stop_job
    expect_match 'reconnected to rtmp.*/out/\*\*\*' stderr
    expect_from_clip before.flv
    expect_from_clip recorded/secret-out.flv
}

# start_srt_relays: FFmpeg's UDP goes out on $pull, and what comes in on $push is written to received.ts.
start_srt_relays() {
    srt-live-transmit -q "udp://127.0.0.1:$feed" "srt://127.0.0.1:$pull?mode=listener&passphrase=secret-in-phrase" &
    relays=("$!")
    srt-live-transmit -q "srt://127.0.0.1:$push?mode=listener&passphrase=secret-out-phrase" file://con >received.ts &
    relays+=("$!")
    wait_until 30 is_bound "$pull"
    wait_until 30 is_bound "$push"
}

test_srt_survives_a_restart_of_its_peers() {
    needs ffmpeg jq srt-live-transmit
    [[ $(ffmpeg -v quiet -protocols) == *' srt'$'\n'* ]] || skip "this FFmpeg has no SRT"
    make_clip in.mp4 1
    feed=$(free_port) pull=$(free_port) push=$(free_port)
    start_srt_relays
    publish mpegts "udp://127.0.0.1:$feed?pkt_size=1316"
    start_job -i "srt://127.0.0.1:$pull?passphrase=secret-in-phrase" -o "srt://127.0.0.1:$push?passphrase=secret-out-phrase"
    wait_until 90 has_frames received.ts 15
    kill -KILL "${relays[@]}"
    wait "${relays[@]}" 2>/dev/null || true
    mv received.ts before.ts

    wait_until 60 grep -q "lost srt://127.0.0.1:$pull" stderr
    start_srt_relays
    wait_until 90 has_frames received.ts 15
    stop_job
    expect_match "reconnected to srt://127.0.0.1:$push" stderr
    expect_from_clip before.ts
    expect_from_clip received.ts
}

test_udp_to_live_hls_is_finished_by_a_signal() {
    needs ffmpeg jq
    make_clip in.mp4 1
    local port query=localaddr=127.0.0.1
    port=$(free_port)
    # FFmpeg cancels its UDP thread inside recv(), which ThreadSanitizer takes for a fault; with no FIFO there is none.
    [[ ${NVT_SANITIZE:-} != thread ]] || query+="&fifo_size=0"
    start_job -i "udp://127.0.0.1:$port?$query" -o web/live.m3u8 --segment 1 --network-timeout 60
    wait_until 60 is_bound "$port"
    publish mpegts "udp://127.0.0.1:$port?pkt_size=1316"
    wait_until 90 grep -qs stream0-00001 web/live-hls/stream0.m3u8
    expect_match 'BANDWIDTH=[1-9]' web/live.m3u8
    expect_no_match ENDLIST web/live-hls/stream0.m3u8
    stop_job
    expect_match ENDLIST web/live-hls/stream0.m3u8
    expect_files web live.m3u8 live-hls
    expect_from_clip web/live.m3u8
}

test_a_file_goes_out_by_rtsp_at_its_own_pace() {
    needs ffmpeg jq
    make_clip in.mp4 2
    local port start
    port=$(free_port)
    ff -rtsp_flags listen -listen_timeout 120 -i "rtsp://127.0.0.1:$port/live" -c copy -f mpegts received.ts &
    wait_until 30 is_bound "$port"
    start=${EPOCHREALTIME/[.,]/}
    nvt -i in.mp4 -o "rtsp://127.0.0.1:$port/live"
    ((${EPOCHREALTIME/[.,]/} - start > 1800000)) || fail "the file was sent faster than it plays"
    wait $!
    expect_same_pictures received.ts in.mp4
}

test_rtsp_comes_in_and_ends_the_recording() {
    needs ffmpeg jq
    make_clip in.mp4 1
    local port
    port=$(free_port)
    nvt -i "rtsp://127.0.0.1:$port/live?listen" -o out.mp4 --reconnect 0 --network-timeout 60 &
    wait_until 60 is_bound "$port"
    ff -stream_loop 2 -i in.mp4 -c copy -f rtsp -rtsp_transport tcp "rtsp://127.0.0.1:$port/live"
    expect_exit 0 $!
    expect_from_clip out.mp4
}

test_an_input_that_comes_back_without_video_is_waited_for() {
    needs ffmpeg jq socat
    make_clip in.flv 1 64x48
    ff -i in.flv -vn -c copy sound.flv
    local port job name
    port=$(free_port)
    nvtranscode "${QUICK[@]}" -i "tcp://127.0.0.1:$port?listen" -o out.mkv --reconnect none --verbose 2>stderr &
    job=$!
    for name in in:'lost tcp' sound:'no video' in:'reconnected to'; do
        socat -u "FILE:${name%:*}.flv" "TCP:127.0.0.1:$port,retry=600,interval=0.1"
        wait_until 30 grep -q "${name#*:}" stderr
    done
    wait_until 60 awk '/lost tcp/ { count++ } END { exit count < 2 }' stderr
    kill -INT $job
    expect_exit 130 $job
    expect_equal "$(count_frames out.mkv)" 20
}

test_silent_and_absent_peers_are_errors() {
    needs jq
    make_y4m in.y4m 3
    local port url
    port=$(free_port)
    serve_rtmp "$port"
    kill -STOP "$nginx_pid"
    for url in rtmp://me:secret1@127.0.0.1:$port/in/secret2 rtsp://me:secret1@127.0.0.1:$port/a \
        "http://127.0.0.1:$port/a.mp4?token=secret2"; do
        expect_status 1 nvt -i "$url" -o out.mp4 --network-timeout 0.3 --verbose --json
        expect_match 'timed out' stderr
        expect_no_match secret stdout stderr
    done
    stop_nginx
    expect_status 1 nvt -i in.y4m -o "rtmp://127.0.0.1:$port/out/secret" --verbose --json
    expect_match 'cannot connect.*refused' stderr
    expect_no_match secret stdout stderr
}

test_an_output_that_stays_away_is_an_error() {
    make_y4m in.y4m 1200
    local port
    port=$(free_port)
    serve_rtmp "$port"
    nvt -i in.y4m -o "rtmp://127.0.0.1:$port/out/a" --reconnect 0.5 2>stderr &
    wait_until 60 has_bytes recorded/a.flv 100
    stop_nginx
    expect_exit 1 $!
    expect_match 'gave up reconnecting' stderr
}

test_a_file_that_is_pushed_with_a_gap_does_not_exit_0() {
    make_y4m in.y4m 1200
    local port
    port=$(free_port)
    serve_rtmp "$port"
    nvt -i in.y4m -o "rtmp://127.0.0.1:$port/out/a" --duration 8 --gop 1s 2>stderr &
    local job=$!
    wait_until 60 has_bytes recorded/a.flv 100
    stop_nginx
    serve_rtmp "$port"
    expect_exit 3 $job
    expect_match 'was lost: .*connection dropped' stderr
}

run_tests "$@"
