#!/usr/bin/env bash
# max-resolution, max-fps, rotate, shape, crop=auto, filter and images.
# shellcheck source=../support/chunks.sh
source "$(dirname "$0")/../support/chunks.sh"

# like FILTERS INPUT OUTPUT [OPTION...]: the job gives what that chain of FFmpeg's does.
like() {
    ff -i "$2" -vf "$1" -fps_mode passthrough -c:v ffv1 reference.mkv
    job 0 "${@:2}"
    same --min-psnr 27 --video-only reference.mkv "$3"
}

test_max_resolution() {
    still wide.mp4 "${x264[@]}"
    still tall.mp4 -vf transpose "${x264[@]}"
    like scale=128:96 wide.mp4 out.mp4 --max-resolution 96p
    has size=128x96
    like scale=96:128 tall.mp4 out.mp4 --max-resolution 160x96
    has size=96x128
    like null wide.mp4 out.mp4 --max-resolution 1080p
    has size=192x144
    job 2 wide.mp4 out.mp4 --max-resolution 96p --size 48p
}

test_max_fps() {
    ff -f lavfi -i "$(picture 0.4 60000/1001)" "${x264[@]}" in.mp4
    like framestep=2 in.mp4 out.mp4 --max-fps 30
    said 'thinned 59.94 frames a second to 29.97'
    like framestep=3 in.mp4 out.mp4 --max-fps 25
    like null in.mp4 out.mp4 --max-fps 59
    ff -f lavfi -i "$(picture 0.4 60)" -vf "select='mod(n,8)-3'" -fps_mode passthrough "${x264[@]}" dropped.mp4
    like "fps=60,framestep=2" dropped.mp4 out.mp4 --max-fps 30
    said 'thinned 60 frames a second to 30$'
}

test_rotate_follows_the_files_own_rotation() {
    still plain.mp4 "${x264[@]}"
    like transpose=clock plain.mp4 out.mp4 --rotate 90
    like transpose=cclock,crop=100:60:10:20 plain.mp4 out.mp4 --rotate 270 --crop 100x60+10+20
    ff -i plain.mp4 -c copy -bsf:v h264_metadata=display_orientation=insert:rotate=90 turned.mp4
    job 0 turned.mp4 upright.mp4
    ff -i upright.mp4 -vf hflip,vflip -c:v ffv1 reference.mkv
    job 0 turned.mp4 out.mp4 --rotate 180
    same --min-psnr 27 reference.mkv out.mp4
}

test_shapes() {
    slow_case "it runs seven jobs"
    still in.mp4 "${x264[@]}"
    like scale=128:96 in.mp4 out.mp4 --size 192x96 --shape contain
    has size=128x96
    like scale=128:96,pad=192:96:32:0 in.mp4 out.mp4 --size 192x96 --shape pad
    like crop=192:96,scale=128:64 in.mp4 out.mp4 --size 128x64 --shape crop
    like scale=192:96,setsar=1 in.mp4 out.mp4 --size 192x96 --shape stretch
    like scale=192:96 in.mp4 out.mp4 --size 192x96
    said 'non-square pixels'
    job 2 in.mp4 out.mp4 --size 96p --shape pad
    local sim=(--cards l40)
    like scale=160:120,pad=160:160:0:20 in.mp4 out.mp4 --size 160x160 --shape pad --backend nvenc
}

test_shape_in_a_ladder() {
    still in.mp4 "${x264[@]}"
    job 0 in.mp4 '{rung}.mp4' --ladder 576x288,288x144,192x96 --shape pad
    said 'left out the rung 576x288'
    ff -i in.mp4 -vf pad=288:144:48:0 288x144.y4m -vf scale=128:96,pad=192:96:32:0 192x96.y4m
    same --min-psnr 27 288x144.y4m 288x144.mp4
    same --min-psnr 27 192x96.y4m 192x96.mp4
    job 2 in.mp4 '{rung}.mp4' --ladder 192x96,96x96 --shape pad
    said 'of one shape.*change 96x96'
}

test_pure_colours_are_no_bars() {
    local format
    for format in rgb24 pal8; do
        ff -f lavfi -i "$(picture 0.1 10 64x48),format=rgb24,pad=96:48:16:0:blue,pad=96:80:0:16" -sws_dither none \
            -pix_fmt $format -c:v png in.mov
        job 0 in.mov out.mp4 --crop auto
        said 'leaves 96x48'
    done
}

test_black_bars() {
    # Dark at first, and wider for a single picture.
    ff -f lavfi -i "$(picture 2 10 160x80)" -vf "lutyuv=y=16+val/40:u=128:v=128:enable='lt(n,8)',pad=192:144:16:32,
        drawbox=16:24:160:96:gray:fill:enable='eq(n,13)'" "${x264[@]}" in.mp4
    like crop=160:96:16:24 in.mp4 out.mp4 --crop auto
    said 'cut black bars, which leaves 160x96'
    job 0 in.mp4 out.mp4 --crop auto --duration 0.3 --rotate 90
    said 'leaves 96x160'
    ff -f lavfi -i color=black:d=0.2:s=192x144 -vf drawbox=80:60:20:20:white:fill "${x264[@]}" dark.mp4
    like null dark.mp4 out.mp4 --crop auto
    job 2 - out.mp4 --crop auto < <(ff -i in.mp4 -c copy -f mpegts -)
    said 'read twice'
}

test_a_long_film_is_sampled_for_bars() {
    slow_case "it needs a long film"
    ff -f lavfi -i "$(picture 0.4 25 640x272)" -vf pad=640:480:0:104 "${x264[@]}" scope.ts
    ff -f lavfi -i "$(picture 0.4 25 640x352)" -vf pad=640:480:0:64 "${x264[@]}" tall.ts
    { printf 'file scope.ts\n%.0s' {1..300} && printf 'file tall.ts\n%.0s' {1..3} && printf 'file scope.ts\n%.0s' {1..40}; } >list
    ff -f concat -i list -c copy in.mkv
    job 0 in.mkv out.mp4 --crop auto --duration 0.1
    said 'leaves 640x352'
}

test_a_filter_sees_the_picture_as_it_is_displayed() {
    clip in.mp4 1 -g 5
    nvtranscode -i in.mp4 -o null.mp4 --filter null --duration 0.1 2>stderr || ! grep -q libavfilter stderr ||
        skip "this build has no libavfilter"
    like negate,scale=96:144,fps=10 in.mp4 out.mp4 --filter negate,scale=96:144,fps=10 --parallel 3
    said 'ran the filter serially'
    reported chunks 1
    ff -i in.mp4 -c copy -metadata:s:v rotate=90 turned.mp4
    like crop=100:60:0:0,transpose=clock turned.mp4 out.mp4 --filter crop=100:60:0:0 --rotate 90
    job 2 in.mp4 out.mp4 --filter nonsense=1
    said 'filter=nonsense=1'
    job 1 in.mp4 out.mp4 --filter select=0
    said 'no picture that the filter lets through'
    job 2 in.mp4 out.mp4 --filter split
    said 'one video'
    job 2 in.mp4 out.mp4 --filter negate --work-dir work
}

test_a_folder_of_pictures() {
    mkdir in
    ff -f lavfi -i "$(picture 1.2 10)" in/shot.%d.png
    ff -framerate 10 -i in/shot.%d.png -pix_fmt yuv420p reference.y4m
    touch in/notes.txt in/._shot.1.png
    job 0 in out.mp4 --images --frame-rate 10 --parallel 2
    same --min-psnr 27 reference.y4m out.mp4
    reported chunks 2
    expect_status 0 nvtranscode -i in --images -o other.mp4 --backend software --duration 0.1
    expect_no_match written stderr
    job 1 in out.mp4 --images --poster in/shot.1.png
    said "among the input's pictures"
    rm in/shot.{4,5}.png
    job 0 in out.mp4 --images
    said '2 are missing, the first after shot.3.png'
    reported frames 10
    : >in/shot.7.png
    job 3 in out.mp4 --images
    cp in/shot.1.png in/cover.jpg
    job 1 in out.mp4 --images
    said 'two kinds'
    job 1 reference.y4m out.mp4 --images
    said 'needs a folder'
}

test_a_picture_that_is_cut_is_a_loss() {
    local kind
    for kind in jpg exr; do
        mkdir $kind
        still $kind/%d.$kind -s 64x48
        echo "a trailer, as phones add" >>$kind/1.$kind
        job 0 $kind out.mp4 --images --frame-rate 1
        truncate -s -300 $kind/3.$kind
        job 3 $kind out.mp4 --images --frame-rate 1
        said 'damaged from 2.0 to 3.0 s'
    done
}

run_tests "$@"
