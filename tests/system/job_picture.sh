#!/usr/bin/env bash
# A job shows each kind of picture as a player would have.
# shellcheck source=../support/jobs.sh
source "$(dirname "$0")/../support/jobs.sh"

bt709=(-colorspace bt709 -color_primaries bt709 -color_trc bt709)
pq=(-colorspace bt2020nc -color_primaries bt2020 -color_trc smpte2084)
mastering='master-display=G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50):max-cll=1000,400'

# tagged MATRIX PRIMARIES TRANSFER: newer FFmpegs take the tags from the frames, not from the options.
tagged() {
    echo "setparams=colorspace=$1:color_primaries=$2:color_trc=$3"
}

# turn FILE A B C D: sets the first track's display matrix, with entries of -1, 0 and 1.
turn() {
    local at words=('\0\0\0\0' '\0\1\0\0' '\377\377\0\0')
    at=$(grep -abom1 tkhd "$1" | cut -d: -f1)
    poke "$1" $((at + 44)) "${words[$2]}${words[$3]}${words[0]}${words[$4]}${words[$5]}"
}

test_rotation_and_mirroring() {
    local row a b c d filter
    still upright.mp4 "${x264[@]}"
    for row in '0 1 -1 0 transpose=clock' '0 -1 1 0 transpose=cclock' '-1 0 0 -1 hflip,vflip' '-1 0 0 1 hflip' \
        '0 1 1 0 transpose=cclock_flip'; do
        read -r a b c d filter <<<"$row"
        cp upright.mp4 in.mp4
        turn in.mp4 "$a" "$b" "$c" "$d"
        job 0 in.mp4 out.mkv
        said 'turned the picture'
        ff -i upright.mp4 -vf "$filter" reference.y4m
        same reference.y4m out.mkv
    done
}

test_crop_is_of_the_displayed_picture() {
    still in.mp4 "${x264[@]}"
    ff -i in.mp4 -vf transpose=clock,crop=96:64:16:100 reference.y4m
    turn in.mp4 0 1 -1 0
    job 0 in.mp4 out.mp4 --crop 96x64+16+100
    same reference.y4m out.mp4
    has size=96x64
    job 2 in.mp4 wide.mp4 --crop 192x144
    said 'beyond the picture of 144x192'
    job 2 in.mp4 wide.mp4 --crop 96x
}

test_pixel_aspect() {
    still in.mp4 -vf setsar=4/3 "${x264[@]}"
    faithful in.mp4 out.mp4
    has size=192x144
    faithful in.mp4 out.mkv --size 72p
    has size=128x72
}

test_odd_size() {
    still in.mkv -vf scale=191:143,setsar=1 -c:v ffv1 -pix_fmt yuv420p
    job 0 in.mkv out.mp4
    said 'cut 191x143 to the even 190x142'
    ff -i in.mkv -vf crop=190:142:0:0 reference.y4m
    same reference.y4m out.mp4
}

test_range_and_tags() {
    still in.mp4 -vf "scale=out_range=pc,$(tagged bt709 bt709 bt709)" "${x264[@]}" -pix_fmt yuvj420p "${bt709[@]}"
    faithful in.mp4 out.mp4
    has 'color=bt709 bt709 bt709 full'
}

test_untagged_hd_keeps_its_colours_when_shrunk() {
    still in.mp4 -vf scale=960:720 -frames:v 2 "${x264[@]}"
    faithful in.mp4 out.mp4 --size 144p
    has 'color=bt709 unknown unknown limited'
}

test_pixel_formats() {
    local format formats=(rgb24 pal8 gray gray16le yuv422p10le yuv444p12le uyvy422 yuv411p yuva420p gbrp10le) outputs=()
    for format in "${formats[@]}"; do outputs+=(-c:v rawvideo -pix_fmt "$format" "$format.nut"); done
    ff -f lavfi -i "$(picture 0.12)" "${outputs[@]}"
    for format in "${formats[@]}"; do
        job 0 "$format.nut" out.mp4
        same --min-psnr 27 "$format.nut" out.mp4
        has 'format=yuvj?420p'
    done
    said 'reduced 10 bits to 8; converted gbrp10le to 4:2:0'
}

test_size_and_format_change() {
    still first.h264 "${x264[@]}" -bf 0
    still second.h264 -vf hflip,scale=256:192 "${x264[@]}" -bf 0 -pix_fmt yuv444p10le
    cat first.h264 second.h264 first.h264 >in.h264
    faithful in.h264 out.mp4
    said 'changes to 256x192 at 0.2 s'
    has size=192x144 frames=15
}

test_a_change_of_shape_gets_bars() {
    still first.h264 "${x264[@]}" -bf 0
    still second.h264 -vf setsar=4/3 "${x264[@]}" -bf 0
    cat first.h264 second.h264 >in.h264
    job 0 in.h264 out.mp4
    said 'changes its shape at 0.2 s'
    ff -i first.h264 -i second.h264 -filter_complex '[1]scale=192:108,pad=192:144:0:18,setsar=1[b];[0][b]concat' reference.y4m
    same reference.y4m out.mp4
}

test_interlaced() {
    ff -f lavfi -i "$(picture 0.4 50)" -filter_complex 'format=yuv420p,split=3[a][b][c];[a]framestep=2[A];
        [b]interlace=scan=tff:lowpass=off[B];[c]interlace=scan=bff:lowpass=off[C]' -map '[A]' reference.y4m \
        -map '[B]' -c:v mpeg2video -q:v 2 -flags +ilme+ildct -pix_fmt yuv420p coded.ts \
        -map '[C]' -c:v ffvhuff -field_order bb only-the-container-says.mkv
    local input
    for input in coded.ts only-the-container-says.mkv; do
        job 0 $input out.mp4
        said deinterlaced
        same --min-psnr 25 reference.y4m out.mp4
    done
    # The comparison can see combing.
    expect_status 1 tools_compare --min-psnr 25 reference.y4m coded.ts
    said 'has only .* dB'
}

test_hdr_is_kept_in_hevc() {
    still in.mp4 -vf "$(tagged bt2020nc bt2020 smpte2084)" -c:v libx265 -preset ultrafast -crf 16 -pix_fmt yuv420p10le \
        "${pq[@]}" -x265-params "log-level=none:$mastering"
    faithful in.mp4 out.mp4 --codec hevc
    has format=yuv420p10le 'color=bt2020nc bt2020 smpte2084 limited' 'light=1000 400' \
        'mastering=red 0.680 green 0.265 luminance 0.0050 1000'
    # Some players and sites read only the container.
    ffprobe -v error -show_streams out.mp4 >container
    expect_match '^max_content=1000$' container
    expect_match '^max_luminance=10000000/10000$' container
}

test_hdr_is_tone_mapped_in_8_bits() {
    # PQ's code 400 is 27.0 cd/m², 0.133 of reference white and below the curve's knee: 110 of 255 at a gamma of 2.4.
    ff -f lavfi -i "color=s=64x64:d=0.08,format=yuv420p10le,lutyuv=y=400:u=512:v=512,$(tagged bt2020nc bt2020 smpte2084)" \
        -c:v ffv1 "${pq[@]}" in.mkv
    job 0 in.mkv out.mp4
    said tone-mapped
    same out.mp4
    has format=yuv420p 'color=bt709 bt709 bt709 limited' 'centre=(109|11[01]) (109|11[01]) (109|11[01])'
}

run_tests "$@"
