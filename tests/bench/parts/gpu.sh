# shellcheck shell=bash disable=SC2154 # run.sh sources this
# A real GPU, with the stand-in for NVENC alone. In token mode that reads each surface on the device and takes no time.

find_card || return 0
what="real $card, token encoder"
on_gpu=(simulate --real-cuda --cards l40 --set NVSIM_TOKEN=1)

# per_second FRAMES COMMAND...: for a peer, without its start-up. FRAMES in the command stands for their number.
per_second() {
    local command=("${@:2}") short long
    short=$(seconds "${on_gpu[@]}" "${command[@]//FRAMES/30}")
    long=$(seconds "${on_gpu[@]}" "${command[@]//FRAMES/$(($1 + 30))}")
    calc "$1 / ($long - $short)"
}

figure() {
    awk -v name="$1" '$1 == name { print $2 }'
}

measure_upload() {
    local pattern=(-f lavfi -i testsrc2=1920x1080) name
    CUDA_CACHE_PATH=$scratch/ours-$i "${on_gpu[@]}" bench_upload start | figure start >>start.ours
    CUDA_CACHE_PATH=$scratch/theirs-$i seconds "${on_gpu[@]}" "${ffmpeg[@]}" "${pattern[@]}" -frames:v 1 \
        -vf format=nv12,hwupload_cuda,scale_cuda=1280:720 -c:v h264_nvenc -f null - >>start.peer
    "${on_gpu[@]}" bench_upload link pool ordinary ordinary-8 latency >upload
    for name in link pool ordinary ordinary-8 latency; do figure "$name" <upload >>"$name.ours"; done
    per_second 3000 "${ffmpeg[@]}" "${pattern[@]}" -frames:v FRAMES -vf format=nv12,loop=-1:8,hwupload_cuda \
        -c:v h264_nvenc -f null - >>ordinary.peer
    "${on_gpu[@]}" gst-inspect-1.0 --exists nvh264enc 2>/dev/null || return 0
    per_second 2000 gst-launch-1.0 -q videotestsrc num-buffers=1 ! video/x-raw,format=NV12,width=1920,height=1080 ! \
        imagefreeze num-buffers=FRAMES ! nvh264enc ! fakesink >>ordinary.gst
}

measure_files() {
    local job=("${on_gpu[@]}" nvtranscode -y -q -i long.mp4 --backend nvenc) out=(-frames:v FRAMES -c:v h264_nvenc)
    calc "36000 / $(seconds "${job[@]}" -o out.mp4 --size 720p)" >>file.ours
    calc "36000 / $(seconds "${job[@]}" -o out.mp4 --size 720p --decoder nvdec)" >>nvdec.ours
    calc "36000 / $(seconds "${job[@]}" -o 'out-{rung}.mp4' --ladder 1080p,720p,360p)" >>ladder.ours
    per_second 1800 "${ffmpeg[@]}" "${nvdec[@]}" -i long.mp4 -vf scale_cuda=1280:720 "${out[@]}" out.mp4 >>file.peer
    per_second 1800 "${ffmpeg[@]}" "${nvdec[@]}" -i long.mp4 -filter_complex \
        'split=3[a][b][c];[a]scale_cuda=passthrough=0[A];[b]scale_cuda=1280:720[B];[c]scale_cuda=640:360[C]' \
        -map '[A]' "${out[@]}" a.mp4 -map '[B]' "${out[@]}" b.mp4 -map '[C]' "${out[@]}" c.mp4 >>ladder.peer
}

# against_swscale FILE
against_swscale() {
    ffmpeg -nostdin -i "$1" -i once-long.mp4 -lavfi '[1]scale=640:360:flags=bicubic+accurate_rnd:in_h_chr_pos=0:out_h_chr_pos=0[b];[0][b]psnr=shortest=1' \
        -f null - 2>&1 | sed -n 's/.*PSNR.* average:\([0-9.]*\).*/\1/p'
}

footage long.mp4 1920x1080 8M 120
simulate --real-cuda --cards l40 nvtranscode -q -i once-long.mp4 -o scaled.mp4 --backend nvenc --size 360p \
    --tune lossless --duration 0.3
against_swscale scaled.mp4 >scaling.ours
export CUDA_CACHE_PATH=$scratch/theirs-1 # so that scale_cuda is compiled once for the rest
for ((i = 1; i <= repeats; i++)); do
    measure_upload
    measure_files
done
"${ffmpeg[@]}" "${nvdec[@]}" -i once-long.mp4 -frames:v 9 -c:v ffv1 \
    -vf scale_cuda=640:360:interp_algo=bicubic,hwdownload,format=nv12 scaled.nut
against_swscale scaled.nut >scaling.peer

row "Frames from our pinned pool" "$what" frames/s pool.ours "the link" link.ours
row "Frames from ordinary memory, 8 sessions" "$what" frames/s ordinary-8.ours "the link" link.ours
row "Frames from ordinary memory, 1 session" "$what" frames/s ordinary.ours FFmpeg ordinary.peer
[[ ! -s ordinary.gst ]] || row "Frames from ordinary memory, 1 session" "$what" frames/s ordinary.ours GStreamer ordinary.gst
row "One H.264 file to 720p" "$what" frames/s file.ours FFmpeg file.peer
row "One H.264 file to 720p, NVDEC only" "$what" frames/s nvdec.ours FFmpeg file.peer
row "One H.264 file to three rungs" "$what" frames/s ladder.ours FFmpeg ladder.peer
row "First start to first packet" "$what" s start.ours FFmpeg start.peer
row "Frame to packet, 99th percentile" "$what" ms latency.ours
row "Scaling to 360p, against swscale" "real $card, lossless stand-in" dB scaling.ours FFmpeg scaling.peer
