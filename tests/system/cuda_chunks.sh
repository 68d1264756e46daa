#!/usr/bin/env bash
# Chunks on the CUDA back end meet a bitrate together, and share one decoder's buffer.
# shellcheck source=../support/cuda_rates.sh
source "$(dirname "$0")/../support/cuda_rates.sh"

test_chunks_land_in_one_pass() {
    slow_case "it runs several jobs"
    ff -f lavfi -i 'testsrc2=s=96x64:r=30:d=10.4,noise=alls=40:all_seed=1,rotate=t/3' "${x264[@]}" -g 26 in.mp4
    local parallel
    for parallel in auto 2 4; do
        job 0 in.mp4 out.mp4 "${CUDA[@]}" --bitrate 60k --parallel $parallel
        reported chunks "${parallel/auto/1}"
        passes 1
        lands out.mp4 10.4 60
    done
}

# One chunk is a still, whose QP has far to fall, and another meets grain that the model does not foresee.
test_so_do_short_chunks_of_unlike_scenes() {
    local scene=testsrc2=s=96x64:r=30 lookahead
    ff -f lavfi -i "$scene,noise=alls=60:all_seed=1,trim=end_frame=1,tpad=stop=74:stop_mode=clone[a];smptebars=s=96x64:r=30:d=1[b];
        $scene:d=6.5,noise=alls=40:allf=t:all_seed=1[c];[a][b][c]concat=3" -c:v ffv1 -g 1 in.mkv
    for lookahead in auto 0; do
        job 0 in.mkv out.mp4 "${CUDA[@]}" --bitrate 24k --parallel 4 --lookahead $lookahead
        passes 1
        lands out.mp4 10 24 4
    done
}

test_so_do_chunks_under_a_peak_that_is_near() {
    slow_case "it runs several jobs"
    moving in.mp4 12
    local words
    for words in '--parallel 8' '--work-dir work'; do
        # shellcheck disable=SC2086 # several words
        job 0 in.mp4 out.mp4 "${CUDA[@]}" --bitrate 120k --max-bitrate 132k --buffer-size 90k $words
        reported chunks '[23]'
        passes 1
        lands out.mp4 12 120
        holds_peak out.mp4 132 90
    done
}

# The other pictures must then stay near the peak. With no buffer-size, the buffer is a second's.
test_and_have_all_of_it_to_make_up_for_a_black_scene() {
    slow_case "it runs several jobs"
    moving in.mp4 12 "drawbox=c=black:t=fill:enable='between(t,4,6.5)'"
    local words
    for words in '--parallel 4' '--work-dir work' '--parallel 4 --tune low-latency --rate-control vbr'; do
        # shellcheck disable=SC2086 # several words
        job 0 in.mp4 out.mp4 "${CUDA[@]}" --bitrate 100k --max-bitrate 135k $words
        # A work folder's are 15 s long here.
        if [[ $words == *work-dir* ]]; then reported chunks 1; else reported chunks '[2-9]'; fi
        same --min-psnr 22 in.mp4 out.mp4
        lands out.mp4 12 100
        holds_peak out.mp4 135 135
    done
}

# Noise begins shortly before each boundary, so a chunk would like to end with an empty buffer.
test_a_chunk_leaves_the_next_one_its_part_of_the_buffer() {
    slow_case "it runs several jobs"
    moving in.mp4 6 "drawbox=c=gray:t=fill,noise=alls=100:allf=t:all_seed=1:enable='gt(n,30)*lt(mod(n+12,60),24)'"
    local words
    for words in '' '--bframes 0 --lookahead 0' '--tune low-latency --rate-control vbr'; do
        rm -rf work
        # shellcheck disable=SC2086 # several words
        job 0 in.mp4 out.mp4 "${CUDA[@]}" --quality 5 --max-bitrate 100k --gop 60 --work-dir work $words
        reported chunks 3
        holds_peak out.mp4 100 100
    done
}

# With B-frames, a pause at a chunk's end brings bits only after the next one's first pictures have left the buffer.
test_so_a_short_burst_is_no_chunk_of_its_own() {
    ff -f lavfi -i "testsrc2=s=96x64:r=30,noise=alls=60:all_seed=1,rotate=t,settb=1/6000,
        setpts='(N-0.9*clip(N-60,0,19)+80*gte(N,80))/30/TB'" -frames:v 110 -vsync vfr -enc_time_base 1/6000 "${x264[@]}" -bf 0 \
        -g 10 -sc_threshold 0 in.mkv
    job 0 in.mkv out.mp4 "${CUDA[@]}" --quality 5 --max-bitrate 100k --buffer-size 75k --gop 60 --work-dir work
    reported chunks 2
    holds_peak out.mp4 100 75
    expect_status 0 nvtranscode join --work-dir work -o joined.mp4
    expect_alike "$(packets joined.mp4)" "$(packets out.mp4)" "the packets"
}

# The pause comes when the input has just enough late pictures, of which that rung keeps half.
test_nor_is_one_for_a_rung_at_half_the_frame_rate() {
    ff -f lavfi -i "color=gray:s=96x64:r=30:d=24,noise=alls=100:all_seed=1,noise=alls=100:allf=t:all_seed=2:enable='lt(t,16)',
        select='not(between(n,246,475))'" -vsync vfr "${x264[@]}" -g 1 in.mkv
    job 0 in.mkv '{rung}.mp4' "${CUDA[@]}" --ladder 64p,60p@half --quality 5 --max-bitrate 80k --buffer-size 240k --parallel 3
    holds_peak 64p.mp4 80 240
    holds_peak 60p@half.mp4 80 240
}

test_chunks_at_a_low_frame_rate_use_their_peak() {
    ff -f lavfi -i 'testsrc2=s=96x64:r=15:d=12,noise=alls=40:all_seed=1,rotate=t/3' "${x264[@]}" -g 15 in.mp4
    job 0 in.mp4 out.mp4 "${CUDA[@]}" --quality 5 --max-bitrate 45k --buffer-size 90k --gop 2s --work-dir work
    reported chunks '[3-9]'
    lands out.mp4 12 45 10
    holds_peak out.mp4 45 90
}

test_and_those_of_a_constant_bitrate() {
    slow_case "it runs several jobs"
    moving in.mp4 14
    local words
    for words in '--parallel 8' '--work-dir work'; do
        # shellcheck disable=SC2086 # several words
        job 0 in.mp4 out.mp4 "${CUDA[@]}" --rate-control cbr --filler --bitrate 120k --buffer-size 42k $words
        reported chunks '[23]'
        lands out.mp4 14 120
        holds_peak out.mp4 120 42
    done
}

# page FILE SECONDS ROW [FILTER]: a part of a long page of black and white dots, from ROW on, by the frame's number n.
page() {
    ff -f lavfi -i "color=gray:s=48x1024:r=30,noise=alls=100:all_seed=1,lutyuv=y='255*gt(val,110)':u=128:v=128,scale=96:2048,
        trim=end_frame=1,loop=-1:1,setpts=N/30/TB,crop=96:64:0:'mod($3,1900)'${4:+,$4}" -t "$2" "${x264[@]}" -g 30 \
        -sc_threshold 0 "$1"
}

# Half a second of scrolling after each pause, in which the buffer fills.
SCROLLS='150*floor(n/50)+10*max(mod(n,50)-35,0)'

# in_two_chunks QUALITY PEAK_KILOBITS LEAST_PSNR: in.mp4 to out.mp4.
in_two_chunks() {
    job 0 in.mp4 out.mp4 "${CUDA[@]}" --quality "$1" --max-bitrate "$2k" --work-dir work --parallel 1
    reported chunks 2
    same --min-psnr "$3" in.mp4 out.mp4
    holds_peak out.mp4 "$2" "$2"
}

# The key frame has a high QP to fit, and the pictures after it have a low one, at which they would sharpen it.
test_a_chunks_key_frame_does_not_pay_for_the_pictures_after_it() {
    page in.mp4 4 'floor(n/20)'
    in_two_chunks 10 30 20
}

# In ten frames of noise at the end, which take all that the buffer has.
test_the_last_chunk_spends_the_reserve() {
    moving in.mp4 4 "drawbox=c=gray:t=fill,noise=alls=100:allf=t:all_seed=1:enable='gte(n,110)'"
    in_two_chunks 5 200 14
    local kilobits
    kilobits=$(packets out.mp4 | tail -n 16 | awk -F, '{ bytes += $5 } END { print int(bytes / 125) }')
    ((kilobits > 200)) || fail "the end has only $kilobits kbit"
}

test_a_second_pass_that_aims_at_the_peak_is_made_in_one_piece() {
    slow_case "it makes two passes of a long clip"
    page in.mp4 20 "$SCROLLS" "drawbox=c=black:t=fill:enable='between(t,4,7)'"
    job 0 in.mp4 out.mp4 "${CUDA[@]}" --bitrate 50k --max-bitrate 60k --verbose
    said 'in chunks of'
    reported chunks 1
    same --min-psnr 18 in.mp4 out.mp4
    lands out.mp4 20 50
    holds_peak out.mp4 60 60
}

test_or_in_a_work_folders_single_chunk_which_has_all_of_the_buffer() {
    slow_case "it makes two passes of a long clip"
    moving in.mp4 30 "drawbox=c=black:t=fill:enable='gt(mod(t,10),6.3)'"
    job 0 in.mp4 out.mp4 "${CUDA[@]}" --bitrate 100k --max-bitrate 125k --buffer-size 250k --work-dir work --verbose
    said 'in chunks of'
    reported chunks 1
    same --min-psnr 22 in.mp4 out.mp4
    lands out.mp4 30 100
    holds_peak out.mp4 125 250
}

test_or_in_longer_chunks_which_replace_the_first_ones() {
    slow_case "it makes several passes of a long clip"
    moving in.mp4 30 fade=out:st=22:d=1
    local options=("${CUDA[@]}" --bitrate 100k --max-bitrate 130k --buffer-size 13k --work-dir work) shard
    for shard in 0/2 1/2; do job 0 in.mp4 out.mp4 "${options[@]}" --shard $shard; done
    expect_equal "$(find work -name 'chunk-*' | wc -l)" 15 "the first pass's chunks"
    job 0 in.mp4 out.mp4 "${options[@]}" --verbose
    said 'in chunks of about 20 s'
    reported chunks 2
    expect_equal "$(find work -name 'chunk-*' | wc -l)" 2 "the chunks kept"
    same --min-psnr 18 in.mp4 out.mp4
    holds_peak out.mp4 130 13
    expect_status 0 nvtranscode join --work-dir work -o joined.mp4
    expect_alike "$(packets joined.mp4)" "$(packets out.mp4)" "the packets"
    echo length=0 >work/corrected-plan
    job 1 in.mp4 out.mp4 "${options[@]}"
    said 'corrected-plan is damaged'
}

test_a_work_folder_cuts_an_input_that_is_longer_than_it_says() {
    moving in.mp4 6
    ff -i in.mp4 -an -c copy part.ts
    cat part.ts part.ts part.ts part.ts >in.ts
    job 0 in.ts out.mp4 "${CUDA[@]}" --bitrate 100k --max-bitrate 200k --buffer-size 200k --work-dir work
    reported chunks '[23]'
    reported frames 720
    holds_peak out.mp4 200 200
}

test_near_the_peak_a_pause_takes_the_bits_that_the_buffer_has_no_room_for() {
    page in.mp4 12 "$SCROLLS"
    job 0 in.mp4 out.mp4 "${CUDA[@]}" --bitrate 75k --max-bitrate 80k --work-dir work --parallel 1
    passes 1
    same --min-psnr 15 in.mp4 out.mp4
    lands out.mp4 12 75
    holds_peak out.mp4 80 80
}

run_tests "$@"
