#!/usr/bin/env bash
# A file in chunks gives what a serial run gives.
# shellcheck source=../support/chunks.sh
source "$(dirname "$0")/../support/chunks.sh"

test_open_gops() {
    local sim=(--cards l40)
    clip in.mp4 "$seconds" -g 12 -bf 3 -x264-params open-gop=1
    as_serial in.mp4 out.mp4 --backend nvenc --bframes 2
    reported decoder nvdec
}

test_open_gops_of_hevc_and_mpeg2() {
    local sim=(--cards l40)
    ff -f lavfi -i "$(picture "$seconds")" -c:v libx265 -preset ultrafast -pix_fmt yuv420p \
        -x265-params keyint=12:crf=16:log-level=error in.mkv
    as_serial in.mkv out.mkv --backend nvenc --codec hevc
    ff -f lavfi -i "$(picture "$seconds")" -c:v mpeg2video -q:v 2 -bf 2 -pix_fmt yuv420p in.ts
    as_serial in.ts out.ts --backend nvenc
}

# A shard's one worker takes every other chunk. FFmpeg 5.1 makes its H.264 decoder anew unless it goes on at an IDR.
test_a_decoder_goes_on_to_later_chunks() {
    local sim=(--cards l40) input shard
    ff -f lavfi -i "$(picture 8 10 144x144)" -pix_fmt yuv420p in.y4m
    ff -i in.y4m "${x264[@]}" -g 10 idr.mp4 -c:v mpeg2video -q:v 2 -bf 2 -g 9 mpeg2.mkv \
        "${x264[@]}" -g 10 -bf 3 -x264-params open-gop=1 open.mp4 \
        -c:v libx265 -preset ultrafast -x265-params keyint=10:crf=16:log-level=error hevc.mkv \
        -c:v libvpx-vp9 -deadline realtime -cpu-used 8 -crf 10 -b:v 0 -g 10 vp9.webm
    for input in idr.mp4 mpeg2.mkv open.mp4 hevc.mkv vp9.webm; do
        for shard in 0/2 1/2; do
            job 0 $input out.mp4 --backend nvenc --decoder nvdec --work-dir "work-$input" --shard $shard --parallel 1
            [[ $input == open.mp4 ]] || expect_match '^calls.cuvidCreateDecoder 1$' counts
        done
        job 0 $input out.mp4 --backend nvenc --work-dir "work-$input" --join
        reported chunks 4
        judged $input out.mp4
    done
}

test_variable_frame_rate() {
    local sim=(--cards l40)
    clip in.mkv "$seconds" -g 10 -vf "select='lt(mod(n,17),9)+not(mod(n,5))'" -fps_mode vfr
    as_serial in.mkv out.mp4 --backend nvenc --bframes 3
    as_serial --unlike-input in.mkv out.mp4 --backend nvenc --fps 30
}

test_an_edit_list_and_a_range() {
    clip whole.mp4 $((seconds + 1)) -g 15
    ff -ss 0.9 -i whole.mp4 -c copy in.mp4
    as_serial in.mp4 out.mp4 --bframes 0
    reported backend software
    as_serial --unlike-input whole.mp4 out.mp4 --bframes 0 --start 0.7 --duration $((seconds - 1))
}

test_recordings_that_were_cut_and_joined() {
    clip wraps.ts 3 -g 10 -output_ts_offset 95441
    tail -c +$((188 * 60 + 1)) wraps.ts >late.ts
    as_serial --unlike-input late.ts out.mp4 --bframes 0
    cat wraps.ts wraps.ts >twice.ts
    as_serial --unlike-input twice.ts out.mp4 --bframes 0
    # The second half's parameter sets are not those of the file's header.
    ff -f lavfi -i "$(picture 1.6)" "${x264[@]}" -g 10 first.mp4 -vf vflip "${x264[@]}" -g 10 -coder ac second.mp4
    printf 'file %s.mp4\n' first second >list
    ff -f concat -i list -c copy in.mkv
    faithful in.mkv out.mp4 --parallel 4
}

key_frames() {
    awk -F, '$4 ~ /K/ { print $1 }' "$1" | xargs
}

test_key_frames_stay_where_they_were_asked() {
    local sim=(--cards l40)
    clip in.mp4 "$seconds" -g 9
    as_serial in.mp4 out.mp4 --backend nvenc --gop 14
    expect_alike "$(key_frames chunked.packets)" "$(key_frames serial.packets)" "the key frames"
    as_serial --unlike-input in.mp4 'out-{rung}.mp4' --backend nvenc --ladder 144p,96p --segment 0.5
    expect_alike "$(key_frames chunked.packets)" "$(key_frames serial.packets)" "the key frames of a ladder"
    same --min-psnr 24 in.mp4 out-96p.mp4
}

test_what_cannot_be_cut_runs_whole() {
    ff -f lavfi -i "$(picture 2)" "${x264[@]}" -g 10 raw.h264 "${x264[@]}" -g 10 -x264-params intra-refresh=1 refresh.mp4
    for input in raw.h264 refresh.mp4; do
        faithful "$input" out.mp4 --parallel 3
        reported chunks 1
    done
    # Times in decoding order, which the packets do not betray.
    ff -r 25 -i raw.h264 -c copy in.mp4
    job 0 in.mp4 serial.mp4 --parallel 1
    job 0 in.mp4 out.mp4 --parallel 3 --verbose
    said 'starting over without chunks'
    reported chunks 1
    same serial.mp4 out.mp4
}

test_auto_uses_every_gpu_that_matches() {
    local sim=(--cards "rtx4090,rtx4090,rtx2080" --time-scale 100)
    repeated in.mp4 12
    faithful in.mp4 out.mp4 --verbose
    said 'encoded chunk .* on GPU 0'
    said 'encoded chunk .* on GPU 1'
    said 'no further chunks on GPU 2: its parameter sets differ'
    expect_no_match 'encoded chunk .* on GPU 2' stderr
    sim=(--cards rtx4060)
    job 0 in.mp4 out.mp4 --fps 2
    reported chunks 1
    unset sim
    job 0 in.mp4 out.mp4 --fps 2
    reported chunks 1
}

test_the_cpu_decodes_when_nvdec_is_the_limit() {
    local sim=(--time-scale 1 --set NVSIM_DECODE_FPS=1 --set NVSIM_TOKEN=1)
    repeated in.mp4 30
    job 0 in.mp4 out.ts --verbose
    said 'decoded by NVDEC'
    said 'decoded by the CPU'
    reported frames 750
}

# The question stalls all of a real GPU's work. FFmpeg puts it once for each decoder.
test_the_number_of_nvdec_engines_is_asked_once() {
    local sim=(--cards l40 --time-scale 1 --set NVSIM_DECODE_FPS=1 --set NVSIM_TOKEN=1)
    repeated in.mp4 30
    job 0 in.mp4 out.ts
    expect_equal $(($(count calls.cuvidGetDecoderCaps) - $(count calls.cuvidCreateDecoder))) 1 "the job's own questions"
}

test_a_lost_gpu_loses_no_frame() {
    local sim=(--cards "rtx4090,rtx4090" --time-scale 50 --fault nvEncLockBitstream:60:lost)
    clip in.mp4 4 -g 10
    faithful in.mp4 out.mp4 --backend nvenc --parallel 3 --bframes 2
    said 'going on with a new NVENC session'
    reported frames 100
    reported chunks '([3-9]|[1-9][0-9]+)'
    rm -r "$NVT_STATE_DIR"
    sim=(--fault nvEncLockBitstream:60:lost)
    faithful in.mp4 out.mp4 --parallel 3
    said 'starting over in software'
}

sessions_are() {
    [[ $(simulate --machine machine --counts | awk '$1 == "machine.sessions" { print $2 }') == "$1" ]]
}

test_borrowed_sessions_go_back() {
    local on=(simulate --machine machine --session-limit 3) pid
    export NVT_SESSION_LIMIT=3
    mkdir machine
    repeated in.mp4 3600
    "${on[@]}" --time-scale 200 nvtranscode -i in.mp4 -o out.mp4 --parallel 3 --quiet &
    pid=$!
    wait_until 60 sessions_are 3
    "${on[@]}" nvtranscode -i second.mp4 -o other.mp4 --backend nvenc --quiet
    same second.mp4 other.mp4
    [[ ! -e out.mp4 ]] || fail "the other job had to wait until the first was done"
    wait_until 60 sessions_are 3
    kill -TERM "$pid"
    expect_status 143 wait "$pid"
    packets out.partial.mp4 | cut -d, -f1 | sort -n |
        awk 'NR > 2 && $1 - last != step { gaps++ } { step = $1 - last; last = $1 } END { exit gaps || !NR }' ||
        fail "a picture is missing from the partial output"
}

test_software_under_a_peak_gives_the_same_bytes_whoever_takes_a_chunk() {
    ff -f lavfi -i testsrc2=s=96x64:r=30:d=20,noise=alls=60:allf=t:all_seed=1 "${x264[@]}" -g 30 in.mp4
    local options=(--backend software --threads 1 --quality 20 --max-bitrate 100k --buffer-size 200k) shard
    job 0 in.mp4 alone.h264 "${options[@]}" --work-dir alone --parallel 1
    reported chunks 10
    for shard in 0/2 1/2; do job 0 in.mp4 shared.h264 "${options[@]}" --work-dir shared --parallel 1 --shard $shard; done
    expect_status 0 nvtranscode join --work-dir shared
    same shared.h264
    has frames=600
    cmp alone.h264 shared.h264
}

test_rate_and_quality_at_seams() {
    local sim=(--cards l40) backend chunks aim
    chunks=$(rounds 2 4)
    ff -f lavfi -i "$(picture $((3 * chunks)))" -vf noise=alls=6:allf=t "${x264[@]}" -g 25 in.mp4
    for backend in nvenc software; do
        aim=(--quality 4)
        [[ $backend != nvenc ]] || aim=(--quality auto --bitrate 290k) # its constant quality takes no buffer
        job 0 in.mp4 out.mp4 --backend "$backend" --parallel "$chunks" "${aim[@]}" --max-bitrate 300k --buffer-size 300k
        reported chunks "$chunks"
        packets out.mp4 | awk -F, '{ level = (level > 12000 ? level - 12000 : 0) + 8 * $5 } level > 300000 { exit 1 }' ||
            fail "$backend: the decoder's buffer runs dry"
        # Few pictures provoke that. What rules it out is that no chunk needs more than half of the buffer.
        packets out.mp4 | awk -F, '{ level = (NR % 75 != 1 && level > 12000 ? level - 12000 : 0) + 8 * $5 } level > 150000 { exit 1 }' ||
            fail "$backend: a chunk leaves too little of the buffer to the next"
        job 0 in.mp4 out.mp4 --backend "$backend" --parallel "$chunks" --quality auto --bitrate 400k
        ff -i out.mp4 -i in.mp4 -lavfi psnr=stats_file=psnr -f null -
        # The mean of the half second on each side of a seam.
        sed 's/.*psnr_y:\([0-9.]*\).*/\1/' psnr | awk '{ db[NR] = $1 } END {
            if (NR < 150) { print "nothing, with " NR " frames"; exit 1 }
            for (seam = 75; seam < NR; seam += 75) {
                for (step = i = 0; i < 12; i++) step += (db[seam + 1 + i] - db[seam - i]) / 12
                if (step > 2 || step < -2) { print step " dB at frame " seam; exit 1 }
            } }' >step || fail "$backend: a step of $(cat step)"
    done
}

run_tests "$@"
