#!/usr/bin/env bash
# A live job that fell to software goes back to a GPU.
# shellcheck source=../support/chunks.sh
source "$(dirname "$0")/../support/chunks.sh"

# start_live OUTPUT OPTION...: reads in.ts through descriptor 7, as send gives it. Sets live.
start_live() {
    ff -f lavfi -i "$(picture 8)" "${x264[@]}" -g 10 in.ts
    mkfifo feed
    sent=0
    simulate nvtranscode -i - --realtime on --json --verbose --quality 18 --effort 2 -o "$@" <feed >stdout 2>stderr &
    live=$!
    exec 7>feed
}

# send PERCENT: up to that part of the input.
send() {
    local end=$(($(stat -c %s in.ts) * $1 / 100))
    dd if=in.ts iflag=skip_bytes,count_bytes skip="$sent" count=$((end - sent)) status=none >&7
    sent=$end
}

finish() {
    send 100
    exec 7>&-
    wait "$live" || fail "$(cat stderr)"
}

# fill_machine SESSIONS: until the process $holder is killed.
fill_machine() {
    export NVSIM_MACHINE=$PWD/machine NVT_SESSION_LIMIT=$1
    mkdir machine
    simulate nvtranscode run --sessions "$1" sh -c ': >full; exec sleep 300' &
    holder=$!
    wait_until 60 test -e full
}

# come_back SESSIONS OUTPUT OPTION...
come_back() {
    fill_machine "$1"
    start_live "${@:2}" --when-full software
    send 70
    wait_until 60 grep -q 'encoding in software' stderr
    kill "$holder"
    wait_until 60 grep -q 'takes over' stderr
    finish
    said 'leaving software for GPU 0'
    reported backend nvenc
}

key_frames() {
    packets "$1" | sort -n | awk -F, '$4 ~ /K/ { print NR - 1 }' | xargs
}

test_it_returns_at_a_key_frame_when_a_session_is_free() {
    come_back 1 out.ts --gop 12 --size 160x144
    same in.ts out.ts
    has frames=200
    expect_alike "$(key_frames out.ts)" "$(seq 0 12 199 | xargs)" "the key frames"
    expect_equal "$(ffprobe -v error -show_entries frame=sample_aspect_ratio -of csv=p=0 out.ts | cut -d, -f1 | sort -u | xargs)" 6:5
    packets out.ts | cut -d, -f2 | sort -cnu
}

test_a_ladder_returns_whole_at_a_segment() {
    come_back 2 '{rung}.ts' --ladder 144p,120p --segment 0.4
    local rung
    for rung in 144p 120p; do
        same in.ts $rung.ts
        expect_alike "$(key_frames $rung.ts)" "$(seq 0 10 199 | xargs)" "the key frames"
    done
}

# Software has drawn the large buffer down by then, and the first key frame on the GPU must not count on it.
test_the_cuda_encoder_goes_on_with_the_buffer_that_software_left() {
    NVSIM_CARDS=h200 NVSIM_FAULT=cuMemAlloc:1 start_live out.ts --gop 12 --size 96x64 --aud --threads 1 \
        --quality 5 --max-bitrate 30k --buffer-size 90k
    send 50
    wait_until 60 grep -q 'takes over' stderr
    finish
    reported backend cuda
    same out.ts
    has frames=200
    holds_peak out.ts 30 90
}

test_it_stays_where_players_could_not_follow() {
    fill_machine 1
    start_live out.mp4 --when-full software
    send 70
    wait_until 60 grep -q 'encoding in software' stderr
    kill "$holder"
    sleep 2.5
    finish
    reported backend software
}

test_it_loses_no_frame_if_the_new_gpu_fails_at_once() {
    fill_machine 1
    NVSIM_FAULT=nvEncLockBitstream:1:lost start_live out.ts --when-full software --gop 12
    send 70
    wait_until 60 grep -q 'encoding in software' stderr
    kill "$holder"
    wait_until 60 grep -q 'takes over' stderr
    finish
    said 'failed.*going on in software'
    same in.ts out.ts
    has frames=200
}

test_it_returns_to_a_gpu_that_failed_only_once_that_is_trusted_again() {
    slow_case "a GPU is avoided for two minutes"
    export NVSIM_MACHINE=$PWD/machine
    mkdir machine
    NVSIM_FAULT=nvEncLockBitstream:20 start_live out.ts --gop 12
    send 70
    wait_until 60 grep -q 'going on in software' stderr
    sleep 100
    expect_no_match 'takes over' stderr
    wait_until 60 grep -q 'takes over' stderr
    finish
    reported backend nvenc
    same in.ts out.ts
}

run_tests "$@"
