#!/usr/bin/env bash
# The modes of deinterlace.
# shellcheck source=../support/chunks.sh
source "$(dirname "$0")/../support/chunks.sh"

mpeg2=(-c:v mpeg2video -q:v 2 -flags +ilme+ildct -pix_fmt yuv420p -g 6 -bf 2)

test_each_field_becomes_a_frame() {
    local order
    ff -f lavfi -i "$(picture 1.2 50 192x160)" -pix_fmt yuv420p reference.y4m
    for order in tff bff; do
        ff -i reference.y4m -vf interlace=scan=$order:lowpass=off -r 25 "${mpeg2[@]}" in.mkv
        job 0 in.mkv out.mp4 --deinterlace field --parallel 1
        same --min-psnr 25 reference.y4m out.mp4
        has frames=60
    done
    local sim=(--cards l40)
    as_serial --unlike-input in.mkv out.mp4 --deinterlace field --backend nvenc
    same --min-psnr 25 reference.y4m out.mp4
}

test_the_flags_can_be_overruled() {
    ff -f lavfi -i "$(picture 0.4 50)" -filter_complex 'format=yuv420p,split[a][b];[a]framestep=2[A];
        [b]interlace=lowpass=off,split[B][c];[c]setfield=prog[C]' -map '[A]' reference.y4m \
        -map '[B]' -r 25 "${mpeg2[@]}" flagged.mkv -map '[C]' -r 25 -c:v ffv1 unflagged.mkv
    job 0 flagged.mkv out.mp4 --deinterlace off
    same unflagged.mkv out.mp4
    job 0 unflagged.mkv out.mp4 --deinterlace frame
    same --min-psnr 25 reference.y4m out.mp4
}

# has_film FILE: every frame of film.y4m once, in even steps.
has_film() {
    same --min-psnr "$2" --any-times film.y4m "$1"
    expect_equal "$(packets "$1" | cut -d, -f1 | sort -n | awk 'NR > 1 { print $1 - last } { last = $1 }' | sort -u)" 1001
}

test_inverse_telecine_across_breaks_in_the_cadence() {
    ff -f lavfi -i "$(picture 2.5 24000/1001 192x160)" -pix_fmt yuv420p film.y4m
    local first
    for first in top bottom; do
        ff -i film.y4m -filter_complex "split=3[a][b][c];[a]trim=end_frame=14,telecine=${first}[A];
            [b]trim=start_frame=14:end_frame=39,setpts=PTS-STARTPTS,telecine=$first:32[B];
            [c]trim=start_frame=39,setpts=PTS-STARTPTS,telecine=${first}[C];
            [A][B][C]concat=3,setpts=N*1001/30000/TB,setfield=${first::1}ff" -r 30000/1001 "${mpeg2[@]}" in.mkv
        job 0 in.mkv out.mp4 --deinterlace telecine
        has_film out.mp4 25
    done
}

# An edit between two pictures of the video can leave a film frame with one field.
test_inverse_telecine_keeps_a_lone_field() {
    ff -f lavfi -i "$(picture 1 24000/1001)" -pix_fmt yuv420p whole.y4m
    ff -i whole.y4m -vf "telecine,select='not(between(n,8,11))',setpts=N*1001/30000/TB,setfield=tff" -r 30000/1001 \
        "${mpeg2[@]}" in.mkv
    ff -i whole.y4m -vf "select='not(between(n,7,8))',setpts=N*1001/24000/TB" film.y4m
    job 0 in.mkv out.mp4 --deinterlace telecine
    has_film out.mp4 24
}

test_inverse_telecine_finds_a_repeat_under_a_key_frame() {
    ff -f lavfi -i testsrc2=d=5:r=24000/1001:s=176x96 -vf pad=176:160:0:32,telecine,setfield=tff \
        -c:v mpeg2video -q:v 3 -flags +ilme+ildct in.mkv
    job 0 in.mkv out.mp4 --deinterlace telecine
    reported frames 120
}

test_inverse_telecine_keeps_time_in_a_still_scene() {
    ff -f lavfi -i testsrc2=d=0.04:s=192x144 -vf loop=95:1,setpts=N*1001/24000/TB,fps=24000/1001,telecine,setfield=tff \
        "${mpeg2[@]}" in.mkv
    job 0 in.mkv out.mp4 --deinterlace telecine
    reported frames '9[5-7]'
}

run_tests "$@"
