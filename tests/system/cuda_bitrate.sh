#!/usr/bin/env bash
# Jobs on the CUDA back end meet a variable bitrate, or say why not.
# shellcheck source=../support/cuda_rates.sh
source "$(dirname "$0")/../support/cuda_rates.sh"

ENDS_IN_BLACK=fade=out:st=6:d=1
MOSTLY_BLACK=fade=out:st=3:d=0.01

# Matroska states one frame rate, whatever the times say.
test_the_bitrate_and_the_peak_go_by_time_where_the_frame_rate_varies() {
    slow_case "it runs several jobs"
    local times words peak='--max-bitrate 130k --buffer-size 100k'
    for times in 'N/10+max(N-40,0)*(1/60-1/10)' 'N/60+max(N-360,0)*(1/10-1/60)'; do
        ff -f lavfi -i "testsrc2=s=96x64:r=30,noise=alls=40:all_seed=1,rotate=t/3,settb=1/600,setpts='(${times//,/\\,})/TB'" \
            -frames:v 403 -vsync vfr -enc_time_base 1/600 "${x264[@]}" -g 30 in.mkv
        for words in '' "$peak" "$peak --bframes 0 --lookahead 0" "$peak --parallel 2" '--rate-control cbr --filler --buffer-size 100k'; do
            # shellcheck disable=SC2086 # several words
            job 0 in.mkv out.mp4 "${CUDA[@]}" --bitrate 100k $words
            [[ $words == *parallel* ]] || passes 1 # a short chunk's fast part cannot make up for its slow part
            lands out.mp4 "$(ffprobe -v error -show_entries format=duration -of csv=p=0 out.mp4)" 100
            [[ -z $words ]] || holds_peak out.mp4 "$([[ $words == *cbr* ]] && echo 100 || echo 130)" 100
        done
    done
}

# timed FILE FRAMES TIME: each frame is at TIME, in thirtieths of a second, by its number N.
timed() {
    ff -f lavfi -i "testsrc2=s=96x64:r=30,noise=alls=40:all_seed=1,rotate=t/3,settb=1/6000,setpts='($3)/30/TB'" -frames:v "$2" \
        -vsync vfr -enc_time_base 1/6000 -c:v ffv1 "$1"
}

# As from a camera that slows down in the dark, or a sender that speeds up.
test_so_they_do_at_a_low_delay() {
    slow_case "it runs several jobs"
    local times words vbr='--tune low-latency --rate-control vbr' peak='--max-bitrate 130k --buffer-size 100k'
    for times in '3*N-2.5*max(N-40,0)' 'N/2+2.5*max(N-360,0)'; do
        timed in.mkv 403 "$times"
        for words in "$vbr --bframes 0" "$vbr $peak" "$vbr $peak --bframes 0" '--preset live --filler' \
            '--preset live --filler --bframes 0'; do
            # shellcheck disable=SC2086 # several words
            job 0 in.mkv out.mp4 "${CUDA[@]}" --bitrate 100k $words
            passes 1
            same --min-psnr 18 in.mkv out.mp4
            lands out.mp4 "$(ffprobe -v error -show_entries format=duration -of csv=p=0 out.mp4)" 100
            [[ $words != *max* ]] || holds_peak out.mp4 130 100
            [[ $words != *live* ]] || holds_peak out.mp4 100 100
        done
    done
}

# With no B-frames a picture leaves before the time of the next is known.
test_and_where_bursts_follow_slow_frames() {
    timed in.mkv 150 'N+19*(clip(N,20,40)-20)-0.95*(clip(N,40,70)-40)'
    job 0 in.mkv out.mp4 "${CUDA[@]}" --preset live --bframes 0 --filler --bitrate 100k --buffer-size 100k --gop 15
    same out.mp4
    has frames=150
    holds_peak out.mp4 100 100
}

# The first DTS values are made up, and stay close together.
test_and_where_a_stream_begins_with_them() {
    timed in.mkv 90 'N+24*min(N,6)'
    job 0 in.mkv out.mp4 "${CUDA[@]}" --tune low-latency --filler --bitrate 100k --buffer-size 100k
    same out.mp4
    has frames=90
    holds_peak out.mp4 100 100
}

test_but_jitter_takes_no_bits_from_a_short_buffer() {
    timed even.mkv 90 N
    timed bursts.mkv 90 'N+0.95*(3-mod(N+3,4))'
    local name
    for name in even bursts; do
        job 0 $name.mkv $name.mp4 "${CUDA[@]}" --preset low-latency --bitrate 100k --buffer-size 8k
        packets $name.mp4 | cut -d, -f5 >$name.sizes
    done
    same --min-psnr 18 bursts.mkv bursts.mp4
    expect_alike "$(cat bursts.sizes)" "$(cat even.sizes)" "the packets' sizes"
}

# MP4 states the mean frame rate, so after a dropout the other frames come faster than that.
test_a_short_buffer_holds_where_frames_come_evenly_but_faster_than_stated() {
    ff -f lavfi -i "testsrc2=s=96x64:r=30:d=6,noise=alls=40:all_seed=1,rotate=t/3,select='not(between(n,100,119))'" \
        -vsync vfr "${x264[@]}" in.mp4
    local words
    for words in '' --filler '--rate-control vbr --max-bitrate 150k'; do
        # shellcheck disable=SC2086 # several words
        job 0 in.mp4 out.mp4 "${CUDA[@]}" --preset low-latency --bitrate 100k --buffer-size 12k $words
        same --min-psnr 18 in.mp4 out.mp4
        holds_peak out.mp4 "$([[ $words == *max* ]] && echo 150 || echo 100)" 12
    done
}

# A screen that pauses, under a short buffer; a camera with a frame a second; and a sender that stalls and catches up.
test_a_live_average_goes_by_the_true_times() {
    slow_case "it runs several jobs"
    local row fps frames time words
    for row in '60|320|N/60+0.9*floor(N/20)|--preset low-latency --max-bitrate 500k' '1|40|N+0.4*random(0)|--bitrate 20k' \
        '30|330|(N+0.95*between(N,120,179)*(179-N))/30|'; do
        IFS='|' read -r fps frames time words <<<"$row"
        ff -f lavfi -i "testsrc2=s=96x64:r=$fps,noise=alls=40:all_seed=1,rotate=t/3,settb=1/1000,setpts='($time)/TB'" \
            -frames:v "$frames" -vsync vfr -enc_time_base 1/1000 "${x264[@]}" -bf 0 in.mp4
        # shellcheck disable=SC2086 # several words
        job 0 in.mp4 out.mp4 "${CUDA[@]}" --tune low-latency --rate-control vbr --bitrate 100k $words
        passes 1
        lands out.mp4 "$(ffprobe -v error -show_entries format=duration -of csv=p=0 out.mp4)" "$((fps == 1 ? 20 : 100))"
    done
}

test_a_buffer_of_less_than_a_frame_is_raised_with_a_notice() {
    moving in.mp4 1
    job 0 in.mp4 out.mp4 "${CUDA[@]}" --rate-control cbr --bitrate 300k --buffer-size 3000
    said 'raising buffer-size from 3000 to 10000'
    job 0 in.mp4 out.mp4 "${CUDA[@]}" --rate-control cbr --bitrate 300k --buffer-size 10k
    expect_no_match buffer-size stderr
}

test_nor_do_long_bursts_spoil_the_pictures() {
    slow_case "it runs several jobs"
    local row words
    for row in 'gte(N,60)*(9-mod(N,10))|95' 'between(N,120,179)*(179-N)|70'; do
        timed in.mkv 300 "N+0.95*${row%|*}"
        for words in '--preset live' '--preset low-latency' '--tune low-latency --rate-control vbr'; do
            # shellcheck disable=SC2086 # several words
            job 0 in.mkv out.mp4 "${CUDA[@]}" --bitrate 100k $words
            same --min-psnr 12 in.mkv out.mp4
            lands out.mp4 10 100 $((105 - ${row#*|}))
            [[ $words != *live ]] || holds_peak out.mp4 100 100
        done
    done
}

# grainy FILE SOURCE RATE STRENGTH: ten seconds, of which the first two are black.
grainy() {
    ff -f lavfi -i "$2=s=96x64:r=$3:d=10,noise=alls=$4:allf=t:all_seed=1,drawbox=c=black:t=fill:enable='lt(t,2)'" \
        "${x264[@]}" -crf 12 -g 30 "$1"
}

# A few steps of QP decide whether the grain is coded at all, and so multiply the bits.
test_one_pass_finds_the_qp_for_grain_under_a_near_peak() {
    grainy in.mp4 smptebars 24 20
    job 0 in.mp4 out.mp4 "${CUDA[@]}" --bitrate 100k --max-bitrate 130k --buffer-size 65k --bframes 0 --parallel 1
    same --min-psnr 22 in.mp4 out.mp4
    passes 1
    lands out.mp4 10 100
    holds_peak out.mp4 130 65
}

test_and_spends_no_more_on_it_than_is_lacking() {
    grainy in.mp4 testsrc2 15 20
    job 0 in.mp4 out.mp4 "${CUDA[@]}" --bitrate 60k --max-bitrate 120k --bframes 0
    passes 1
    lands out.mp4 10 60
}

test_a_clip_that_is_short_of_its_bitrate_ends_by_spending_the_buffer() {
    moving in.mp4 10 fade=in:st=3:d=0.01
    job 0 in.mp4 out.mp4 "${CUDA[@]}" --bitrate 100k --max-bitrate 118k --buffer-size 236k --parallel 1
    same --min-psnr 22 in.mp4 out.mp4
    lands out.mp4 10 100
    holds_peak out.mp4 118 236
}

test_a_second_pass_spends_what_a_black_end_leaves() {
    slow_case "it runs several jobs"
    moving in.mp4 10 $ENDS_IN_BLACK
    local words
    for words in '' '--parallel 4 --max-bitrate 300k' '--tune low-latency --rate-control vbr'; do
        # shellcheck disable=SC2086 # several words
        job 0 in.mp4 out.mp4 "${CUDA[@]}" --bitrate 100k $words
        same --min-psnr 22 in.mp4 out.mp4
        passes 2
        lands out.mp4 10 100
        expect_no_match 'of its bitrate' stdout
    done
}

test_a_large_buffer_lets_it_aim_far_above_the_peak() {
    moving in.mp4 10 fade=out:st=4:d=0.01
    job 0 in.mp4 out.mp4 "${CUDA[@]}" --bitrate 100k --max-bitrate 130k --buffer-size 800k --parallel 1
    lands out.mp4 10 100
    holds_peak out.mp4 130 800
}

test_it_is_the_last_if_it_has_had_all_of_the_peak() {
    moving in.mp4 10 $ENDS_IN_BLACK
    job 0 in.mp4 out.mp4 "${CUDA[@]}" --bitrate 100k --max-bitrate 122k
    passes 2
    said 'of its bitrate: .*not within max-bitrate'
}

test_or_so_nearly_all_that_the_rest_would_not_do() {
    slow_case "it is a rarer case"
    moving in.mp4 10 $MOSTLY_BLACK
    job 0 in.mp4 out.mp4 "${CUDA[@]}" --bitrate 100k --max-bitrate 135k --buffer-size 570k --parallel 1
    passes 2
    said 'of its bitrate: .*not within max-bitrate'
}

test_one_that_cannot_land_is_made_if_it_comes_much_nearer() {
    moving in.mp4 10 $MOSTLY_BLACK
    local options=("${CUDA[@]}" --bitrate 100k --max-bitrate 200k --buffer-size 200k)
    job 0 in.mp4 out.mp4 "${options[@]}"
    passes 2
    said 'starting over .* came to [34][0-9]%'
    said 'came to [78][0-9]% of its bitrate: .*not within max-bitrate'
    same --min-psnr 26 in.mp4 out.mp4
    lands out.mp4 10 80
    holds_peak out.mp4 200 200
    expect_status 0 simulate "${sim[@]}" nvtranscode -i in.mp4 -o - --format mpegts "${options[@]}"
    passes 1
    said 'came to [34][0-9]% of its bitrate: .*not within max-bitrate'
}

test_a_work_folders_chunks_are_long_enough_to_spare_it() {
    moving in.mp4 20 "drawbox=c=black:t=fill:enable='between(mod(t,10),2,4)'"
    job 0 in.mp4 out.mp4 "${CUDA[@]}" --bitrate 100k --max-bitrate 200k --buffer-size 200k --work-dir work
    reported chunks 2
    passes 1
    same --min-psnr 22 in.mp4 out.mp4
    lands out.mp4 20 100
    holds_peak out.mp4 200 200
}

test_a_hang_in_nvdec_does_not_take_the_gpu_from_it() {
    slow_case "it waits for a timeout"
    moving in.mp4 10 $ENDS_IN_BLACK
    sim=(--level driver --cards h200 --fault cuvidDecodePicture:40:hang)
    job 0 in.mp4 out.mp4 "${CUDA[@]}" --bitrate 100k --hang-timeout 8
    said 'decoding on the CPU from here: .*has not answered'
    passes 2
    reported decoder software
    same --min-psnr 22 in.mp4 out.mp4
    lands out.mp4 10 100
}

test_a_peak_that_gave_way_to_the_bitrate_does_not_prevent_it() {
    slow_case "it makes several passes"
    moving in.mp4 10 $ENDS_IN_BLACK
    printf 'bitrate = 40k\nmax-bitrate = 50k\n' >small.ini
    job 0 in.mp4 out.mp4 "${CUDA[@]}" --preset ./small.ini --bitrate 100k
    lands out.mp4 10 100
}

# In one piece, the second pass also has the bits that the first one's black chunk had lost.
test_a_pass_that_aims_too_high_is_taken_back() {
    ff -f lavfi -i "testsrc2=s=96x64:r=15:d=10,noise=alls=20:allf=t:all_seed=1,fade=in:st=3.6:d=0.01" "${x264[@]}" -g 30 in.mp4
    job 0 in.mp4 out.mp4 "${CUDA[@]}" --bitrate 60k --max-bitrate 90k --buffer-size 180k --parallel 3
    said 'starting over .* came to 1[0-9][0-9]%'
    lands out.mp4 10 60
}

test_the_parameter_sets_count_only_where_key_frames_keep_them() {
    slow_case "it runs several jobs"
    moving in.mp4 10
    job 0 in.mp4 out.mp4 "${CUDA[@]}" --bitrate 100k --gop 1
    lands out.mp4 10 100
    job 0 in.mp4 out.mpd "${CUDA[@]}" --bitrate 100k --gop 1
    passes 2
    job 0 in.mp4 out.mkv "${CUDA[@]}" --bitrate 100k --gop 1
    passes 1
    lands out.mkv 10 100
}

test_each_rung_gets_its_own_correction() {
    moving in.mp4 10 $ENDS_IN_BLACK
    job 0 in.mp4 '{rung}.mp4' "${CUDA[@]}" --ladder 64p:100k,56p,48p:40k --quality 20 --poster poster.png
    passes 2
    lands 64p.mp4 10 100
    lands 48p.mp4 10 40
    same --min-psnr 22 in.mp4 56p.mp4
    [[ -s poster.png ]]
}

test_a_work_folder_keeps_the_second_pass() {
    slow_case "it makes several passes"
    moving in.mp4 10 $ENDS_IN_BLACK
    job 0 in.mp4 out.mp4 "${CUDA[@]}" --bitrate 100k --work-dir work
    same --min-psnr 22 in.mp4 out.mp4
    passes 2
    lands out.mp4 10 100
    expect_status 0 nvtranscode join --work-dir work -o joined.mp4
    expect_alike "$(packets joined.mp4)" "$(packets out.mp4)" "the packets"
}

test_so_does_one_whose_job_started_over_for_its_audio() {
    moving video.mp4 10 $ENDS_IN_BLACK
    ff -f lavfi -i "$(beeps 5 440 8000)" first.aac
    ff -f lavfi -i "$(beeps 5 440 16000)" -ac 2 second.aac
    cat first.aac second.aac >both.aac
    ff -i video.mp4 -i both.aac -map 0:v -map 1 -c copy in.ts
    job 0 in.ts out.mp4 "${CUDA[@]}" --bitrate 100k --work-dir work
    said 'starting over, since'
    passes 2
    lands out.mp4 10 100
}

encoded() {
    expect_equal "$(grep -c 'encoded chunk' stderr)" "$1" "the chunks encoded"
}

test_a_resumed_job_makes_the_second_pass_and_goes_on_with_it() {
    moving in.mp4 10 $ENDS_IN_BLACK
    local options=("${CUDA[@]}" --bitrate 100k --work-dir work --verbose) shard
    for shard in 0/2 1/2; do job 0 in.mp4 out.mp4 "${options[@]}" --shard $shard; done
    cp -r work first
    job 0 in.mp4 out.mp4 "${options[@]}"
    passes 2
    encoded 5
    lands out.mp4 10 100
    # As a kill leaves it: first before the second pass has begun, and then in its middle.
    cp work/correction-1 first
    expect_status 1 nvtranscode join --work-dir first -o joined.mp4
    said 'missing shards 0/2, 1/2'
    rm work/chunk-00000[2-4]-0-pass-2 work/end-pass-2
    sed -i '/^step/d' work/correction-1 # the key is optional
    job 0 in.mp4 out.mp4 "${options[@]}"
    passes 1
    encoded 3
    same --min-psnr 22 in.mp4 out.mp4
    lands out.mp4 10 100
    mkdir other && cp work/correction-1 other
    job 1 in.mp4 out.mp4 "${options[@]}" --work-dir other
    said 'other/job is missing'
    echo aim.0=x >work/correction-1
    job 1 in.mp4 out.mp4 "${options[@]}"
    said 'correction-1 is damaged'
}

# Which encoder gets which chunk decides whether a black one's bits are lost, and can change from pass to pass. Here the
# first pass loses them, and those after it have none to lose.
test_a_pass_that_gained_by_chance_is_corrected_in_one_step_unless_it_is_the_sixth() {
    slow_case "it makes several passes"
    moving black.mp4 10 $ENDS_IN_BLACK
    moving in.mp4 10
    job 0 black.mp4 out.mp4 "${CUDA[@]}" --bitrate 100k --work-dir unlucky
    job 0 in.mp4 out.mp4 "${CUDA[@]}" --bitrate 100k --work-dir work --shard 0/5
    cp -r work last
    cp unlucky/correction-1 last/correction-5
    job 0 in.mp4 out.mp4 "${CUDA[@]}" --bitrate 100k --work-dir last
    passes 1
    said 'further passes did not mend that'
    cp unlucky/correction-1 work/correction-4
    job 0 in.mp4 out.mp4 "${CUDA[@]}" --bitrate 100k --work-dir work
    said 'starting over .* came to 1[1-4][0-9]%'
    passes 2
    same --min-psnr 22 in.mp4 out.mp4
    lands out.mp4 10 100
}

test_join_tells_of_a_miss_and_how_to_mend_it() {
    moving in.mp4 10 $ENDS_IN_BLACK
    local options=("${CUDA[@]}" --ladder '64p,48p:40k' --quality 20 --work-dir work) shard
    for shard in 0/2 1/2; do job 0 in.mp4 '{rung}.mp4' "${options[@]}" --shard $shard; done
    expect_status 0 nvtranscode join --work-dir work --json
    said "48p came to [67][0-9]% of its bitrate: join makes no second pass; .* without shard"
    expect_match '"kind": "note", [^}]*48p came to' stdout
    expect_no_match 64p.came stderr
    same --min-psnr 22 in.mp4 64p.mp4
    cp -r work older
    sed -i '/^average/d' older/rung-* # the key is optional
    expect_status 0 nvtranscode join -y --work-dir older
    expect_no_match bitrate stderr
    job 0 in.mp4 '{rung}.mp4' "${options[@]}"
    expect_status 0 nvtranscode join -y --work-dir work
    expect_no_match bitrate stderr
    lands 48p.mp4 10 40
}

test_a_resumed_job_makes_no_pass_that_would_gain_nothing() {
    slow_case "it runs several jobs"
    moving in.mp4 10 $ENDS_IN_BLACK
    job 0 in.mp4 out.mp4 "${CUDA[@]}" --bitrate 9M --work-dir work --shard 0/2
    job 0 in.mp4 out.mp4 "${CUDA[@]}" --bitrate 9M --work-dir work
    passes 1
    said 'cannot use that many bits'
}

test_a_miss_that_it_cannot_mend_is_told_after_one_pass() {
    moving in.mp4 10 $ENDS_IN_BLACK
    local row
    for row in '9M|cannot use that many bits; see the option filler$' '100k --min-qp 45|cannot use that many bits;' \
        '100k --max-bitrate 102k --buffer-size 50k|or not within max-bitrate' '5k --max-qp 20|need more.*size$'; do
        # shellcheck disable=SC2086 # several words
        job 0 in.mp4 out.mp4 "${CUDA[@]}" --bitrate ${row%|*}
        passes 1
        said "the video came to [0-9]+% of its bitrate: .*${row#*|}"
        expect_match '"kind": "note", [^}]*of its bitrate' stdout
    done
    expect_status 0 simulate "${sim[@]}" nvtranscode -i in.mp4 -o - --format mpegts "${CUDA[@]}" --bitrate 100k
    passes 1
    said 'in.mp4: the video came to .* an output that can be taken back'
    mv stdout piped.ts
    same piped.ts
    has frames=300
}

test_filler_lands_in_one_pass_where_nothing_else_would() {
    slow_case "it runs several jobs"
    moving in.mp4 10 $ENDS_IN_BLACK
    local words
    for words in 9000k '100k --max-bitrate 105k --parallel 2' '100k --min-qp 45 --parallel 4'; do
        # shellcheck disable=SC2086 # several words
        job 0 in.mp4 out.mp4 "${CUDA[@]}" --filler --bitrate $words
        expect_no_match bitrate stderr
        lands out.mp4 10 "${words%%k*}"
        [[ $words != *max* ]] || holds_peak out.mp4 105 105
    done
    expect_status 0 simulate "${sim[@]}" nvtranscode -i in.mp4 -o - --format mpegts "${CUDA[@]}" --filler --bitrate 100k
    mv stdout piped.ts
    lands piped.ts 10 100
    for words in 0/2 1/2; do job 0 in.mp4 joined.mp4 "${CUDA[@]}" --filler --bitrate 100k --work-dir work --shard $words; done
    expect_status 0 nvtranscode join --work-dir work
    same --min-psnr 22 in.mp4 joined.mp4
    lands joined.mp4 10 100
}

test_filler_does_not_wait_for_a_large_buffer_to_fill() {
    ff -f lavfi -i color=black:96x64:r=30:d=10 "${x264[@]}" in.mp4
    job 0 in.mp4 out.mp4 "${CUDA[@]}" --filler --bitrate 100k --max-bitrate 110k --buffer-size 2M
    passes 1
    lands out.mp4 10 100
}

test_no_pass_is_made_to_pad_very_long_pauses() {
    timed in.mkv 20 'N+6000*gte(N,10)'
    job 0 in.mkv out.mp4 "${CUDA[@]}" --filler --bitrate 100k
    passes 1
    said 'too long to fill; set fps'
}

test_other_back_ends_tell_that_they_do_not_pad() {
    moving in.mp4 1
    job 0 in.mp4 out.mp4 "${CUDA[@]}" --filler --bitrate 100k --backend software
    expect_match '"kind": "note", [^}]*ignored filler' stdout
    job 0 in.mp4 out.mp4 "${CUDA[@]}" --filler --bitrate 100k --backend software --rate-control cbr
    expect_no_match filler stdout
}

# As in a screen recording. A key frame follows each pause, so that is where chunks are cut.
test_pauses_at_the_ends_of_chunks_earn_bits() {
    slow_case "it runs several jobs"
    ff -f lavfi -i "testsrc2=s=96x64:r=30,noise=alls=40:all_seed=1,rotate=t/3,settb=1/600,setpts='(N/30+floor(N/30)+floor((N+1)/30))/TB'" \
        -frames:v 180 -vsync vfr -enc_time_base 1/600 "${x264[@]}" -g 30 in.mkv
    local words
    for words in '--parallel 1' '--parallel 3' '--parallel 1 --filler' '--work-dir work --filler' \
        '--tune low-latency --rate-control vbr --filler'; do
        # shellcheck disable=SC2086 # several words
        job 0 in.mkv out.mp4 "${CUDA[@]}" --bitrate 60k $words
        [[ $words == *latency* ]] || passes 1 # that tune makes up for no more than a second of a pause
        lands out.mp4 17 60
    done
}

test_so_do_the_steps_between_batches_with_no_lookahead() {
    ff -f lavfi -i "testsrc2=s=96x64:r=30,noise=alls=40:all_seed=1,rotate=t/3,settb=1/600,setpts='(N+floor(N/6))/30/TB'" \
        -frames:v 480 -vsync vfr -enc_time_base 1/600 "${x264[@]}" in.mkv
    job 0 in.mkv out.mp4 "${CUDA[@]}" --bitrate 100k --parallel 1 --bframes 0 --lookahead 0
    passes 1
    lands out.mp4 18.63 100 2
}

# A chunk's first DTS values are then those of the burst before it.
test_so_do_pauses_after_key_frames_and_the_peak_holds() {
    slow_case "it runs several jobs"
    ff -f lavfi -i "testsrc2=s=96x64:r=30,noise=alls=40:all_seed=1,rotate=t/3,settb=1/600,setpts='(N/30+2*floor((N+9)/10))/TB'" \
        -frames:v 100 -vsync vfr -enc_time_base 1/600 "${x264[@]}" -bf 0 -g 10 -sc_threshold 0 in.mp4
    local words
    for words in '' --filler; do
        job 0 in.mp4 out.mp4 "${CUDA[@]}" --bitrate 30k --parallel 8 $words
        passes 1
        lands out.mp4 23.33 30
    done
    for words in '--bitrate 50k --max-bitrate 60k' '--bitrate 50k --max-bitrate 60k --filler' \
        '--rate-control cbr --bitrate 60k --filler'; do
        # shellcheck disable=SC2086 # several words
        job 0 in.mp4 out.mp4 "${CUDA[@]}" --buffer-size 30k --parallel 8 $words
        holds_peak out.mp4 60 30
    done
}

# The second chunk's encoder sees only even steps, while its first DTS values are those of the burst.
test_the_peak_holds_where_a_steady_chunk_follows_a_burst() {
    ff -f lavfi -i "testsrc2=s=96x64:r=30,noise=alls=100:allf=t:all_seed=1:enable='between(n,68,100)',settb=1/6000,
        setpts='(N-0.97*clip(N-66,0,4))/30/TB'" -frames:v 130 -vsync vfr -enc_time_base 1/6000 "${x264[@]}" -bf 0 -g 70 \
        -sc_threshold 0 in.mp4
    local words shard
    for words in '--quality 10 --max-bitrate 300k' '--rate-control cbr --bitrate 300k --filler'; do
        rm -rf work
        # shellcheck disable=SC2086 # several words
        for shard in 0/2 1/2; do job 0 in.mp4 out.mp4 "${CUDA[@]}" --buffer-size 30k --work-dir work --shard $shard $words; done
        expect_status 0 nvtranscode join -y --work-dir work
        same out.mp4
        has frames=130
        holds_peak out.mp4 300 30
    done
}

# Filler leaves no slack in which a misjudged step could be forgotten, and after a pause it takes the whole buffer.
test_and_where_a_short_step_comes_unannounced() {
    local row
    for row in 'N-0.9*gte(N,24)+20*gte(N,70)|--bframes 0 --lookahead 0' 'N+20*gte(N,70)|'; do
        ff -f lavfi -i "testsrc2=s=96x64:r=30,settb=1/6000,setpts='(${row%|*})/30/TB'" -frames:v 90 -vsync vfr \
            -enc_time_base 1/6000 "${x264[@]}" -bf 0 in.mp4
        # shellcheck disable=SC2086 # several words
        job 0 in.mp4 out.mp4 "${CUDA[@]}" --rate-control cbr --filler --bitrate 300k --buffer-size 60k ${row#*|}
        same --min-psnr 22 in.mp4 out.mp4
        holds_peak out.mp4 300 60
    done
}

test_a_pause_between_chunks_refills_the_buffer() {
    ff -f lavfi -i "testsrc2=s=96x64:r=30,noise=alls=40:allf=t:all_seed=1,settb=1/600,setpts='3*N/TB'" -frames:v 8 \
        -vsync vfr -enc_time_base 1/600 "${x264[@]}" -g 1 in.mkv
    job 0 in.mkv out.mp4 "${CUDA[@]}" --bitrate 4k --max-bitrate 80k --buffer-size 240k --gop 1 --work-dir work --parallel 1
    reported chunks 8
    lands out.mp4 21.03 4
    holds_peak out.mp4 80 240
}

# A picture that is shown for longer than the buffer lasts cannot be padded for all that time.
test_filler_keeps_within_the_buffer() {
    ff -f lavfi -i "testsrc2=s=96x64:r=30,settb=1/600,setpts='(N/30+3*floor(N/30))/TB'" -frames:v 120 -vsync vfr \
        -enc_time_base 1/600 "${x264[@]}" in.mkv
    local words
    for words in '--rate-control cbr --bitrate 200k' '--bitrate 150k --max-bitrate 200k'; do
        # shellcheck disable=SC2086 # several words
        job 0 in.mkv out.mp4 "${CUDA[@]}" --filler --buffer-size 200k $words
        holds_peak out.mp4 200 200
    done
}

# The muxer would add a delimiter to each picture, on top of a rate that is already full.
test_a_transport_stream_with_filler_keeps_within_the_buffer() {
    moving in.mp4 10
    local output
    for output in out.ts out.m3u8; do
        job 0 in.mp4 $output "${CUDA[@]}" --rate-control cbr --filler --bitrate 60k --buffer-size 15k --parallel 1
        same $output
        has frames=300
        holds_peak $output 60 15
    done
    job 0 in.mp4 out.ts "${CUDA[@]}" --rate-control cbr --filler --bitrate 60k --duration 1 --no-aud -o out.h264
    ff -v info -i out.h264 -c copy -bsf:v trace_headers -f null - 2>units
    expect_match 'Filler Data' units
    expect_no_match 'Access Unit Delimiter' units
}

test_the_peak_holds_where_a_job_leaves_a_failed_gpu() {
    ff -f lavfi -i "testsrc2=s=96x64:r=30:d=12,noise=alls=100:allf=t:all_seed=1" "${x264[@]}" in.mp4
    sim=(--cards 'h200,h200,h200')
    NVSIM_FAULT=cuLaunchKernel@0:600:lost,cuLaunchKernel@1:600:lost job 0 in.mp4 out.mp4 "${CUDA[@]}" --quality 10 \
        --max-bitrate 100k --buffer-size 200k --parallel 1 --decoder software
    said 'GPU 1 .* failed'
    same out.mp4
    has frames=360
    holds_peak out.mp4 100 200
}

test_nothing_is_promised_of_a_short_clip_or_beside_a_quality() {
    slow_case "it runs several jobs"
    moving in.mp4 10 $ENDS_IN_BLACK
    local words
    for words in '--duration 9' '--rate-control vbr --quality 20'; do
        # shellcheck disable=SC2086 # several words
        job 0 in.mp4 out.mp4 "${CUDA[@]}" --bitrate 100k $words
        expect_no_match bitrate stderr
    done
}

run_tests "$@"
