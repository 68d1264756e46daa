#!/usr/bin/env bash
# What a job cannot have or use is named as the cause, and nothing else is blamed.
# shellcheck source=../support/chunks.sh
source "$(dirname "$0")/../support/chunks.sh"

# limited ULIMIT-OPTION VALUE [OPTION...]: whatever the job's fate, its messages go to the file messages.
limited() {
    # shellcheck disable=SC2016 # for the inner shell
    simulate bash -c 'ulimit "$0" "$1" && exec nvtranscode -y -i in.mp4 -o out.mp4 "${@:2}"' "$@" 2>>messages || true
}

test_gpu_auto_is_taken_in_any_case() {
    repeated in.mp4 12
    local sim=(--cards 'l4,l4')
    job 0 in.mp4 out.mp4 --gpu AUTO --decoder nvdec
    reported chunks '([2-9]|[1-9][0-9]+)'
    job 0 in.mp4 out.mp4 --gpu Auto --decoder nvdec --backend software --duration 1
    reported decoder nvdec
}

test_a_frame_rate_that_has_no_effect_is_said() {
    still in.mp4 "${x264[@]}"
    job 0 in.mp4 out.mp4 --frame-rate 50
    said 'kept its own 25 frames a second: frame-rate is for raw frames'
    ff -i in.mp4 -f rawvideo -pix_fmt nv12 in.raw
    job 0 in.raw out.mp4 --input-size 192x144 --frame-rate 30000/1001
    expect_no_match frame-rate stderr
}

test_a_lack_of_descriptors_is_not_a_missing_driver() {
    still in.mp4 "${x264[@]}"
    local limit
    for limit in {6..14}; do limited -n "$limit"; done
    expect_match "NVIDIA driver's libraries: too many open files" messages
    expect_no_match 'no NVIDIA driver|cannot be loaded' messages
}

test_a_lack_of_memory_is_not_a_bad_profile_or_input() {
    [[ -z ${NVT_SANITIZE:-} ]] || skip "a sanitizer cannot run under a limit on memory"
    ff -f lavfi -i color=s=1920x1080:d=0.2 "${x264[@]}" in.mp4
    local limit
    for limit in $(seq 250000 "$(rounds 40000 5000)" 600000); do limited -v "$limit" --backend software --threads 2; done
    expect_match 'libx264: (out of memory|no thread)' messages
    expect_no_match 'profile|damaged|no NVIDIA driver' messages
}

test_a_missing_nvdec_library_is_named_once() {
    repeated in.mp4 3
    local sim=(--absent cuvid)
    job 0 in.mp4 out.mp4 --parallel 3 --verbose
    expect_equal "$(grep -ci cuvid stderr)" 1 "the count of lines about NVDEC's library"
    said 'libnvcuvid.so.1 cannot be loaded'
    job 1 in.mp4 out.mp4 --decoder nvdec
    said 'decoder=nvdec: libnvcuvid'
}

run_tests "$@"
