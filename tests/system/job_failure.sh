#!/usr/bin/env bash
# Jobs whose GPU hangs or fails outside the encoder's own frames, and what a failover must keep. fault_sweep.sh tries
# faults at random.
# shellcheck source=../support/jobs.sh
source "$(dirname "$0")/../support/jobs.sh"

two=rtx4090,rtx4090

input() {
    ff -f lavfi -i "$(picture 3)" "${x264[@]}" -g 25 in.mp4
}

# with CARDS FAULT: for the jobs that follow. At the driver level, since FFmpeg leaks when a call fails.
with() {
    rm -rf "$NVT_STATE_DIR"
    sim=(--level driver --cards "$1" --fault "$2")
}

test_a_hang_in_a_filter() {
    input
    ff -i in.mp4 -vf crop=160:96 reference.y4m
    with $two 'cuEventSynchronize@0:20+:hang'
    job 0 in.mp4 out.mp4 --decoder software --parallel 1 --hang-timeout 1 --crop 160x96
    same reference.y4m out.mp4
    said 'has not answered'
    reported gpu 1
}

test_a_hang_while_a_further_session_opens() {
    input
    with $two nvEncInitializeEncoder:2:hang
    faithful in.mp4 out.mp4 --parallel 3 --hang-timeout 1 --backend nvenc
    expect_equal "$(count faults)" 1
}

test_a_hang_in_nvdec() {
    input
    with $two cuvidDecodePicture:40:hang
    faithful in.mp4 out.mp4 --parallel 1 --hang-timeout 1
    said 'decoding on the CPU from here: .*has not answered'
    with $two cuvidDecodePicture:40:hang
    faithful in.mp4 out.mp4 --parallel 1 --hang-timeout 1 --decoder nvdec
    reported decoder nvdec
}

hangs() {
    grep -qs nvsim-hung "/proc/$1"/task/*/comm
}

test_nvdec_names_gpu_0_when_that_keeps_it_from_another() {
    input
    with $two 'any@0:400+:hang'
    job 1 in.mp4 out.mp4 --parallel 1 --hang-timeout 1 --decoder nvdec
    said 'error: decoder=nvdec: GPU 0 hangs.*CUDA_VISIBLE_DEVICES'
    expect_no_match 'GPU 0 hangs.*(going on|starting over)' stderr
}

# stopped FAULT INPUT OUTPUT [OPTION...]: with no hang-timeout, so that only the signal can end it.
stopped() {
    local status=0 pid
    simulate --level driver --fault "$1" nvtranscode -i "$2" -o "$3" --hang-timeout none "${@:4}" < <(cat in.ts || true) &
    pid=$!
    wait_until 120 hangs $pid
    kill -TERM $pid
    timeout 20 tail -s 0.05 --pid $pid -f /dev/null || { kill -KILL $pid && fail "with $1 it outlived the signal"; }
    wait $pid || status=$?
    expect_equal $status 143 "the exit status with $1"
}

test_the_first_signal_ends_a_job_that_hangs() {
    local pids=() pid
    input
    ff -i in.mp4 -c copy in.ts
    stopped cuEventSynchronize:20+:hang in.mp4 filter.mp4 --crop 160x96 --parallel 1 &
    pids+=($!)
    stopped nvEncInitializeEncoder:1+:hang in.mp4 open.mp4 &
    pids+=($!)
    stopped cuvidDecodePicture:20:hang in.mp4 nvdec.mp4 --parallel 2 &
    pids+=($!)
    stopped cuInit:1:hang in.mp4 init.mp4 &
    pids+=($!)
    stopped nvEncLockBitstream:40:hang - live.mp4 --realtime on
    for pid in "${pids[@]}"; do wait "$pid"; done
    same live.mp4
    has 'frames=3[0-9]'
}

test_a_live_job_fails_over_once_and_loses_nothing() {
    local round
    input
    ff -i in.mp4 -c copy in.ts
    for ((round = $(rounds 3 24); round > 0; round--)); do
        with $two 'nvEncLockBitstream@0:30:lost'
        job 0 - out.ts --realtime on < <(cat in.ts)
        same --video-only in.ts out.ts
        expect_equal "$(grep -c 'new NVENC session' stderr)" 1 "the number of failovers"
    done
}

test_a_decoders_failure_leaves_the_encoder_alone() {
    input
    with rtx4090 cuvidDecodePicture:9999
    job 0 in.mp4 out.mp4 --decoder nvdec --parallel 1
    local sessions
    sessions=$(count calls.nvEncInitializeEncoder)
    with rtx4090 cuvidDecodePicture:30+
    job 1 in.mp4 out.mp4 --decoder nvdec --parallel 1
    said 'error: decoder=nvdec: NVDEC of .* failed'
    expect_equal "$(count calls.nvEncInitializeEncoder)" "$sessions" "the number of sessions"
}

test_nvdec_moves_to_a_gpu_that_takes_the_stream() {
    input
    with $two cuvidGetDecoderCaps:1:lost
    faithful in.mp4 out.mp4 --decoder nvdec --backend software --parallel 1
    reported decoder nvdec
}

test_a_work_folder_resumes_after_a_sticky_error() {
    input
    with rtx4090 nvEncLockBitstream:60:sticky
    job 1 in.mp4 out.mp4 --work-dir work --parallel 1
    said 'run this again'
    expect_no_match empty stderr
    with rtx4090 nvEncLockBitstream:9999
    faithful in.mp4 out.mp4 --work-dir work --parallel 1
}

# The other job has waited for the only slot since before the failure.
test_a_failover_keeps_its_slot() {
    local first other
    input
    ff -i in.mp4 -c copy in.ts
    local machine=(simulate --level driver --machine "$PWD/machine" --cards "$two" --session-limit 1)
    local options=(--backend nvenc --decoder software --parallel 1 --quality 18 --lookahead 0)
    export NVT_SESSION_LIMIT=1
    mkdir machine
    mkfifo feed
    "${machine[@]}" --fault nvEncLockBitstream:65 nvtranscode -i - -o first.ts "${options[@]}" --when-full fail \
        <feed 2>first.log &
    first=$!
    exec 3>feed
    head -c $(($(stat -c %s in.ts) * 2 / 3)) in.ts >&3
    wait_until 60 has_session
    "${machine[@]}" nvtranscode -i in.mp4 -o other.mp4 "${options[@]}" --when-full wait 2>other.log 3>&- &
    other=$!
    wait_until 60 grep -q waiting other.log
    tail -c +$(($(stat -c %s in.ts) * 2 / 3 + 1)) in.ts >&3
    exec 3>&-
    wait $first || fail "$(cat first.log)"
    wait $other
    expect_match 'new NVENC session' first.log
    same --video-only in.ts first.ts
}

# The first session only asks what the GPU can do.
has_session() {
    simulate --machine "$PWD/machine" --cards $two --counts >counts
    (($(count machine.sessions) == 1 && $(count machine.opened) >= 2))
}

test_a_ladder_does_not_wait_for_the_slot_of_a_hung_session() {
    input
    with $two nvEncLockBitstream:30:hang
    sim+=(--session-limit 2)
    NVT_SESSION_LIMIT=2 job 0 in.mp4 'out-{rung}.ts' --ladder 144p,120p --parallel 1 --hang-timeout 1 --segment 0.8
    same --video-only in.mp4 out-144p.ts
    grep '^keys=' facts | grep -oE '( [0-9.]+){3}$' >last_keys
    same --video-only --min-psnr 26 in.mp4 out-120p.ts
    has "keys=.*$(cat last_keys)"
}

run_tests "$@"
