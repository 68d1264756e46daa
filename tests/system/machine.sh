#!/usr/bin/env bash
# The commands that show the machine, and jobs that meet a full one.
# shellcheck source=tests/support/test.sh
source "$(dirname "$0")/../support/test.sh"

RAW=(--input-size 192x128 --input-format nv12 --backend nvenc --preset p1)

# expect_json FILTER FILE
expect_json() {
    jq -e "$1" "$2" >/dev/null || fail "not true: $1"$'\n'"$(cat "$2")"
}

status_is() {
    simulate nvtranscode status --json | jq -e "$1" >/dev/null
}

make_clip() {
    ffmpeg -v error -f lavfi -i testsrc2=192x128:d=0.4 -pix_fmt yuv420p in.y4m
}

# expect_like_clip FILE
expect_like_clip() {
    ffmpeg -v error -i "$1" -i in.y4m -lavfi psnr=stats_file=psnr:shortest=1 -f null -
    expect_equal "$(awk -F 'psnr_avg:' '$2 + 0 > 28' psnr | wc -l)" 10 "the count of good frames in $1"
}

# Holds a session until descriptor 3 is closed.
start_holder() {
    mkfifo feed
    "$@" <feed &
    holder=$!
    exec 3>feed
    head -c $((192 * 128 * 90)) /dev/zero >&3
    wait_until 60 status_is '.slots_used == 1'
}

test_devices_tells_what_each_gpu_can_do_or_why_not() {
    needs jq
    export NVSIM_CARDS=rtx4090,h200,p4
    expect_status 0 simulate nvtranscode devices
    expect_match '0 of 8 slots' stdout
    expect_match '2 NVENC engines, under the session limit' stdout
    expect_match 'NVENC cannot encode: .*H200' stdout
    expect_status 0 simulate nvtranscode devices --json
    expect_json '.status == "ok" and .driver_version == "580.178.04" and [.devices[].engines] == [2, 0, 2]' stdout
    expect_json '[.devices[].status] == ["ok", "no-encoder", "ok"] and [.devices[].limited] == [true, false, false]' stdout
    expect_json '.devices[0].codecs.hevc.bframes == 5 and .devices[2].codecs.hevc.bframes == 0' stdout
}

test_a_machine_that_cannot_encode_says_why() {
    needs jq
    local setting
    for setting in CARDS=none:no-driver ABSENT=encode,cuvid:missing-library DRIVER=460.67:old-driver CARDS=a100:no-encoder; do
        expect_status 0 simulate --set "NVSIM_${setting%:*}" nvtranscode devices --json
        expect_json ".status == \"${setting#*:}\" and (.problem | length > 20)" stdout
    done
    expect_status 0 simulate --cards none nvtranscode status
    expect_match '^No GPU can encode: ' stdout
}

test_wrong_usage() {
    expect_status 2 nvtranscode devices --watch
    expect_match "unknown option '--watch'" stderr
    expect_status 2 nvtranscode status --json --prometheus
    expect_status 0 nvtranscode status --help
    expect_match '--prometheus' stdout
}

test_watch_goes_on_until_its_reader_leaves() {
    needs jq
    { simulate nvtranscode status --json --watch || true; } | head -2 >lines
    expect_equal "$(jq -r .session_limit lines | xargs)" '8 8'
}

test_a_full_machine_is_shown_and_waited_for() {
    needs jq ffmpeg
    export NVSIM_MACHINE=$PWD/machine NVSIM_DRIVER=580.178.04 NVSIM_SESSION_LIMIT=1 NVT_SESSION_LIMIT=1
    mkdir machine
    make_clip
    start_holder simulate nvtranscode -i - -o held.mp4 "${RAW[@]}" --quiet
    wait_until 60 status_is '.sessions | length == 1'
    expect_status 75 simulate nvtranscode -i in.y4m -o refused.mp4 --when-full fail
    expect_match "session limit of 1 .*pid $holder" stderr
    simulate nvtranscode -i in.y4m -o out.mp4 --codec hevc 2>waiting 3>&- &
    local waiter=$!
    wait_until 60 status_is '.queue | length == 1'

    expect_status 0 simulate nvtranscode status
    expect_match '1 of 1 slots in use' stdout
    expect_match '\[[#.]{20}\] +[0-9]+% of 2 engines, 1 session' stdout
    expect_match "$holder +nvtranscode +nvenc +h264 +192x128@30 " stdout
    expect_match "$waiter +nvtranscode +nvenc +hevc +192x128@25 .*wants 1 session" stdout
    expect_status 0 simulate nvtranscode status --json
    expect_json ".sessions[0].pid == $holder and .sessions[0].gpu_uuid == .devices[0].uuid and .queue[0].pid == $waiter" stdout
    expect_status 0 simulate nvtranscode status --prometheus
    expect_match '^nvtranscode_queue_length 1$' stdout
    expect_match '^nvtranscode_gpu_sessions\{gpu="0",uuid="GPU-[-0-9a-f]+",name="NVIDIA GeForce RTX 4090"\} 1$' stdout
    expect_equal "$(sed -E '/^(# (HELP|TYPE) \w+ .+|\w+(\{.*\})? [0-9.e+-]+)$/d' stdout)" '' 'what is no metric'
    expect_status 0 simulate nvtranscode devices
    expect_match 'h264 +145x49 to 4096x4096' stdout

    exec 3>&-
    wait "$holder"
    wait "$waiter"
    expect_equal "$(grep -c 'waiting for a session' waiting)" 1 'the count of notices'
    expect_like_clip out.mp4
    simulate --counts >counts
    expect_match '^machine.refusals 0$' counts
}

# wait_for_ffmpeg CODE: the driver refuses with that code.
wait_for_ffmpeg() {
    needs jq ffmpeg
    export NVSIM_MACHINE=$PWD/machine NVSIM_SESSION_LIMIT=1 NVSIM_REFUSAL_CODE=$1
    mkdir machine
    make_clip
    start_holder simulate --level driver ffmpeg -v error -probesize 32 -f rawvideo -s 192x128 -i - -c:v h264_nvenc -f null -
    expect_status 75 simulate nvtranscode -i in.y4m -o refused.mp4 --when-full fail
    expect_match 'session limit.*1 by other programs' stderr
    simulate nvtranscode -i in.y4m -o out.mp4 --json >summary 2>waiting 3>&- &
    local waiter=$!
    wait_until 60 grep -qs 'waiting for a session' waiting
    exec 3>&-
    wait "$waiter"
    expect_json '.backend == "nvenc"' summary
    expect_like_clip out.mp4
}

test_ffmpeg_holds_the_slot_and_the_code_is_10() {
    wait_for_ffmpeg 10
}

test_ffmpeg_holds_the_slot_and_the_code_is_21() {
    wait_for_ffmpeg 21
}

test_a_crowd_of_jobs_all_finish() {
    needs ffmpeg
    export NVSIM_MACHINE=$PWD/machine NVSIM_SESSION_LIMIT=3 NVT_SESSION_LIMIT=3
    mkdir machine
    make_clip
    local job pids=()
    for job in $(seq "$(rounds 6 40)"); do
        simulate nvtranscode -i in.y4m -o "$job.h264" --backend nvenc --preset p1 --quiet &
        pids+=($!)
    done
    for job in "${!pids[@]}"; do
        wait "${pids[job]}"
        cmp "$((job + 1)).h264" 1.h264
    done
    expect_like_clip 1.h264
    simulate --counts >counts
    expect_match '^machine.refusals 0$' counts
}

run_tests "$@"
