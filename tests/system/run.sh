#!/usr/bin/env bash
# nvtranscode run: other programs in the machine's queue.
# shellcheck disable=SC2016 # commands for sh -c
# shellcheck source=../support/test.sh
source "$(dirname "$0")/../support/test.sh"

FFMPEG=(ffmpeg -v error -nostdin -i in.y4m -c:v h264_nvenc)

# machine LIMIT [CARDS]: FFmpeg breaks rules that only the strict level has.
machine() {
    needs jq ffmpeg
    export NVSIM_MACHINE=$PWD/machine NVSIM_SESSION_LIMIT=$1 NVT_SESSION_LIMIT=$1 NVSIM_CARDS=${2:-rtx4090} NVSIM_LEVEL=driver
    mkdir machine
    ffmpeg -v error -f lavfi -i testsrc2=192x128:d=0.4 -pix_fmt yuv420p in.y4m
}

status() {
    simulate nvtranscode status --json | jq -c "$1"
}

status_is() {
    [[ $(status "$1") == true ]]
}

count() {
    simulate --counts | sed -n "s/^machine.$1 //p"
}

count_is() {
    [[ $(count "$1") == "$2" ]]
}

expect_clip() {
    tools_compare --video-only in.y4m "$1" >/dev/null
}

# hold NAME [OPTION...]: a command that opens no session, and lasts until it is killed. Sets $held.
hold() {
    simulate nvtranscode run -q "${@:2}" -- sh -c 'echo "${CUDA_VISIBLE_DEVICES:-}" >"$0"; exec sleep 300' "$1" &
    held=$!
}

# hold_session [PREFIX...]: an FFmpeg with one session, until descriptor 3 is closed. Sets $held.
hold_session() {
    mkfifo feed
    simulate "$@" ffmpeg -v error -probesize 32 -f rawvideo -s 192x128 -i - -c:v h264_nvenc -f null - <feed &
    held=$!
    exec 3>feed
    head -c $((192 * 128 * 90)) /dev/zero >&3
    wait_until 60 count_is sessions 1
}

test_the_command_keeps_its_streams_id_signals_and_exit_code() {
    machine 1
    expect_status 7 simulate nvtranscode run -- sh -c 'cat; echo "$1" >&2; exit 7' sh 'two  words' <<<in
    expect_equal "$(cat stdout stderr)" $'in\ntwo  words'
    expect_alike "$(simulate sh -c 'echo $$ >id; exec nvtranscode run sh -c "echo \$\$"')" "$(cat id)" "the process id"
    expect_alike "$(trap '' HUP && simulate nvtranscode run grep -E '^Sig(Blk|Ign)' /proc/self/status)" \
        "$(trap '' HUP && simulate grep -E '^Sig(Blk|Ign)' /proc/self/status)" "the signals' state"
    expect_status 1 simulate sh -c 'exec nvtranscode run test -e /proc/self/fd/0 <&-'
}

test_with_no_nvenc_the_command_just_runs() {
    local cards
    for cards in none h200; do
        expect_status 5 simulate --cards $cards nvtranscode run --sessions 20 -- sh -c 'echo "${NVT_CLAIM:-}"; exit 5'
        expect_equal "$(cat stdout stderr)" ''
    done
    expect_status 0 simulate --cards t4 nvtranscode run --codec av1 true
    expect_match 'outside the queue: codec=av1' stderr
}

test_a_chosen_gpu_that_cannot_encode_is_not_left_for_another() {
    expect_status 2 simulate --cards rtx4090,h200 nvtranscode run --gpu 1 touch ran
    expect_match 'H200.*NVENC' stderr
    expect_status 2 simulate --cards rtx4090,t4 nvtranscode run --gpu 1 --codec av1 touch ran
    [[ ! -e ran ]] || fail "the command ran"
}

test_wrong_usage() {
    machine 2
    local words
    for words in '' -- '--sessions x true' '--sessions 0 true' '--when-full software true' '--gpu 4 true' '-i true' --gpu; do
        # shellcheck disable=SC2086 # several words
        expect_status 2 simulate nvtranscode run $words
    done
    expect_status 75 simulate nvtranscode run --sessions 3 true
    expect_match 'can never fit' stderr
    expect_status 126 simulate nvtranscode run ./in.y4m
    hold first --sessions 2
    wait_until 60 test -e first
    expect_status 127 simulate nvtranscode run no-such-program
    expect_status 75 simulate nvtranscode run --when-full fail touch ran
    expect_match "2 by sh \(pid $held\)" stderr
    expect_status 75 simulate nvtranscode run --wait-timeout=0.1 touch ran
    [[ ! -e ran ]] || fail "the command ran without a session"
}

# change_while_queued STATUS CHANGE [OPTION...]: runs that shell command while a job on in.ts waits for its session.
change_while_queued() {
    local job status=0
    rm -f first out.mp4
    cp whole.ts in.ts
    hold first
    wait_until 60 test -e first
    simulate nvtranscode -i in.ts -o out.mp4 --backend nvenc --when-full wait "${@:3}" 2>stderr &
    job=$!
    wait_until 60 status_is '.queue | length == 1'
    sh -c "$2"
    kill "$held"
    wait "$job" || status=$?
    expect_equal "$status" "$1" "the exit status after '$2', with '$(cat stderr)',"
    [[ $1 == 0 || ! -e out.mp4 ]] || fail "it left an output"
}

test_an_input_that_changes_while_its_job_waits() {
    slow_case "it queues four jobs"
    machine 1
    ffmpeg -v error -f lavfi -i testsrc2=192x128:d=1.2 -c:v mpeg2video -g 5 whole.ts
    local parallel
    for parallel in 1 2; do
        change_while_queued 1 'cp whole.ts new.ts; mv new.ts in.ts' --parallel $parallel
        expect_match 'in.ts was replaced' stderr
    done
    change_while_queued 1 'cat whole.ts >>in.ts'
    expect_match 'in.ts changed while it was read' stderr
    change_while_queued 0 'cat whole.ts >>in.ts' --duration 0.2
}

test_a_crowd_of_ffmpegs_and_jobs_is_served_in_order() {
    machine 3
    local job jobs pids=()
    jobs=$(rounds 6 16)
    hold first --sessions 3
    wait_until 60 test -e first
    for job in $(seq "$jobs"); do
        if ((job % 4)); then
            simulate nvtranscode run -q -- sh -c 'echo "$0" >>started; exec "$@"' "$job" "${FFMPEG[@]}" "$job.mp4" &
        else
            simulate nvtranscode -q -i in.y4m -o "$job.mp4" --backend nvenc &
        fi
        pids+=($!)
        wait_until 60 status_is ".queue | length == $job"
    done
    expect_equal "$(status '.queue[].pid' | xargs)" "${pids[*]}" "the queue"
    kill "$held"
    for job in $(seq "$jobs"); do
        wait "${pids[job - 1]}"
        expect_clip "$job.mp4"
    done
    expect_equal "$(count refusals)" 0 "the count of refusals"
    # Only the two that hold the other sessions can have come earlier and not have started yet.
    awk '{ later = 0; for (i = 1; i < $1; i++) later += i % 4 && !(i in started); started[$1]; if (later > 2) bad = 1 }
        END { exit bad || !NR }' started || fail "the order was $(xargs <started)"
}

is_over() {
    (($(count sessions) + $(find . -name 'exit*' | wc -l) == $1))
}

test_without_the_queue_most_of_a_crowd_fails() {
    machine 3
    local job jobs
    jobs=$(rounds 4 12)
    for job in $(seq "$jobs"); do
        { head -c $((192 * 128 * 90)) /dev/zero && wait_until 120 test -e end; } |
            { simulate ffmpeg -v quiet -probesize 32 -f rawvideo -s 192x128 -i - -c:v h264_nvenc -f null - || : >"exit$job"; } &
    done 2>/dev/null
    wait_until 120 is_over "$jobs"
    : >end
    wait
    expect_equal "$(find . -name 'exit*' | wc -l)" $((jobs - 3)) "the count of those that failed"
}

test_commands_spread_by_engines() {
    machine 8 t4,l40
    local job
    for job in {1..8}; do hold "gpu$job"; done
    for job in {1..8}; do wait_until 60 test -s "gpu$job"; done
    expect_equal "$(status '[.devices[].sessions]')" '[2,6]'
    expect_equal "$(grep -lxF "$(status '.devices[0].uuid' | xargs)" gpu? | wc -l)" 2 "those pointed at the first GPU"
    local first second
    first=$(count card0.opened) second=$(count card1.opened)
    simulate nvtranscode run --gpu 1 -- "${FFMPEG[@]}" out.mp4
    expect_equal "$(count card0.opened) $(count card1.opened)" "$first $((second + 1))" "the sessions opened"
}

test_the_claim_ends_with_the_command_and_not_before() {
    machine 1
    simulate nvtranscode run -- bash -c 'exec 3>three 4>&3 5>&3 6>&3 7>&3 8>&3 9>&3; exec sleep 300' &
    local first=$!
    wait_until 60 test -e three
    hold second
    wait_until 60 status_is '.queue | length == 1'
    sleep 0.5
    [[ ! -e second ]] || fail "the waiter started beside the holder"
    kill -9 $first
    wait_until 60 test -e second
    expect_equal "$(status '[.sessions[].pid, .queue[].pid]')" "[$held]"
}

test_a_session_is_counted_once_and_named() {
    machine 2
    hold_session nvtranscode run -- sh -c '"$@"; :' sh
    expect_equal "$(status '[.slots_used, .devices[0].other_sessions, (.sessions[] | .pid, .process, .reserved)]')" \
        "[1,0,$held,\"sh\",true]"
    simulate nvtranscode status >text
    expect_match "$held +sh +nvenc +h264 +reserved" text
    simulate nvtranscode run --when-full fail -- "${FFMPEG[@]}" out.mp4
}

test_a_program_outside_the_queue_is_counted() {
    machine 2
    hold_session
    hold second
    wait_until 60 test -e second
    expect_status 75 simulate nvtranscode run --when-full fail true
    expect_match '1 by sh .*1 by other programs' stderr
    expect_status 75 simulate nvtranscode -i in.y4m -o out.mp4 --when-full fail
    expect_equal "$(status .slots_used)" 2
}

test_a_reserved_session_that_is_not_open_teaches_no_higher_limit() {
    machine 3
    unset NVT_SESSION_LIMIT
    export NVSIM_DRIVER=525.60.13
    hold first --sessions 3
    wait_until 60 test -e first
    expect_status 75 simulate nvtranscode -i in.y4m -o out.mp4 --when-full fail
    expect_equal "$(status .session_limit)" 3
}

test_our_own_commands_use_the_claim() {
    machine 1
    local job=(nvtranscode -q -y -i in.y4m --backend nvenc --wait-timeout 30)
    simulate nvtranscode run -- "${job[@]}" -o same.mp4
    simulate nvtranscode run -- nvtranscode run --wait-timeout 30 -- "${job[@]}" -o nested.mp4
    simulate nvtranscode run -- sh -ec '"$@" -o one.mp4 & "$@" -o two.mp4; wait $!' sh "${job[@]}"
    for job in same nested one two; do expect_clip $job.mp4; done
    simulate nvtranscode run -- nvtranscode run nvtranscode status --json >stdout
    expect_equal "$(jq -c '[.slots_used, (.sessions | length)]' stdout)" '[1,1]'
    expect_equal "$(count refusals)" 0 "the count of refusals"
}

test_a_ladder_goes_beyond_the_claim_only_where_sessions_are_free() {
    machine 2
    local ladder=(nvtranscode run -- nvtranscode -y -i in.y4m --backend nvenc --ladder '128p,112p' -o '{rung}.mp4')
    expect_status 0 simulate "${ladder[@]}"
    expect_equal "$(count peak_pool)" 2
    hold other
    wait_until 60 test -e other
    expect_status 0 simulate "${ladder[@]}"
    expect_match 'takes 2 passes' stderr
    expect_clip 112p.mp4
    expect_status 75 simulate nvtranscode run -- nvtranscode run --sessions 2 true
    expect_match 'raise its --sessions' stderr
}

test_a_variable_that_outlived_its_claim_gives_no_session() {
    machine 1
    local stale
    stale=$(simulate nvtranscode run printenv NVT_CLAIM)
    hold other
    wait_until 60 test -e other
    for stale in "$stale" '' x 2000000000000000:99999999999:0 -1:1:0; do
        NVT_CLAIM=$stale expect_status 75 simulate nvtranscode run --when-full fail true
    done
}

test_the_stand_in_queues_only_what_uses_nvenc() {
    machine 2
    local stand_in=$NVT_SOURCE/samples/ffmpeg-queued.sh
    REAL_FFMPEG=$(command -v ffmpeg)
    export REAL_FFMPEG
    hold first
    wait_until 60 test -e first
    simulate "$stand_in" "${FFMPEG[@]:1}" 'one file.mp4' -c:v hevc_nvenc two.mp4 2>/dev/null &
    local waiter=$!
    wait_until 60 status_is '.queue | length == 1'
    expect_equal "$(status '.queue[] | [.pid, .process, .count, .codec]')" "[$waiter,\"ffmpeg\",2,\"hevc\"]"
    simulate "$stand_in" -v error -i in.y4m -metadata title=h264_nvenc -c:v mpeg4 -q:v 2 plain.mp4
    kill "$held"
    wait $waiter
    expect_clip 'one file.mp4'
    expect_clip two.mp4
}

run_tests "$@"
