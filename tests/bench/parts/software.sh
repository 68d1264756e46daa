# shellcheck shell=bash disable=SC2154 # run.sh sources this
# No GPU: x264 with the same settings, which its own note in each stream confirms. The time needs a quiet machine.

x264_settings() {
    grep -aom1 'options: [ -~]*' "$1" | tr ' ' '\n'
}

footage medium.mp4 1280x720 4M 1
for ((i = 1; i <= repeats; i++)); do
    timed nvtranscode -y -q -i medium.mp4 -o ours.mp4 --backend software --decoder software --preset p3 --quality 23 >>times.ours
    crf=$(x264_settings ours.mp4 | sed -n 's/^crf=//p')
    timed "${ffmpeg[@]}" -i medium.mp4 -c:v libx264 -preset veryfast -crf "$crf" -x264-params stitchable=1 \
        peer.mp4 >>times.peer
done
diff <(x264_settings ours.mp4) <(x264_settings peer.mp4) >&2 || { echo "x264's settings differ" >&2 && exit 1; }
for side in ours peer; do
    cut -d' ' -f1 "times.$side" >"wall.$side"
    cut -d' ' -f2 "times.$side" >"cpu.$side"
done

what="real, $(nproc) cores at load $(cut -d' ' -f1 /proc/loadavg)"
row "Software, 10 s of 720p" "$what" s wall.ours FFmpeg wall.peer
row "Software, 10 s of 720p" "$what" "CPU s" cpu.ours FFmpeg cpu.peer
