#!/usr/bin/env bash
# The simulate script.
# shellcheck disable=SC2016 # the simulated shell expands these
source "$(dirname "$0")/../../support/test.sh"

folders() {
    env -u LD_LIBRARY_PATH "$@" sh -c 'echo "$LD_LIBRARY_PATH"' | tr : '\n' | sed 's|.*/||' | xargs
}

test_libraries_can_be_left_out() {
    expect_equal "$(folders simulate)" "encode cuda cuvid nvml"
    expect_equal "$(folders simulate --absent encode,cuvid)" "cuda nvml"
    expect_equal "$(folders simulate simulate --real-cuda)" encode
}

test_program_keeps_its_process_id_and_status() {
    simulate --slot-delay-ms 5 sh -c 'echo "$$ $NVSIM_SLOT_DELAY_MS"; exit 3' >said &
    local pid=$! status=0
    wait "$pid" || status=$?
    expect_equal "$(cat said) $status" "$pid 5 3"
}

test_wrong_settings_are_named() {
    expect_status 2 simulate --card t4 true
    expect_status 87 simulate --cards rtx9999 --counts
    expect_match "no model 'rtx9999'" stderr
    expect_status 87 simulate --session-limit many --counts
    expect_match NVSIM_SESSION_LIMIT stderr
}

test_a_run_is_one_machine() {
    needs ffmpeg
    simulate --fault cuCtxCreate:1:lost sh -c 'ffmpeg -v quiet -init_hw_device cuda; simulate --counts' >counts
    expect_match '^machine.card0.lost 1$' counts
    simulate --counts >counts
    expect_match '^machine.card0.lost 0$' counts
}

run_tests "$@"
