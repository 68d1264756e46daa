#!/usr/bin/env bash
# Inputs that change: in their shape, or on disk while the job runs.
# shellcheck source=../support/chunks.sh
source "$(dirname "$0")/../support/chunks.sh"

# grey FILE FRAME CROP: the mean level of that part of a frame.
grey() {
    ff -i "$1" -vf "select=eq(n\\,$2),crop=$3,scale=1:1:flags=area" -frames:v 1 -pix_fmt gray -f rawvideo - | od -An -tu1 | xargs
}

# white SIZE SHAPE: a second of raw H.264.
white() {
    ff -f lavfi -i "color=white:d=1:r=5:s=$1,setdar=$2" "${x264[@]}" -bf 0 -f h264 -
}

keeps_each_shape() {
    job 0 in.mkv out.mp4 "$@"
    said 'changes its shape at 1.0 s; keeping that, with black bars'
    expect_equal "$(grey out.mp4 2 192:144:0:0)" 255 "the first picture"
    expect_equal "$(grey out.mp4 7 192:16:0:0),$(grey out.mp4 7 192:104:0:20),$(grey out.mp4 7 192:16:0:128)" 0,255,0 "16:9"
    expect_equal "$(grey out.mp4 12 22:144:0:0),$(grey out.mp4 12 140:144:26:0),$(grey out.mp4 12 22:144:170:0)" 0,255,0 "1:1"
    expect_equal "$(grey out.mp4 17 192:144:0:0)" 255 "4:3 at another size"
}

test_a_new_shape_gets_bars() {
    { white 192x144 4/3 && white 192x144 16/9 && white 160x160 1 && white 256x192 4/3; } >in.h264
    ff -r 5 -i in.h264 -c copy in.mkv
    keeps_each_shape --parallel 1
    local sim=(--cards l40)
    keeps_each_shape --backend nvenc --parallel 4 --codec hevc --bit-depth 10
}

holds_a_session() {
    [[ $(simulate --machine machine --counts | awk '$1 == "machine.sessions" { print $2 }') == 1 ]]
}

# while_queued STATUS COMMAND [OPTION...]: runs the command while a job on in.ts waits for its session.
while_queued() {
    local on=(simulate --machine machine --session-limit 1) holder queued status=0
    export NVT_SESSION_LIMIT=1
    mkdir -p machine
    "${on[@]}" --time-scale 200 nvtranscode -i demo: -o holder.ts -y --backend nvenc --size 192x144 --parallel 1 --quiet &
    holder=$!
    wait_until 60 holds_a_session
    rm -f stderr out.mp4
    "${on[@]}" nvtranscode -i in.ts -o out.mp4 --backend nvenc "${@:3}" 2>stderr &
    queued=$!
    wait_until 60 grep -qs waiting stderr
    $2
    kill "$holder"
    wait "$holder" || true
    wait "$queued" || status=$?
    expect_equal "$status" "$1" "after '$2', with '$(cat stderr)', the exit status"
    (($1 == 0)) || [[ ! -e out.mp4 ]] || fail "an output was left"
}

replace() {
    cp other.ts new.ts
    mv new.ts in.ts
}

append() {
    cat other.ts >>in.ts
}

test_an_input_that_changes_while_the_job_is_queued() {
    clip in.ts 2 -g 10
    clip other.ts 2 -g 10 -vf vflip
    while_queued 1 replace --parallel 2
    said 'in.ts was replaced while the job ran'
    while_queued 1 replace --parallel 1
    said 'in.ts was replaced while the job ran'
    while_queued 1 append
    said 'in.ts changed while it was read'
    while_queued 0 append --duration 0.5 --audio none
}

test_an_input_that_is_still_being_written() {
    clip part.ts 0.2
    { while cat part.ts; do sleep 0.7; done >in.ts; } &
    wait_until 10 test -s in.ts
    job 1 in.ts out.mp4
    said 'changed while it was read'
    exec {held}>>part.ts # as a caller's temporary file is
    job 0 part.ts out.mp4
    exec {held}>&-
}

run_tests "$@"
