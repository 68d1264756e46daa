#!/usr/bin/env bash
# Jobs on the CUDA back end, and what the commands say of it. The simulator runs its kernels on the CPU.
# shellcheck disable=SC2031 # run_tests sets NVT_STATE_DIR for each case
# shellcheck source=../support/chunks.sh
source "$(dirname "$0")/../support/chunks.sh"

sim=(--cards h200)
CUDA=(--backend cuda --effort 1)

# tiny FILE SECONDS [FFMPEG_OPTION...]: five frames a second, a key frame in each.
tiny() {
    ff -f lavfi -i "$(picture "$2" 5 96x64)" -f lavfi -i "$(beeps "$2" 440 8000)" "${x264[@]}" -g 5 -c:a aac "${@:3}" "$1"
}

# chunks_by_gpu: from a verbose job's messages, as "0 1" if both did some.
chunks_by_gpu() {
    sed -nE 's/.*encoded chunk [0-9]+ on GPU (-?[0-9]+).*/\1/p' stderr | sort -u | xargs
}

test_a_file_stays_on_the_gpu() {
    tiny in.mp4 2
    faithful in.mp4 out.mp4 "${CUDA[@]}"
    reported backend cuda
    reported decoder nvdec
    local downloaded
    downloaded=$(count device_to_host_bytes)
    sim+=(--absent 'encode,cuvid')
    faithful in.mp4 out.mp4 "${CUDA[@]}"
    (($(count device_to_host_bytes) + 96 * 64 > downloaded)) || fail "decoded pictures came to the host"
}

test_what_it_lacks_is_an_error_with_the_way_out() {
    tiny in.mp4 1
    job 1 in.mp4 out.mp4 "${CUDA[@]}" --codec hevc
    said 'codec=hevc: the cuda back end cannot encode it; use codec=h264, or backend=auto'
    [[ ! -e out.mp4 ]]
    sim=(--cards none)
    job 1 in.mp4 out.mp4 "${CUDA[@]}"
    said 'no GPU'
}

test_auto_is_nvenc_then_cuda_then_software_with_the_reasons() {
    needs jq
    tiny in.mp4 0.4 -s 160x64
    expect_equal "$(simulate "${sim[@]}" nvtranscode devices --json | jq -r .backend)" cuda
    faithful in.mp4 out.mp4
    reported backend cuda
    expect_equal "$(cat stderr) $(count calls.nvEncOpenEncodeSessionEx)" ' 0' "what it said, and its calls for a session"
    job 0 in.mp4 'out-{rung}.mp4' --ladder 160x64,80x32
    expect_equal "$(count calls.nvEncOpenEncodeSessionEx)" 0 "a ladder's calls for a session"
    faithful in.mp4 out.mp4 --no-cabac
    reported backend software
    said 'encoding in software: .*no NVENC.*cabac=off: the cuda back end'
    sim=(--cards 'h200,t4')
    faithful in.mp4 out.mp4
    reported backend nvenc
}

test_a_picture_that_is_too_small_is_scaled() {
    ff -f lavfi -i "$(picture 0.4 5 8x8)" -c:v ffv1 in.mkv
    job 0 in.mkv out.mp4 "${CUDA[@]}"
    said 'scaling to 16x16'
    same out.mp4
    has frames=2
}

test_a_ladder_takes_one_pass_whatever_the_session_limit() {
    tiny in.mp4 2
    sim=(--session-limit 1 --set NVT_SESSION_LIMIT=1)
    job 0 in.mp4 '{rung}.mp4' "${CUDA[@]}" --ladder 64p,56p,48p:400k --segment 1
    expect_no_match passes stderr
    local rung
    for rung in 64p 56p 48p; do
        same --min-psnr 22 in.mp4 $rung.mp4
        expect_equal "$(packets $rung.mp4 | sort -n | awk -F, '$4 ~ /K/ { print NR }' | xargs)" '1 6' "the key frames"
    done
}

test_chunks_give_a_serial_runs_times_and_pictures() {
    tiny in.mp4 6
    as_serial in.mp4 out.mp4 "${CUDA[@]}"
    reported backend cuda
    tiny long.mp4 30 # under a peak a chunk has 45 frames or more
    as_serial long.mp4 capped.mp4 "${CUDA[@]}" --max-bitrate 400k
}

# Grain after black costs more than was foreseen, and all but empties the decoder's buffer.
test_the_picture_goes_on_while_the_buffer_refills() {
    ff -f lavfi -i 'color=black:s=96x64:r=30:d=1[a];testsrc2=s=96x64:r=30:d=2.5,noise=alls=20:allf=t[b];[a][b]concat' \
        -c:v ffv1 in.mkv
    local words worst
    for words in '150k --rate-control cbr' '100k --preset live' '150k --preset low-latency --buffer-size 150k'; do
        # shellcheck disable=SC2086 # several words
        expect_status 0 simulate "${sim[@]}" nvtranscode -y -i in.mkv -o out.mkv "${CUDA[@]}" --bitrate $words
        worst=$(ffmpeg -i out.mkv -i in.mkv -lavfi psnr -f null - 2>&1 | sed -nE 's/.*PSNR.* min:([0-9]+).*/\1/p')
        ((worst >= 20)) || fail "$words: a picture has $worst dB"
    done
}

test_parallel_auto_fills_every_gpu_that_can() {
    tiny in.mp4 24
    job 0 in.mp4 out.mp4 "${CUDA[@]}" --verbose
    reported chunks '([2-9]|[1-9][0-9]+)'
    sim=(--cards 'h200,t4,a100')
    faithful in.mp4 out.mp4 "${CUDA[@]}" --verbose
    expect_equal "$(chunks_by_gpu)" '0 2' "the GPUs used"
}

test_fewer_chunks_run_at_once_where_memory_is_short() {
    tiny in.mp4 8
    local mib allocations
    for mib in 4000 30; do # a context takes 16 and a worker 6, so a second would fit but leave too little
        sim=(--cards "h200:memory=$mib")
        faithful in.mp4 out.mp4 "${CUDA[@]}" --parallel 4 --verbose
        expect_no_match 'too little free memory' stderr
        allocations+=("$(count allocations)")
    done
    ((allocations[1] < allocations[0])) || fail "${allocations[1]} allocations with little memory, and ${allocations[0]} with much"
}

test_a_killed_job_goes_on_and_its_chunks_join() {
    tiny in.mp4 8
    job 0 in.mp4 whole.mp4 "${CUDA[@]}" --work-dir whole --parallel 1
    simulate --cards h200 --fault "cuLaunchKernel:$(($(count calls.cuLaunchKernel) / 2)):hang" nvtranscode -i in.mp4 -o out.mp4 \
        --quality 18 --lookahead 0 "${CUDA[@]}" --work-dir work --parallel 1 --hang-timeout none &
    wait_until 60 test -e work/chunk-000000-0
    kill -9 $!
    wait 2>/dev/null
    local before
    before=$(find work -name 'chunk-*' | wc -l)
    job 0 in.mp4 out.mp4 "${CUDA[@]}" --work-dir work --verbose
    expect_equal "$(grep -c 'encoded chunk' stderr)" $((4 - before)) "the chunks encoded"
    same in.mp4 out.mp4
    expect_status 0 nvtranscode join --work-dir work -o joined.mp4 --json
    reported backend cuda
    same in.mp4 joined.mp4
}

test_a_work_folder_keeps_the_back_end_that_it_was_begun_with() {
    ff -f lavfi -i "$(picture 6 2 160x64)" "${x264[@]}" -g 2 in.mp4
    local backend
    sim=(--cards rtx4090)
    for backend in software cuda; do
        job 0 in.mp4 $backend.mp4 --backend $backend --work-dir $backend --shard 0/2
        faithful in.mp4 $backend.mp4 --when-full cuda --work-dir $backend
        reported backend $backend
    done
}

test_a_lost_gpu_costs_no_frame() {
    tiny in.mp4 6
    job 0 in.mp4 out.mp4 "${CUDA[@]}" --parallel 1 --gop 5
    local half=$(($(count calls.cuLaunchKernel) / 2))
    sim=(--cards 'h200,h200' --fault "cuLaunchKernel@0:$half:lost")
    faithful in.mp4 out.mp4 "${CUDA[@]}" --parallel 1 --gop 5
    said 'GPU 0 .*failed.*going on with the CUDA encoder'
    rm -r "$NVT_STATE_DIR" # which remembers the failure
    sim=(--cards 'h200,h200' --fault "cuLaunchKernel@0:$((half / 4)):lost")
    faithful in.mp4 out.mp4 "${CUDA[@]}" --parallel 2 --gop 5
    said 'GPU 0 .*failed'
    sim=(--cards h200 --fault "cuLaunchKernel:$half:lost")
    job 1 in.mp4 lost.mp4 "${CUDA[@]}" --parallel 1 --gop 5
    said 'Nothing can take over'
    [[ ! -e lost.mp4 ]]
}

# hold PROGRAM OPTION...: a job that keeps its session until descriptor 7 is closed.
hold() {
    mkfifo feed
    simulate "$1" -q -i - -o held.h264 --input-size 160x64 --realtime on "${@:2}" <feed &
    holder=$!
    exec 7>feed
    head -c $((160 * 96 * 90)) /dev/zero >&7
    wait_until 60 has_session
}

has_session() {
    simulate nvtranscode status --json | jq -e '.sessions | length > 0' >/dev/null
}

test_chunks_repeat_no_notice() {
    needs jq
    ff -f lavfi -i "$(picture 3 5 8x8)" -c:v ffv1 -g 1 in.mkv
    job 0 in.mkv out.mp4 "${CUDA[@]}" --parallel 3
    reported chunks 3
    expect_equal "$(grep -c 'scaling to 16x16' stderr)" 1 "the notices of the size"
    tiny in.mp4 3 -s 160x64
    export NVT_SESSION_LIMIT=1
    sim=(--cards rtx4090)
    hold nvtranscode --backend nvenc
    job 0 in.mp4 out.mp4 --when-full cuda --effort 1 --parallel 3
    exec 7>&-
    wait "$holder"
    reported chunks 3
    expect_equal "$(grep -c 'encoding with the cuda back end' stderr)" 1 "the notices of the full machine"
}

test_devices_and_status_show_it() {
    needs jq
    export NVSIM_CARDS=h200,t4
    expect_status 0 simulate nvtranscode devices
    expect_match 'CUDA cores \(--backend cuda\)' stdout
    expect_match 'h264 +16x16 to 4096x4096' stdout
    expect_match 'The CUDA cores cannot encode: .*7\.5' stdout
    expect_equal "$(simulate nvtranscode devices --json | jq -c '[.devices[] | .cuda_status, (.cuda_codecs | keys)]')" \
        '["ok",["h264"],"unsupported",[]]'
    hold nvtranscode "${CUDA[@]}"
    expect_status 0 simulate nvtranscode status
    expect_match 'of the CUDA cores.*, 1 session' stdout
    expect_match "$holder +nvtranscode +cuda +h264 +160x64" stdout
    expect_status 0 simulate nvtranscode status --prometheus
    expect_match '^nvtranscode_gpu_cuda_sessions\{gpu="0".* 1$' stdout
    kill -9 "$holder"
    wait "$holder" 2>/dev/null || true
}

# Sets release to the command of 0.1.0: in the build folder NVT_TEST_RELEASE, or else built from the history.
needs_release() {
    release=${NVT_TEST_RELEASE:-$PWD/release/build}/nvtranscode
    [[ ! -v NVT_TEST_RELEASE ]] || return 0
    slow_case "it builds release 0.1.0"
    git -C "$NVT_SOURCE" cat-file -e 3a0100a 2>/dev/null || skip "this checkout lacks the history"
    mkdir release
    git -C "$NVT_SOURCE" archive 3a0100a | tar -xC release
    cmake -S release -B release/build -G Ninja -DCMAKE_BUILD_TYPE=None >/dev/null
    cmake --build release/build --target nvtranscode_cli >/dev/null
}

goes_on_in_software_with_a_folder_of_the_release() {
    tiny long.mp4 6
    simulate --cards h200 "$release" -q -i long.mp4 -o long-out.mp4 --quality 18 --work-dir work --shard 0/2
    expect_status 0 simulate --cards h200 nvtranscode --json -i long.mp4 -o long-out.mp4 --quality 18 --work-dir work
    reported backend software
    same long.mp4 long-out.mp4
}

test_beside_and_after_release_0_1_0() {
    needs jq
    needs_release
    goes_on_in_software_with_a_folder_of_the_release
    # It counts a reservation as a slot, and a session on the CUDA cores as nothing.
    export NVSIM_MACHINE=$PWD/machine NVT_SESSION_LIMIT=1
    mkdir machine
    ff -f lavfi -i "$(picture 0.2)" "${x264[@]}" in.mp4
    hold nvtranscode "${CUDA[@]}" --name listed
    expect_equal "$(simulate "$release" status --json | jq -c '[.slots_used, .devices[0].sessions, .devices[0].load]')" '[0,0,0]'
    expect_status 0 simulate "$release" -i in.mp4 -o out.mp4 --backend nvenc --when-full fail
    expect_equal "$(cat stderr)" ''
    simulate nvtranscode run sh -c ': >reserved; exec sleep 300' 7>&- &
    wait_until 60 test -e reserved
    expect_status 75 simulate "$release" -y -i in.mp4 -o out.mp4 --backend nvenc --when-full fail
    said '1 by sh'
    kill -9 "$holder"
    wait "$holder" 2>/dev/null || true
}

run_tests "$@"
