#!/usr/bin/env bash
# A channel as people run it, with all that goes wrong: a camera by RTSP to an RTMP push, an HLS ladder with a copy rung
# that hls.js plays, and a rotating recording. One round of faults; under NVT_TEST_LONG=1, rounds for 30 minutes, or for
# NVT_SOAK_MINUTES.
# shellcheck source=../support/test.sh
source "$(dirname "$0")/../support/test.sh"
# shellcheck source=../support/streams.sh
source "$(dirname "$0")/../support/streams.sh"
# shellcheck source=../support/camera.sh
source "$(dirname "$0")/../support/camera.sh"
# shellcheck source=../support/browser.sh
source "$(dirname "$0")/../support/browser.sh"

RATE=16
LADDER=${NVT_SOAK_LADDER:-128p,copy,112p}
PATIENCE=$(rounds 120 600)

# A small file system that only the job has mounted, at disk; the test reaches it through the link room.
make_disk() {
    mkdir disk kept
    unshare -rm true 2>/dev/null || skip "no file system can be mounted here"
    unshare -rm sh -c 'mount -t tmpfs -o size=200m none disk && cd disk && : >../mounted && exec sleep infinity' &
    disk=$!
    wait_until 30 test -e mounted
    ln -s "/proc/$disk/cwd" room
}

# Each run loses its GPU two seconds in.
start_job() {
    nsenter -t "$disk" -U -m --preserve-credentials env -C "$PWD" \
        simulate --cards rtx4090,l40 --fault nvEncEncodePicture:50:lost \
        nvtranscode -i "rtsp://127.0.0.1:$camera_port/" --preset live --ladder "$LADDER" --bitrate 300k --name channel \
        --wait-for-input --reconnect none --when-input-lost hold --append --segment 1 --window 12 \
        --new-file-every "$(rounds 4 20)" -o "rtmp://127.0.0.1:$rtmp_port/out/a" -o web/live.m3u8 -o 'disk/{time}.mp4' \
        --json --verbose >stdout 2>>stderr &
    job=$!
}

start_player() {
    local port
    port=$(free_port)
    mkdir http
    ln -s ../web ../node_modules "$NVT_SOURCE/tests/support/live_player.html" http
    cd http
    serve_files "$port" 'add_header Cache-Control no-cache; etag off; if_modified_since off;'
    cd ..
    open_browser "http://127.0.0.1:$port/live_player.html"
}

# Each second: the job's memory and descriptors, and where the playlist has got to.
take_samples() {
    while sleep 1; do
        awk '/^RssAnon/ { print $2 }' "/proc/$job/status" >>memory
        find "/proc/$job/fd" -mindepth 1 2>/dev/null | wc -l >>descriptors
        note_sequence
    done
}

note_sequence() {
    sed -n 's/^#EXT-X-MEDIA-SEQUENCE://p' web/live-hls/stream0.m3u8 >>sequences
}

latest() {
    tail -n 1 sent
}

# is_playing NUMBER: the player has come to that picture.
is_playing() {
    expect_no_match 'GET /fatal' http/access.log
    kill -0 "$job" || fail "the job has ended: $(tail stderr)"
    tail -n 30 http/access.log | awk -F '[=&]' -v number="$1" -v latest="$(latest)" '
        /GET \/playing/ && $2 >= number && $2 <= latest { found = 1 } END { exit !found }' || ! sleep 0.3
}

# has_picture FILE NUMBER
has_picture() {
    { tools_viewer "$1" 2>/dev/null || true; } |
        awk -v number="$2" '$1 == "picture" && $3 >= number { found = 1 } END { exit !found }' || ! sleep 0.2
}

is_recording() {
    local file
    for file in $(find room/ -name '*.mp4' | sort | tail -n 2); do
        if has_picture "$file" "$1"; then return; fi
    done
    return 1
}

has_sent() {
    (($(wc -l <sent) >= $1))
}

# let_pass SECONDS: of the camera's pictures.
let_pass() {
    wait_until $(($1 + PATIENCE)) has_sent $(($(wc -l <sent) + $1 * RATE))
}

await_all_outputs() {
    local number
    number=$(latest)
    wait_until "$PATIENCE" has_picture recorded/a.flv "$number"
    wait_until "$PATIENCE" is_recording "$number"
    wait_until "$PATIENCE" is_playing "$number"
}

has_said() {
    (($(grep -c -- "$1" stderr || true) > $2))
}

# causes PATTERN COMMAND...: until the job has said so once more.
causes() {
    local before
    before=$(grep -c -- "$1" stderr || true)
    "${@:2}"
    wait_until "$PATIENCE" has_said "$1" "$before"
}

drop_camera() {
    stop_camera
    sleep "$(rounds 0 $((round % 3 * 6)))"
    causes 'is back after' start_camera "$camera_port" rate=$RATE "$@"
}

restart_rtmp_server() {
    nginx_pid=$rtmp_server
    stop_nginx
    mv recorded/a.flv "pushed-$round.flv"
    sleep "$(rounds 0 $((round % 2 * 12)))"
    serve_rtmp "$rtmp_port"
    rtmp_server=$nginx_pid
}

fill_disk() {
    cat /dev/zero >room/ballast 2>/dev/null || true
}

# Sets from to the first picture that may not have been written yet. A fragment can end before the two B-frames that
# come ahead of its last picture.
await_recording() {
    from=$(($(latest) + 1))
    wait_until "$PATIENCE" is_recording $((from + 2))
}

# The pictures that need not be recorded are listed in the file excused, as ranges.
run_out_of_disk() {
    await_recording
    causes 'No space left.*trying it again' fill_disk
    let_pass "$(rounds 0 $((round % 3 * 10)))"
    causes 'No space left.*trying it again' true
    rm room/ballast
    echo "$from $(latest)" >>excused
}

kill_job() {
    await_recording
    note_sequence
    kill_and_wait "$job"
    let_camera_notice
    echo "$from $(latest)" >>excused
}

# It then waits for its next client.
let_camera_notice() {
    local before=
    until [[ $before == "$(latest)" ]]; do
        before=$(latest)
        sleep 0.3
    done
}

# All but the newest two, which may still be written.
keep_recordings() {
    find room/ -name '*.mp4' | sort | head -n "-$1" | xargs -r mv -t kept
}

expect_segments_decode() {
    local rung
    for rung in 0 1 2; do
        grep -v '^#' web/live-hls/stream$rung.m3u8 | tail -n 8 | sed 's|^|web/live-hls/|' | xargs cat >rung.ts
        watch rung.ts
        expect_lines $RATE seen
    done
}

expect_all_recorded() {
    local file
    for file in kept/*; do
        if [[ $file == *.partial* ]]; then
            tools_viewer "$file" >seen 2>/dev/null || true # it may end inside a picture
        else
            watch "$file"
            expect_steady $RATE
        fi
        expect_in_sync $RATE 0
        cat seen >>all_seen
    done
    (($(grep -c beep all_seen) > $(wc -l <sent) / RATE / 2)) || fail "the recordings lack their sound"
    awk 'FILENAME == "excused" { for (i = $1; i <= $2; i++) had[i] } FILENAME == "all_seen" && $1 == "picture" { had[$3] }
        FILENAME == "sent" && !($1 in had) && missing++ < 200 { printf "%d ", $1 }
        END { exit missing > 0 }' excused all_seen sent >&2 || fail "are not in any recording"
    awk '$1 == "end" { exit ($2 - $3) ^ 2 > 0.04 ^ 2 }' seen || fail "picture and sound do not end together: $(tail -n 1 seen)"
}

test_a_channel_stays_on_the_air() {
    slow_case "it starts a browser"
    needs jq chromium npm unshare nsenter
    npm install --silent --no-audit --no-fund --ignore-scripts --prefix . hls.js@1.5.20 || skip "hls.js cannot be fetched"
    local camera_port rtmp_port rtmp_server disk job sampler round=0 end file from
    camera_port=$(free_port) rtmp_port=$(free_port) end=$((SECONDS + 60 * $(rounds 0 "${NVT_SOAK_MINUTES:-30}")))
    make_disk
    serve_rtmp "$rtmp_port"
    rtmp_server=$nginx_pid
    : >stderr
    causes 'waiting for the input' start_job
    start_camera "$camera_port" rate=$RATE size=288x192 hz=48000
    wait_until "$PATIENCE" test -e web/live.m3u8
    start_player
    wait_until "$PATIENCE" is_playing 1
    wait_until "$PATIENCE" has_said 'going on with a new NVENC session' 0

    kill_job
    causes 'going on with a new NVENC session' start_job
    take_samples &
    sampler=$!
    while ((round++ == 0 || SECONDS < end)); do
        if ((round % 2)); then
            drop_camera size=384x256 audio=pcm_mulaw hz=8000
        else
            drop_camera size=288x192 hz=48000
        fi
        restart_rtmp_server
        run_out_of_disk
        await_all_outputs
        expect_segments_decode
        let_pass "$(rounds 0 20)"
        keep_recordings 2
    done
    kill "$sampler"
    await_recording
    kill -INT "$job"
    expect_exit 1 "$job"
    let_camera_notice
    echo "$from $(latest)" >>excused

    expect_equal "$(jq -r '[.outputs[].status] | join(" ")' stdout)" "output ok output"
    expect_no_match 'GET /fatal' http/access.log
    expect_match 'playing.*height=(192|256)' http/access.log
    expect_match 'playing.*height=128' http/access.log
    sort -nc sequences
    keep_recordings 0
    expect_all_recorded
    for file in pushed-*.flv recorded/a.flv; do
        tools_viewer "$file" >seen 2>/dev/null || true
        expect_in_sync $RATE 0
    done
    if ((round > 8)); then
        expect_flat memory 2048
        expect_flat descriptors 0
    fi
    echo "$((round - 1)) rounds, $(wc -l <sent) pictures"
}

run_tests "$@"
