#!/usr/bin/env bash
# The option when-input-lost: what viewers get while a live input is away, and how it comes back.
# shellcheck source=../support/test.sh
source "$(dirname "$0")/../support/test.sh"
# shellcheck source=../support/streams.sh
source "$(dirname "$0")/../support/streams.sh"
# shellcheck source=../support/camera.sh
source "$(dirname "$0")/../support/camera.sh"

RATE=16

# start_job OPTION...: writes out.ts. Sets job.
start_job() {
    nvtranscode "${QUICK[@]}" --preset live --gop 1s --reconnect none --verbose -o out.ts "$@" 2>stderr &
    job=$!
}

# await PATTERN: until the scenes of what is being recorded match it.
await() {
    wait_until 90 shows "$1"
}

shows() {
    sleep 0.5
    [[ -s out.partial.ts ]] || return 1
    tools_viewer out.partial.ts >seen 2>/dev/null || true # it may end inside a picture
    [[ $(scenes) =~ $1 ]]
}

expect_scenes() {
    [[ $(scenes) =~ $1 ]] || fail "the scenes are: $(scenes)"
}

stop_job() {
    kill -INT "$job"
    expect_exit 130 "$job"
    expect_no_match 'was lost' stderr
    watch out.ts
    expect_steady $RATE
    expect_in_sync $RATE 2
}

test_a_camera_is_held_and_comes_back_with_another_size_and_sound() {
    local port
    port=$(free_port)
    start_camera "$port" rate=$RATE
    start_job -i "rtsp://127.0.0.1:$port/" --when-input-lost hold
    await 'camera\+$'
    stop_camera
    await 'held$'
    start_camera "$port" rate=$RATE size=144x96 audio=pcm_mulaw hz=8000
    await 'held camera\+$'
    stop_job
    expect_scenes '^camera\+ held camera\+'
    expect_match 'changes to 144x96' stderr
}

# Over RTSP the first picture of each connection comes with no time, and the next one is not the next to be shown.
test_a_camera_that_comes_back_with_b_frames_keeps_its_pace() {
    local port file
    port=$(free_port)
    start_camera "$port" rate=32
    nvtranscode "${QUICK[@]}" --preset live -i "rtsp://127.0.0.1:$port/" --ladder 48p,copy -o out.ts -o a.m3u8 2>stderr &
    job=$!
    await '^camera\+$'
    stop_camera
    wait_until 60 grep -q 'lost rtsp' stderr
    start_camera "$port" rate=32 bframes=2
    await 'jump\+? camera\+$'
    kill -INT "$job"
    expect_exit 130 "$job"
    cat a-hls/stream1-*.ts >copy.ts
    for file in out.ts copy.ts; do
        watch $file
        awk '$1 == "picture" && $3 == number + 1 && (($2 - last) * 32 - 1) ^ 2 > 0.01 { print; bad = 1 }
            $1 == "picture" { last = $2; number = $3 } END { exit bad }' seen >&2 || fail "these pictures of $file are not on time"
    done
    expect_equal "$(grep -o 'FRAME-RATE=[0-9]*' a.m3u8 | xargs)" "FRAME-RATE=32 FRAME-RATE=32"
}

test_silence_goes_on_for_a_camera_that_has_lost_its_sound() {
    slow_case "it waits for a camera three times"
    local port
    port=$(free_port)
    start_camera "$port" rate=$RATE
    start_job -i "rtsp://127.0.0.1:$port/" --when-input-lost black
    await 'camera\+$'
    stop_camera
    await 'black$'
    start_camera "$port" rate=$RATE audio=none
    await 'black camera$'
    wait_until 60 sound_follows_the_camera
    stop_camera
    await 'camera black$'
    start_camera "$port" rate=$RATE hz=48000
    await 'black camera\+$'
    stop_job
}

sound_follows_the_camera() {
    shows 'black camera$'
    awk '$1 == "picture" && $3 == 0 { black = $2 } $1 == "end" { exit !($3 > black + 1) }' seen
}

# stall WHAT KEY=VALUE...: a camera on a pipe stops for a while, and then sends all that it owes.
stall() {
    local stopped
    rm -f feed out.ts
    mkfifo feed
    tools_camera rate=$RATE "${@:2}" >feed &
    camera=$!
    start_job -i feed --realtime on --when-input-lost "$1"
    await 'camera\+$'
    stopped=$SECONDS
    kill -STOP $camera
    await '(held|black|red)$'
    kill -CONT $camera
    wait_until 60 grep -q 'is back after' stderr
    stopped=$((SECONDS - stopped))
    await ' camera\+$'
    stop_job
    awk -v most=$((stopped + 2)) '/is back after/ { exit !($(NF - 1) <= most) }' stderr || fail "it filled faster than the clock"
}

test_a_picture_stands_in_for_a_stream_that_stalls() {
    needs ffmpeg
    ff -f lavfi -i color=red:s=20x40 -frames:v 1 red.png
    stall red.png format=flv bframes=2
    expect_scenes '^camera\+ (jump\+? )?red camera\+' # the B-frames before the last picture may not have come
    ff -i out.ts -vf 'select=lt(scene\,2),crop=8:8:0:28,signalstats,metadata=print:key=lavfi.signalstats.VMAX:file=edge' -f null -
    expect_no_match 'VMAX=(1[4-9]|2)[0-9]+$' edge
}

# As from an RTMP server, which keeps its connection when another publisher takes over.
test_new_sound_is_followed_within_one_connection() {
    needs ffmpeg
    local hz
    for hz in 44100 32000; do
        tools_camera rate=$RATE count=$((6 * RATE)) hz=$hz | ff -i - -c copy $hz.flv
    done
    mkfifo feed
    start_job -i feed --realtime on --when-input-lost black
    exec 3>feed
    cat 44100.flv >&3
    wait_until 90 grep -q 'filling in' stderr
    tail -c +14 32000.flv >&3
    exec 3>&-
    expect_exit 0 "$job"
    watch out.ts
    expect_scenes '^camera\+ black camera\+'
    expect_in_sync $RATE 10
}

test_other_codecs_are_filled_too() {
    slow_case "it waits for a camera for each codec"
    local codec
    for codec in libx265 mpeg2video $(rounds '' 'mpeg4 mjpeg libvpx-vp9'); do
        stall hold "format=$([[ $codec == libx265 ]] && echo mpegts || echo nut)" "video=$codec"
        expect_scenes '^camera\+ held camera\+'
    done
}

test_what_cannot_be_done_is_refused_at_once() {
    make_y4m in.y4m 3
    expect_status 1 nvt -i "rtsp://127.0.0.1:$(free_port)/" -o out.ts --wait-for-input --when-input-lost blank
    expect_match 'takes skip, hold, black or a picture.*blank' stderr
    expect_status 2 nvt -i in.y4m -o out.ts --when-input-lost hold --audio copy
    expect_status 0 nvt -i in.y4m -o out.ts --when-input-lost hold
    expect_status 0 nvt -i <(cat in.y4m) -o piped.ts --realtime on --when-input-lost hold --json
    expect_match '"frames": ?3\b' stdout
}

run_tests "$@"
