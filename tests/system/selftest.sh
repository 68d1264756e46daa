#!/usr/bin/env bash
# nvtranscode selftest, on simulated cards that are sound, faulty, busy or without NVENC.
# shellcheck source=../support/test.sh
source "$(dirname "$0")/../support/test.sh"

# results JQ-CONDITION: the distinct results of those checks in the file stdout.
results() {
    jq -r "[.checks[] | select($1) | .result] | unique | join(\" \")" stdout
}

sessions_are() {
    [[ $(simulate --counts | sed -n 's/^machine.sessions //p') == "$1" ]]
}

test_passes_on_a_sound_card() {
    needs jq
    local codec
    read -ra codec < <(rounds '--codec hevc' '')
    expect_status 0 simulate --cards h200,rtx4090 nvtranscode selftest --json --gpu=1 "${codec[@]}"
    expect_equal "$(jq -r '[.checks[] | select(.result == "passed" and (.codec // "hevc") == "hevc" and .name != "engines")
        | .name] | join(" ")' stdout)" "copies kernels nvdec nvenc encode b-frames lookahead reconfigure cuda-input 10-bit bitrate quality"
    expect_equal "$(results '.name == "engines" and (.detail | test("on 2 engines"))')" passed
    expect_equal "$(jq -c '[.status, .failed, .driver_version, ([.checks[].gpu] | unique)]' stdout)" '["ok",0,"580.178.04",[1]]'
}

test_fails_when_pictures_are_corrupt() {
    expect_status 1 simulate --set NVSIM_CORRUPT=9 nvtranscode selftest --codec h264
    expect_match '^ +encode +h264 +FAILED +picture [0-9] is wrong' stdout
    expect_match '^ +kernels +passed' stdout
    expect_match '1 check failed' stderr
}

test_fails_when_rate_control_falls_short_in_silence() {
    expect_status 1 simulate --set NVSIM_BITRATE_PERCENT=25 nvtranscode selftest --codec hevc
    expect_match '^ +bitrate +hevc +FAILED +450 kbit/s were asked for in 10 bits, and gave 1[0-9]{2}$' stdout
    expect_match '^ +quality +hevc +FAILED +quality stops growing' stdout
    expect_match '2 checks failed' stderr
}

test_fails_when_the_driver_does() {
    expect_status 1 simulate --fault nvEncReconfigureEncoder:1+ nvtranscode selftest --codec h264
    expect_match '^ +reconfigure +h264 +FAILED .*nvEncReconfigureEncoder' stdout
    expect_status 1 simulate --cards h200 --fault 'cuMemcpy*:2' nvtranscode selftest --backend nvenc --codec h264
    expect_match '^ +copies +FAILED' stdout
}

test_reports_no_encoder_and_checks_the_rest() {
    needs jq
    expect_status 1 simulate --cards h200:cc=75 nvtranscode selftest --json --gpu AUTO
    expect_equal "$(results '.name == "copies" or .name == "kernels" or (.name == "nvdec" and .codec != "av1")')" passed
    expect_equal "$(results '.name == "nvenc" and (.detail | test("no NVENC"))')" skipped
    expect_equal "$(results '.name == "cuda" and (.detail | test("needs 8.0"))')" skipped
    expect_equal "$(jq -c '[.status, .passed, .failed]' stdout)" '["no-encoder",4,0]'
}

test_passes_on_the_cuda_cores_of_a_gpu_with_no_nvenc() {
    needs jq
    slow_case "the CUDA encoder's kernels run on the CPU"
    expect_status 0 simulate --cards h200 nvtranscode selftest --json
    expect_equal "$(jq -r '[.checks[] | select(.result == "passed" and .backend == "cuda") | .name] | join(" ")' stdout)" \
        "cuda encode b-frames lookahead reconfigure cuda-input bitrate quality"
}

test_names_what_a_container_lacks() {
    expect_status 1 simulate --absent encode,cuvid --jit-error 221 nvtranscode selftest --codec h264
    expect_match '^ +kernels +skipped' stdout
    expect_match '^ +nvdec +h264 +FAILED .*libnvcuvid' stdout
    expect_match '^ +nvenc +FAILED .*libnvidia-encode' stdout
}

test_wrong_usage_and_no_gpu() {
    expect_status 2 nvtranscode selftest --gpu
    expect_status 2 nvtranscode selftest --codec vp9
    expect_status 2 simulate nvtranscode selftest --gpu 5
    expect_status 1 simulate --cards none nvtranscode selftest --json
    expect_match '"status": ?"no-driver"' stdout
}

# hold NUMBER: a job that keeps a session until descriptor NUMBER is closed.
hold() {
    mkfifo "feed$1"
    simulate nvtranscode -i - -o "held$1.h264" --backend nvenc --quiet --input-size 160x96 <"feed$1" 7>&- 8>&- &
    holders+=($!)
    eval "exec $1>feed$1"
    head -c $((160 * 144 * 4)) /dev/zero >&"$1"
}

test_leaves_other_sessions_alone() {
    needs jq ffprobe
    export NVSIM_MACHINE=$PWD/machine NVSIM_SESSION_LIMIT=2 NVT_SESSION_LIMIT=2
    local holders=() pid
    hold 7
    wait_until 120 sessions_are 1
    expect_status 0 simulate nvtranscode selftest --json --codec h264
    expect_equal "$(results '.name == "engines"')" skipped
    hold 8
    wait_until 120 sessions_are 2
    expect_status 75 simulate nvtranscode selftest --json --codec h264
    expect_equal "$(results '.name == "encode"')" skipped
    expect_equal "$(simulate --counts | grep -E '^machine.(sessions|refusals) ' | sort | xargs)" \
        "machine.refusals 0 machine.sessions 2"

    exec 7>&- 8>&-
    for pid in "${holders[@]}"; do wait "$pid"; done
    expect_equal "$(ffprobe -v error -count_frames -show_entries stream=nb_read_frames -of csv=p=0 held7.h264)" 4
}

run_tests "$@"
