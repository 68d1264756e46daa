#!/usr/bin/env bash
# Jobs on the simulator: NVDEC, the CPU stepping in, and GPUs that fail.
# shellcheck source=../support/jobs.sh
source "$(dirname "$0")/../support/jobs.sh"

sim=(--cards rtx4090)

test_frames_stay_on_the_gpu() {
    clip in.mp4 2 -preset veryfast -refs 8
    faithful in.mp4 out.mp4 --backend nvenc --bframes 3 --lookahead 16 --size 120p
    reported decoder nvdec
    expect_equal "$(count decoded_pictures) $(count device_to_host_bytes)" "50 0" "pictures decoded and bytes read back"
    (($(count host_to_device_bytes) < 192 * 144 * 10)) || fail "frames were uploaded"
}

test_as_many_references_as_h264_allows() {
    clip in.mp4 1.2 -refs 16 -bf 3 -b-pyramid normal
    faithful in.mp4 out.mp4 --backend nvenc --decoder nvdec
}

test_nvdec_for_the_software_encoder() {
    local sim=(--cards h200:cc=75)
    clip in.mp4 0.4
    faithful in.mp4 out.mp4
    reported backend software
    reported decoder nvdec
    sim+=(--fault cuvidDecodePicture:6:sticky)
    faithful in.mp4 out.mp4
    reported decoder software
}

test_shaping_on_the_gpu() {
    ff -f lavfi -i "$(picture 0.4 50 192x160)" -filter_complex 'format=yuv420p,split[a][b];[a]framestep=2,crop=160:96:16:32[A];
        [b]interlace=lowpass=off[B]' -map '[A]' reference.y4m \
        -map '[B]' -c:v mpeg2video -q:v 2 -flags +ilme+ildct -pix_fmt yuv420p in.ts
    job 0 in.ts out.mp4 --backend nvenc --decoder nvdec --crop 160x96
    same --min-psnr 24 reference.y4m out.mp4
    expect_equal "$(count device_to_host_bytes)" 0 "the bytes read back"
}

test_mpeg2_with_a_row_that_nvdec_is_not_told_of_goes_to_the_cpu() {
    local row words
    for row in '144 +ildct software' '160 +ildct nvdec' '144 -ildct nvdec'; do
        read -ra words <<<"$row"
        ff -f lavfi -i "$(picture 0.2 25 "192x${words[0]}")" -c:v mpeg2video -q:v 2 -flags "${words[1]}" -pix_fmt yuv420p in.ts
        faithful in.ts out.mp4 --deinterlace off
        reported decoder "${words[2]}"
    done
}

test_cropping_in_the_bitstream() {
    still in.mp4 "${x264[@]}" -x264-params crop-rect=16,8,0,0
    faithful in.mp4 out.mp4 --backend nvenc --decoder nvdec
    has size=176x136
}

test_the_cpu_steps_in() {
    still first.h264 "${x264[@]}"
    still second.h264 -vf hflip "${x264[@]}" -pix_fmt yuv422p
    cat first.h264 second.h264 first.h264 >in.h264
    faithful in.h264 out.mp4 --backend nvenc
    said 'decoding on the CPU from here'
    has frames=15
    faithful second.h264 out.mp4 --backend nvenc
    reported decoder software
    job 1 second.h264 refused.mp4 --decoder nvdec
    said 'decoder=nvdec: NVDEC of .* does not take this stream'
    local sim=(--absent cuvid)
    faithful first.h264 out.mp4 --backend nvenc
    sim=(--cards none)
    job 1 first.h264 refused.mp4 --decoder nvdec
    said 'decoder=nvdec needs a GPU'
}

test_nvdec_fails_in_mid_stream() {
    local sim fault
    clip in.mp4 1.2 -g 8 -x264-params open-gop=1
    ff -i in.mp4 -c copy in.h264
    for fault in cuvidDecodePicture:18 'cuvidMapVideoFrame*:18'; do
        sim=(--fault "$fault")
        faithful in.mp4 out.mp4 --backend nvenc
        said 'decoding on the CPU from here'
    done
    job 0 - out.mp4 --backend nvenc < <(cat in.h264)
    said 'decoding on the CPU from here'
    same --video-only in.mp4 out.mp4
}

test_sizes_beyond_the_card() {
    local sim=(--cards t4)
    still in.mp4 -vf scale=64:48 "${x264[@]}"
    faithful in.mp4 out.mp4
    reported backend software
    has size=64x48
    job 0 in.mp4 out.mp4 --backend nvenc
    same --min-psnr 26 in.mp4 out.mp4
    reported backend nvenc
    ff -f lavfi -i "$(picture 0.08 25 4400x200)" "${x264[@]}" wide.mp4
    faithful wide.mp4 out.mp4 --backend nvenc
    has 'size=4096x18.'
}

# survives FAULT CARDS OUTPUT WHAT_IT_SAYS [OPTION...]
survives() {
    local sim=(--cards "$2" --fault "nvEncLockBitstream:100:$1")
    rm -rf "$NVT_STATE_DIR"
    faithful in.mp4 "$3" --bframes 2 --hang-timeout 2 "${@:5}"
    said "$4"
    reported frames 130
}

test_a_lost_gpu_loses_no_frame() {
    clip in.mp4 5.2 -g 30
    survives lost rtx4090,rtx4090 out.mp4 'going on with a new NVENC session' --backend nvenc
    survives lost rtx4090,rtx2080 out.mp4 'starting over with a new NVENC session' --backend nvenc
    survives lost rtx4090 out.ts 'going on in software'
    local sim=(--fault nvEncLockBitstream:10:lost)
    job 1 in.mp4 failed.mp4 --backend nvenc
    [[ ! -e failed.mp4 ]]
}

test_pictures_that_are_shown_late_survive_a_lost_gpu() {
    local pass
    for pass in 1 2; do
        ff -f lavfi -i testsrc2=s=192x128:r=25:d=5.2 -c:v libvpx-vp9 -cpu-used 5 -auto-alt-ref 6 -g 60 -pass $pass in.mp4
    done
    survives lost rtx4090,rtx4090 out.mp4 'going on with a new NVENC session' --backend nvenc
    reported decoder nvdec
}

test_a_hung_gpu_loses_no_frame() {
    clip in.mp4 5.2 -g 30
    survives hang rtx4090,rtx4090 out.mp4 'going on with a new NVENC session' --backend nvenc
}

test_a_sticky_error_loses_no_frame() {
    clip in.mp4 5.2 -g 30
    survives sticky rtx4090,rtx4090 out.mp4 'starting over in software'
    reported decoder software
}

# Each run gives the right pictures, or an error and no output.
test_any_driver_call_may_fail() {
    local run=(nvtranscode -i in.mp4 -o out.mp4 --effort 2 --quality 18 --lookahead 0 --crop 160x96) calls step call
    ff -f lavfi -i "$(picture 0.16)" "${x264[@]}" in.mp4
    expect_status 0 simulate --report counts "${run[@]}"
    mv out.mp4 reference.mp4
    calls=$(count calls) step=$(rounds 53 1)
    ((calls > 3 * step)) || fail "only $calls calls were counted"
    # At the driver level, since FFmpeg leaks some of what it holds when a call fails.
    for ((call = step; call <= calls; call += step)); do
        rm -rf "$NVT_STATE_DIR" out.mp4
        if simulate --level driver --fault "any:$call" "${run[@]}" 2>stderr; then
            same --min-psnr 27 reference.mp4 out.mp4
        else
            [[ $? == 1 && ! -e out.mp4 ]] || fail "with call $call failing: $(cat stderr)"
            said 'error: .*(cu|nvEnc)[A-Z]'
        fi
    done
}

# libavformat then takes the stream to reorder 16 pictures, and the decoder holds as many of NVDEC's surfaces.
test_two_edits_over_b_frames() {
    ff -itsoffset 1 -f lavfi -i "$(picture 3)" "${x264[@]}" -g 25 -fps_mode passthrough in.mp4
    local list
    list=$(LC_ALL=C grep -abo elst in.mp4 | tail -n 1 | cut -d: -f1)
    # One second from 0.28 s, and another from 1.48 s; the media's ticks are 1/12800 s.
    poke in.mp4 $((list + 12)) '\0\0\3\350\0\0\16\0\0\1\0\0\0\0\3\350\0\0\112\0\0\1\0\0'
    job 0 in.mp4 reference.mp4
    local sim=(--cards l40) lookahead
    for lookahead in 0 28; do
        job 0 in.mp4 out.mp4 --backend nvenc --lookahead $lookahead
        same reference.mp4 out.mp4
        has frames=50
    done
}

test_a_gpu_that_never_has_memory_for_kernels() {
    local sim=(--cards l40 --fault cuModuleLoadDataEx:1+:error)
    clip in.mp4 0.8 -an
    ff -i in.mp4 -vf pad=192:192:0:24 reference.y4m
    job 0 in.mp4 out.mp4 --size 192x192 --shape pad
    same reference.y4m out.mp4
    reported backend software
}

run_tests "$@"
