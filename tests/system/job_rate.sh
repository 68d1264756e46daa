#!/usr/bin/env bash
# Steady frame rates: those that a container has rounded, and those that --fps makes.
# shellcheck source=../support/chunks.sh
source "$(dirname "$0")/../support/chunks.sh"

# numbered SECONDS RATE: a filter graph of pictures whose level is four times their number, modulo 200.
numbered() {
    echo "color=d=$1:r=$2:s=64x48,geq=lum='20+mod(4*N,200)':cb=128:cr=128"
}

# picture_steps FILE: by how many pictures of such an input one frame follows another.
picture_steps() {
    ff -i "$1" -vf extractplanes=y,scale=1:1:flags=area -fps_mode passthrough -f rawvideo - | od -An -v -w1 -tu1 |
        awk 'NR > 1 { print int(($1 - last + 202) % 200 / 4) } { last = $1 }' | sort -u | xargs
}

# time_steps FILE: the distances between frames, and the last one's duration, in seconds.
time_steps() {
    local base
    base=$(ffprobe -v error -select_streams v -show_entries stream=time_base -of csv=p=0 "$1")
    packets "$1" | sort -n | awk -F, -v ticks="${base#1/}" 'NR > 1 { printf "%.7f\n", ($1 - last) / ticks }
        { last = $1; duration = $3 } END { printf "%.7f\n", duration / ticks }' | sort -u | xargs
}

test_a_rate_that_was_rounded_becomes_exact() {
    local row rate period
    for row in '24000/1001 0.0417083' '30 0.0333333' '60000/1001 0.0166833'; do
        read -r rate period <<<"$row"
        ff -f lavfi -i "$(numbered 2 "$rate")" "${x264[@]}" -g 12 in.mkv
        job 0 in.mkv out.mp4 --bframes 0
        expect_equal "$(time_steps out.mp4)" "$period" "the steps at $rate"
    done
    job 0 in.mkv out.mp4 --bframes 0 --parallel 3 --start 0.31 --duration 1.5
    reported chunks 3
    expect_equal "$(packets out.mp4 | cut -d, -f1 | sort -n | awk 'NR > 1 { print $1 - last } { last = $1 }' | sort -u)" 1001
}

test_a_work_folder_without_the_key_timing_keeps_its_times() {
    ff -f lavfi -i "$(numbered 1 24000/1001)" "${x264[@]}" in.mkv
    job 0 in.mkv out.mp4 --work-dir work --bframes 0
    expect_equal "$(time_steps out.mp4)" 0.0417083
    rm work/chunk-* work/rung-0
    sed -i '/^timing=/d' work/job
    job 0 in.mkv out.mp4 --work-dir work --bframes 0
    expect_equal "$(time_steps out.mp4)" '0.0410000 0.0420000'
}

# with_late_picture INPUT MILLISECONDS OUTPUT
with_late_picture() {
    ff -itsoffset "${2}ms" -i "$1" -f lavfi -i anullsrc=d=0.2:r=8000 -c:v copy -c:a pcm_u8 "$3"
}

test_fps_picks_evenly_at_any_offset_of_the_sound() {
    ff -f lavfi -i "$(numbered 1 60000/1001)" "${x264[@]}" -bf 0 double.mkv
    ff -f lavfi -i "$(numbered 1 24000/1001),settb=1/90000,setpts='floor(N*2.5+0.5)*1501.5'" "${x264[@]}" -bf 0 \
        -fps_mode passthrough -enc_time_base 1/90000 pulldown.mkv
    local offset
    for offset in $(seq 0 "$(rounds 17 1)" 42); do
        with_late_picture double.mkv "$offset" in.mkv
        job 0 in.mkv out.mp4 --fps 30000/1001
        expect_equal "$(picture_steps out.mp4)" 2 "at $offset ms, the steps of half the rate"
        with_late_picture pulldown.mkv "$offset" in.mkv
        job 0 in.mkv out.mp4 --fps 24000/1001
        expect_equal "$(picture_steps out.mp4)" 1 "at $offset ms, the steps of film"
        reported frames 24
    done
}

test_a_held_picture_ends_with_the_range() {
    ff -f lavfi -i "$(numbered 1 10)" -final_delay 300 in.gif
    job 0 in.gif out.mp4 --start 0.5 --duration 1 --bframes 0
    expect_equal "$(ffprobe -v error -show_entries format=duration -of csv=p=0 out.mp4)" 1.000000
}

run_tests "$@"
