#!/usr/bin/env bash
# Runs the pipelines of docs/gstreamer.md against peers on loopback. They are made small and short unless
# NVT_TEST_LONG=1; the ports and the test pattern are always the test's own.
# shellcheck source=launch.sh
source "$(dirname "$0")/launch.sh"

FRAMES=$(rounds 15 300)
SIZE=$(rounds 256x144 1280x720)

# is_bound tcp|udp PORT
is_bound() {
    cat "/proc/net/$1" "/proc/net/${1}6" 2>/dev/null | awk -v port="$(printf ':%04X' "$2")" '$2 ~ port "$" { found = 1 } END { exit !found }'
}

prepare() {
    needs ffmpeg
    port=$((20000 + SRANDOM % 10000))
    while is_bound tcp "$port" || is_bound udp "$port"; do
        port=$((port + 1))
    done
    reference "$SIZE" "videotestsrc num-buffers=$FRAMES $MOVING"
    on_simulator
}

# page_pipeline HEADING: the first one under it.
page_pipeline() {
    local command
    command=$(awk -v heading="### $1" '$0 == heading { found = 1 } found && /^```$/ { exit } inside { print }
        found && /^```sh$/ { inside = 1 }' "$NVT_SOURCE/docs/gstreamer.md" |
        sed -E "s/num-buffers=300/num-buffers=$FRAMES $MOVING/; s/width=1280,height=720/width=${SIZE%x*},height=${SIZE#*x}/
            s/(port=|127.0.0.1:)[0-9]+/\1$port/")
    [[ $command == gst-launch-1.0* ]] || fail "the page has no pipeline under $1"
    command=${command#gst-launch-1.0}
    [[ $command != *[\'\"\$\(\)\&\;\?]* ]] || fail "a shell would not pass this on as it stands: $command"
    echo "${command//\\/}"
}

from_page() {
    run "$(page_pipeline "$1")"
    expect_no_warning
}

# receive PROTOCOL WORDS: starts a pipeline, and waits until it listens.
receive() {
    start "-q $2"
    receiver=$!
    wait_until 120 is_bound "$1" "$port"
}

test_file() {
    prepare
    ffmpeg -nostdin -v error -f rawvideo -video_size "$SIZE" -i reference.yuv -c:v libx264 -preset ultrafast -qp 10 in.mp4
    has_plugin libav || with_nvdec
    from_page "A file"
    expect_pictures "$FRAMES" out.mp4
}

test_live_source() {
    prepare
    from_page "A live source"
    expect_pictures "$FRAMES" camera.mkv
}

test_rtp() {
    prepare
    local decoder=avdec_h264
    has_plugin libav || with_nvdec
    # Nothing ends an RTP stream, so the receiver stops at the last frame, which it drops.
    receive udp "udpsrc address=127.0.0.1 port=$port buffer-size=4000000
        caps=application/x-rtp,media=video,clock-rate=90000,encoding-name=H264 ! rtph264depay !
        video/x-h264,alignment=au ! identity eos-after=$FRAMES ! queue max-size-time=0 ! h264parse ! $decoder ! videoconvert !
        video/x-raw,format=I420 ! filesink location=out.yuv"
    from_page RTP
    wait "$receiver"
    expect_pictures "$((FRAMES - 1))" out.yuv
}

test_rtmp() {
    local module=/usr/lib/nginx/modules/ngx_rtmp_module.so
    PATH=$PATH:/usr/sbin needs nginx
    [[ -e $module ]] || skip "nginx's RTMP module is not installed"
    prepare
    cat >nginx.conf <<EOF
load_module $module;
daemon off; master_process off; pid nginx.pid; error_log nginx.log info; events {}
rtmp { access_log off; server { listen 127.0.0.1:$port; application live { live on; record all; record_path $PWD; } } }
EOF
    PATH=$PATH:/usr/sbin nginx -p "$PWD" -e nginx.log -c nginx.conf &
    wait_until 120 is_bound tcp "$port"
    from_page RTMP
    wait_until 120 grep -q disconnect nginx.log
    expect_pictures "$FRAMES" stream.flv
}

test_srt() {
    has_plugin srt || skip "GStreamer's SRT plugin is not installed"
    prepare
    receive udp "srtsrc uri=srt://127.0.0.1:$port?mode=listener&tlpktdrop=false&latency=20 ! filesink location=out.ts"
    from_page SRT
    wait "$receiver"
    expect_pictures "$((FRAMES / 3))+" out.ts # SRT drops what is on its way when the sender hangs up
}

test_hls() {
    has_element splitmuxsink 1.20 || skip "hlssink2 needs a newer splitmuxsink"
    prepare
    # hlssink2 can lose the EOS of a stream so short that it ends during the change to PLAYING, so go by the playlist.
    start "-q $(page_pipeline HLS)"
    wait_until 300 grep -qs ENDLIST stream.m3u8
    expect_pictures "$FRAMES" stream.m3u8
}

test_ladder() {
    prepare
    from_page "A ladder"
    expect_pictures "$FRAMES" high.mp4 middle.mp4 low.mp4
    expect_equal "$(ffprobe -v error -show_entries stream=height -of csv=p=0 low.mp4)" 240 "the lowest rung's height"
}

run_tests "$@"
