#!/usr/bin/env bash
# The first pipeline that anyone tries, and many at once.
# shellcheck source=launch.sh
source "$(dirname "$0")/launch.sh"

encode_sixty_frames() {
    local pipeline="" files=() codec
    for codec; do
        pipeline+=" videotestsrc num-buffers=60 ! nvt${codec}enc ! ${codec}parse ! mp4mux ! filesink location=$codec.mp4"
        files+=("$codec.mp4")
    done
    reference 320x240 "videotestsrc num-buffers=60"
    run "$pipeline"
    expect_pictures 60 "${files[@]}"
}

test_sixty_frames_on_the_simulator() {
    needs ffmpeg
    on_simulator
    encode_sixty_frames h264 h265
    expect_no_warning
}

test_sixty_frames_with_no_driver() {
    needs ffmpeg
    export CUDA_VISIBLE_DEVICES= # for a machine that has one
    encode_sixty_frames h264 h265
    expect_match "WARNING.*Falling back to software" output
}

# On NVENC where the build's headers know AV1, and else in software.
test_sixty_frames_of_av1() {
    needs ffmpeg
    on_simulator
    if has_element mp4mux 1.20; then
        encode_sixty_frames av1
    else
        reference 320x240 "videotestsrc num-buffers=60"
        run "videotestsrc num-buffers=60 ! nvtav1enc ! av1parse ! filesink location=av1.obu"
        expect_pictures 60 av1.obu
    fi
}

test_ten_processes_share_three_sessions() {
    needs ffmpeg
    local source="videotestsrc num-buffers=10 $MOVING" pids=() i
    reference 160x64 "$source"
    on_simulator --machine "$PWD/machine" --session-limit 3
    export NVT_SESSION_LIMIT=3
    for i in {0..9}; do
        mkdir "$i"
        # Each holds its session for half a second, so that the rest have to wait.
        (cd "$i" && run "$source ! video/x-raw,format=NV12,width=160,height=64 ! nvth264enc backend=nvenc when-full=wait !
            identity sleep-time=50000 ! filesink location=out.h264") &
        pids+=($!)
    done
    for i in "${pids[@]}"; do
        wait "$i"
    done
    expect_pictures 10 ./*/out.h264
    simulate --machine "$PWD/machine" --counts >counts
    expect_match '^machine.peak_pool [1-3]$' counts
    expect_match '^machine.refusals 0$' counts
}

test_the_stock_decoder_hands_over_cuda_memory() {
    needs ffmpeg
    grep -q CUDAMemory "$NVT_BUILD/gst/libgstnvtranscode.so" || skip "the plugin was built without CUDA memory"
    local source="videotestsrc num-buffers=12 $MOVING"
    reference 256x144 "$source"
    run "$source ! video/x-raw,format=NV12,width=256,height=144 ! nvth264enc backend=software ! filesink location=in.h264"
    with_nvdec
    NVSIM_REPORT=counts run "-v filesrc location=in.h264 ! h264parse ! $decoder ! nvth264enc backend=nvenc bframes=2 !
        filesink location=out.h264"
    expect_match 'nvth264enc0.GstPad:sink: caps = video/x-raw\(memory:CUDAMemory\)' output
    expect_match '^device_to_host_bytes 0$' counts
    expect_pictures 12 out.h264
}

run_tests "$@"
