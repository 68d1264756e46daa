#!/usr/bin/env bash
# Clients that work on real cards must work on the encoder stand-in, unmodified, at the driver level.
# shellcheck source=tests/support/test.sh
source "$(dirname "$0")/../../support/test.sh"

FRAMES=12

# make_input PIXEL_FORMAT: writes in.raw, and sets `raw` to FFmpeg's arguments for reading it.
make_input() {
    needs ffmpeg
    ffmpeg -v error -y -f lavfi -i testsrc2=size=256x144:rate=25 -frames:v $FRAMES -pix_fmt "$1" -f rawvideo in.raw
    raw=(-f rawvideo -pixel_format "$1" -video_size 256x144 -framerate 25 -i in.raw)
}

peer_ffmpeg() {
    simulate --level driver ffmpeg -v error -y "$@"
}

# expect_pictures DECIBELS FILE...: each file decodes without a fault to the input's pictures, in every plane.
expect_pictures() {
    local file inputs=() graph="" index=0
    for file in "${@:2}"; do
        inputs+=(-i "$file")
        index=$((index + 1))
        graph+="[$index]settb=1/25,setpts=N,format=yuv444p[out$index];[0]format=yuv444p[in$index];"
        graph+="[out$index][in$index]psnr=stats_file=$file.psnr:shortest=1;"
    done
    ffmpeg -v error -xerror "${raw[@]}" "${inputs[@]}" -filter_complex "${graph%;}" -f null - 2>errors
    [[ ! -s errors ]] || fail "$(cat errors)"
    for file in "${@:2}"; do
        expect_equal "$(wc -l <"$file.psnr")" $FRAMES "the number of pictures in $file"
        grep -oE 'psnr_[yuv]:[0-9.]+|psnr_[yuv]:inf' "$file.psnr" |
            awk -F: -v least="$1" '$2 != "inf" && $2 + 0 < least { print; bad = 1 } END { exit bad || !NR }' ||
            fail "$file is not within $1 dB of the input"
    done
}

test_ffmpeg_encodes_from_host_memory() {
    make_input yuv420p
    peer_ffmpeg "${raw[@]}" -c:v h264_nvenc h264.mp4 -c:v hevc_nvenc hevc.mp4 \
        -c:v h264_nvenc -preset p7 -bf 2 -delay 0 -cq 22 slow.mkv \
        -c:v hevc_nvenc -preset p1 -tune ull -zerolatency 1 -delay 0 -rc cbr -b:v 2M live.ts \
        -c:v h264_nvenc -tune lossless lossless.h264
    expect_pictures 34 h264.mp4 hevc.mp4 slow.mkv live.ts
    expect_pictures 1000 lossless.h264
}

test_ffmpeg_encodes_other_pixel_formats() {
    make_input yuv444p
    peer_ffmpeg "${raw[@]}" -c:v h264_nvenc -qp 16 h264.mp4 -c:v hevc_nvenc -qp 16 -pix_fmt yuv444p16 deep.mp4
    expect_pictures 40 h264.mp4 deep.mp4
    make_input yuv420p
    peer_ffmpeg "${raw[@]}" -c:v hevc_nvenc -qp 16 -pix_fmt p010 p010.mp4 -c:v h264_nvenc -qp 16 \
        -pix_fmt bgr0 -color_range tv -colorspace bt470bg rgb.mp4 # FFmpeg 5.1 would label it as RGB
    expect_pictures 36 p010.mp4 rgb.mp4
}

test_ffmpeg_encodes_from_cuda_memory() {
    make_input yuv420p
    peer_ffmpeg "${raw[@]}" -vf hwupload_cuda -c:v h264_nvenc -qp 14 uploaded.mp4
    peer_ffmpeg -hwaccel cuda -hwaccel_output_format cuda -threads 1 -extra_hw_frames 16 -i uploaded.mp4 \
        -c:v hevc_nvenc transcoded.mp4
    expect_pictures 34 uploaded.mp4 transcoded.mp4
}

test_ffmpeg_encodes_av1() {
    make_input nv12
    [[ $(ffmpeg -v error -encoders) == *av1_nvenc* ]] || skip "this FFmpeg has no av1_nvenc"
    peer_ffmpeg "${raw[@]}" -c:v av1_nvenc av1.mp4 -c:v av1_nvenc -pix_fmt p010 -cq 20 deep.mkv
    expect_pictures 34 av1.mp4 deep.mkv
}

test_ffmpeg_muxes_tokens() {
    make_input nv12
    NVSIM_TOKEN=1 peer_ffmpeg "${raw[@]}" -c:v h264_nvenc h264.mp4 -c:v hevc_nvenc hevc.mkv -c:v hevc_nvenc hevc.ts
    local file
    for file in h264.mp4 hevc.mkv hevc.ts; do
        ffprobe -v quiet -count_packets -show_entries stream=width,nb_read_packets -of csv $file >probe
        expect_match "^stream,256,$FRAMES" probe
    done
}

test_ffmpeg_is_refused_by_a_card_without_nvenc() {
    make_input nv12
    NVSIM_CARDS=h200 peer_ffmpeg "${raw[@]}" -c:v h264_nvenc out.mp4 2>stderr && fail "it was encoded"
    expect_match 'unsupported device \(2\)' stderr
}

test_gstreamer_encodes() {
    needs gst-launch-1.0
    make_input nv12
    export GST_REGISTRY=$NVT_BUILD/tests/peers.gst-registry XDG_RUNTIME_DIR=$PWD
    simulate --level driver gst-launch-1.0 -q filesrc location=in.raw ! \
        rawvideoparse format=nv12 width=256 height=144 framerate=25/1 ! tee name=t \
        t. ! queue ! nvh264enc ! h264parse ! mp4mux ! filesink location=h264.mp4 \
        t. ! queue ! nvh264enc bframes=2 rc-lookahead=4 ! h264parse ! matroskamux ! filesink location=reordered.mkv \
        t. ! queue ! nvh265enc ! h265parse ! mp4mux ! filesink location=hevc.mp4
    expect_pictures 30 h264.mp4 reordered.mkv hevc.mp4
}

run_tests "$@"
