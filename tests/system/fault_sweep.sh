#!/usr/bin/env bash
# Jobs of every kind, each with one seeded fault in some driver call. NVT_FAULTS is the number of runs, and
# NVT_FIRST_FAULT the first one's seed, which a failure names.
# shellcheck source=../support/jobs.sh
source "$(dirname "$0")/../support/jobs.sh"

# Starting the driver and compiling PTX may take minutes, so only a signal ends a hang there within this test's time.
loading='^(cuInit|cuDriverGetVersion|nvmlInit|cuModuleLoadData.*|cuModuleGetFunction)$'
# Without these no GPU can be used.
machine_wide='^(cuInit|cuDriverGetVersion|cuDevice.*|NvEncodeAPI.*)$'

# pick NAME VALUE...: by a generator of our own, as RANDOM differs between versions of bash.
pick() {
    state=$(((state * 1103515245 + 12345) % 2147483648))
    printf -v "$1" %s "${@:2+(state >> 12) % ($# - 1):1}"
}

milliseconds() {
    echo $((${EPOCHREALTIME//[.,]/} / 1000))
}

# Sets command and outputs from mode, filter, decoder and backend.
describe_job() {
    command=(nvtranscode -y --effort 2 --quality 18 --lookahead 0 --bframes 2 --decoder "$decoder" --backend "$backend")
    [[ $filter == none ]] || command+=(--crop 176x128)
    case $mode in
    serial) command+=(-i in.mp4 -o out.mp4 --parallel 1) outputs=(out.mp4) ;;
    chunked) command+=(-i in.mp4 -o out.mp4 --parallel 3) outputs=(out.mp4) ;;
    ladder) command+=(-i in.mp4 -o 'out-{rung}.mp4' --parallel 1 --ladder '128p,112p') outputs=(out-{128,112}p.mp4) ;;
    live) command+=(-i - -o out.ts --realtime on) outputs=(out.ts) ;;
    esac
}

# start HANG_TIMEOUT SIMULATOR_OPTION...: sets pid. At the driver level, since FFmpeg leaks when a call fails.
start() {
    rm -rf "$NVT_STATE_DIR" out*
    simulate --level driver --cards "$cards" "${@:2}" "${command[@]}" --hang-timeout "$1" < <(cat in.ts || true) 2>stderr &
    pid=$!
}

# finish SECONDS: sets status, which is 137 if the job outlasts them.
finish() {
    timeout "$1" tail -s 0.02 --pid "$pid" -f /dev/null || kill -KILL "$pid"
    status=0
    wait "$pid" || status=$?
}

# Keeps the outputs, the calls and the time of a run with no fault.
learn() {
    local began
    began=$(milliseconds)
    mkdir "$known"
    start 60 --report "$known/counts"
    finish 120
    ((status == 0)) || fail "with no fault, exit $status from ${command[*]}: $(cat stderr)"
    echo $(($(milliseconds) - began)) >"$known/time"
    mv "${outputs[@]}" "$known"
}

choose_fault() {
    local functions total
    mapfile -t functions < <(sed -n 's/^calls\.\([^ ]*\) .*/\1/p' "$known/counts" | LC_ALL=C sort)
    pick function "${functions[@]}"
    pick effect error lost hang sticky hung-card
    pick number function function any
    [[ $number == function && $effect != hung-card ]] || function=any
    total=$(awk -v name="calls.$function" '$1 == name || (name == "calls.any" && $1 == "calls") { print $2 }' "$known/counts")
    pick number {0..999}
    number=$((1 + number * total / 1000))
    fault=$function:$number:$effect
    [[ $effect != hung-card ]] || fault=any@0:$number+:hang
}

# FFmpeg needs GPU 0 to answer for NVDEC on any GPU, and a call by its number alone may be one that all GPUs need.
must_succeed() {
    [[ $backend != auto || $decoder == nvdec ]] || return 0
    [[ $cards == *,* && $effect != sticky && ! $function =~ $machine_wide ]] || return 1
    [[ $effect != hung-card || $decoder != nvdec ]] && [[ $function != any || $number -gt 100 ]]
}

check_result() {
    local output
    if ((status != 0)); then
        if must_succeed || ((status != 1)); then return 1; fi
        grep -qE 'error: .*(GPU|CUDA|NVDEC|NVENC|driver|(cu|nvEnc)[A-Z])' stderr
        return
    fi
    for output in "${outputs[@]}"; do
        tools_compare --min-psnr 25 --video-only "$known/$output" "$output" >facts 2>>stderr || return
    done
}

# The time of a clean run counts thrice: the job may start over, and in software.
survives() {
    local began limit
    began=$(milliseconds) limit=$((2000 * hang_timeout + 3 * $(cat "$known/time") + 1000))
    start "$hang_timeout" --fault "$fault"
    finish 60
    elapsed=$(($(milliseconds) - began))
    ((elapsed <= limit)) && check_result
}

# The job has no hang-timeout to help it. It may also be done before the signal, if the call was not needed.
obeys_a_signal() {
    start none --fault "$fault"
    timeout "$((500 + 2 * $(cat "$known/time")))e-3" tail -s 0.02 --pid "$pid" -f /dev/null || kill -TERM "$pid" || true
    local began
    began=$(milliseconds)
    finish 10
    elapsed=$(($(milliseconds) - began))
    ((status == 143)) || check_result
}

test_one_fault_in_each_job() {
    local hang_timeout first=${NVT_FIRST_FAULT:-1} count=${NVT_FAULTS:-$(rounds 24 300)} failures=0 seed state
    local mode filter decoder backend cards known function number effect fault check command outputs pid status elapsed
    ff -f lavfi -i "$(picture 3)" "${x264[@]}" -g 25 in.mp4
    ff -i in.mp4 -c copy in.ts
    for ((seed = first; seed < first + count; seed++)); do
        state=$((seed * 2654435761 % 2147483648))
        pick mode serial chunked ladder live
        pick filter none crop
        pick decoder auto auto nvdec software
        pick backend auto auto nvenc
        pick cards rtx4090,rtx4090 rtx4090,rtx4090 rtx4090 h200,h200
        [[ $cards != h200* || $backend == auto ]] || backend=cuda
        hang_timeout=2
        [[ $cards != h200* ]] || hang_timeout=8 # the simulator runs a batch of the CUDA encoder's kernels in one call
        describe_job
        known=$mode-$filter-$decoder-$cards
        [[ -d $known ]] || learn
        choose_fault
        pick check survives survives obeys_a_signal
        [[ $effect == h* ]] || check=survives
        [[ $effect != hang || ! $function =~ $loading ]] || check=obeys_a_signal
        "$check" && continue
        failures=$((failures + 1))
        echo "seed $seed, $check: exit $status after $elapsed ms from --cards $cards --fault $fault ${command[*]}"
        cat stderr
    done
    echo "$count runs, $failures failed"
    ((failures == 0))
}

run_tests "$@"
