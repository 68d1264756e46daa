# shellcheck shell=bash disable=SC2154 # run.sh sources this
# The CUDA encoder on a real GPU, beside x264 on all cores. NVT_BENCH_FOOTAGE names a second or two of 1080p camera
# footage, which is played forwards and backwards.

if ! nvtranscode devices --json 2>/dev/null | grep -q '"uuid"' || [[ ! -f ${NVT_BENCH_FOOTAGE:-} ]]; then
    echo "skipped the CUDA encoder's rows: they need a GPU, and NVT_BENCH_FOOTAGE" >&2
    return 0
fi
card=$(nvtranscode devices --json | grep -o '"name": *"[^"]*"' | head -1 | cut -d'"' -f4)
what="real ${card#NVIDIA }" quality=quality=${NVT_BENCH_QUALITY:-27}
raw=(-f rawvideo -pix_fmt nv12 -s 1920x1080 -r 30 -i clip.nv12)
presets=(ultrafast superfast veryfast faster medium)

# encode NAME MODE FRAMES STREAMS OPTION...: adds each figure to the file NAME.FIGURE.
encode() {
    bench_cuda "$2" clip.nv12 "${size:-1920x1080}" "${@:3}" | awk -v name="$1" '{ sub("/", "-", $1); print $2 >>(name "." $1) }'
}

# point NAME COMMAND...: codes small.y4m into the last argument, and adds its luma PSNR and size to NAME.curve.
point() {
    "${@:2}"
    ffmpeg -nostdin -r 30 -i "${*: -1}" -i small.y4m -lavfi 'psnr=f=-' -f null - 2>/dev/null | grep -o 'psnr_y:[0-9.]*' |
        awk -F: -v bytes="$(stat -c %s "${*: -1}")" '{ sum += $2 } END { print sum / NR, log(bytes) }' >>"$1.curve"
}

# more_bits NAME: in percent, against x264 medium, as a mean over the PSNRs that both reach.
more_bits() {
    awk 'function at(c, q, i) {
             for (i = 2; i < n[c] && q > psnr[c, i]; i++);
             return size[c, i - 1] + (size[c, i] - size[c, i - 1]) * (q - psnr[c, i - 1]) / (psnr[c, i] - psnr[c, i - 1])
         }
         FNR == 1 { c++ }
         { n[c] = FNR; psnr[c, FNR] = $1; size[c, FNR] = $2 }
         END {
             low = psnr[1 + (psnr[2, 1] > psnr[1, 1]), 1]; c = 1 + (psnr[2, n[2]] < psnr[1, n[1]]); high = psnr[c, n[c]]
             for (k = 0; k <= 100; k++) sum += at(1, low + (high - low) * k / 100) - at(2, low + (high - low) * k / 100)
             printf "%.1f\n", 100 * (exp(sum / 101) - 1)
         }' <(sort -g "$1.curve") <(sort -g medium.curve)
}

measure_bits() {
    local q name
    "${ffmpeg[@]}" "${raw[@]}" -vf scale=1440:-2:flags=lanczos -pix_fmt yuv420p small.y4m
    for q in 22 27 32 37; do
        for name in 1 2 3 4 5 6 7; do
            point "effort$name" nvtranscode -q --backend cuda --effort $name --no-spatial-aq --quality $q -i small.y4m \
                -o "$name-$q.h264" &
        done
        for name in "${presets[@]}"; do
            point "$name" "${ffmpeg[@]}" -i small.y4m -c:v libx264 -preset "$name" -tune psnr -crf $((q - 1)) "$name-$q.h264" &
        done
        wait
    done
}

measure_speeds() {
    local name job=(nvtranscode -y -q -i long.mp4)
    for name in 1 2 3 4 5 6 7; do encode "effort$name" speed $((name < 6 ? 4000 : 2000)) 1 effort=$name "$quality"; done
    for name in "${presets[@]}"; do
        calc "600 / $(seconds "${ffmpeg[@]}" -stream_loop -1 "${raw[@]}" -frames:v 600 -c:v libx264 -preset "$name" -b:v 5M -f null -)" >>"$name.frames-s"
    done
    timed "${job[@]}" -o out.mp4 | awk '{ print 18000 / $1 >>"file.ours"; print $2 / $1 >>"cores.ours" }'
    calc "1800 / $(seconds "${ffmpeg[@]}" -i long.mp4 -t 60 -c:v libx264 -preset faster peer.mp4)" >>file.peer
    calc "18000 / $(seconds "${job[@]}" -o hls/out.m3u8 --ladder 1080p,720p,360p)" >>ladder.ours
    calc "900 / $(seconds "${ffmpeg[@]}" -i long.mp4 -t 30 -filter_complex 'split=3[a][b][c];[b]scale=1280:720[B];[c]scale=640:360[C]' \
        -map '[a]' -map '[B]' -map '[C]' -c:v libx264 -preset faster -f hls -var_stream_map 'v:0 v:1 v:2' 'peer%v.m3u8')" >>ladder.peer
    encode live live 150 60 preset=live bitrate=5M
    encode latency latency 360 1 preset=low-latency bitrate=5M frame-rate=60
    CUDA_CACHE_PATH=$scratch/cache-$i encode first start 1 1
    CUDA_CACHE_PATH=$scratch/cache-$i encode later start 1 1
    encode rich speed 2000 1 bitrate=20M
    (cd large && size=3840x2160 encode ../large speed 1000 1 "$quality")
    calc "16000 / $(seconds bash -c "for n in {1..8}; do bench_cuda speed clip.nv12 1920x1080 2000 1 $quality & done; wait")" >>eight.ours
}

mkdir -p hls large
"${ffmpeg[@]}" -i "$NVT_BENCH_FOOTAGE" -frames:v 64 -s 1920x1080 -pix_fmt nv12 -f rawvideo clip.nv12
"${ffmpeg[@]}" "${raw[@]}" -s 3840x2160 -f rawvideo large/clip.nv12
"${ffmpeg[@]}" "${raw[@]}" -filter_complex 'split[a][b];[b]reverse[r];[a][r]concat' -c:v libx264 -preset veryfast -b:v 12M \
    -g 54 -pix_fmt yuv420p once.mp4
"${ffmpeg[@]}" -stream_loop -1 -i once.mp4 -frames:v 18000 -c copy long.mp4
nvtranscode -q -i once.mp4 -o warm.mp4 --size 360p # so that the kernels are compiled
measure_bits
for ((i = 1; i <= repeats; i++)); do measure_speeds; done

for name in effort{1..7} "${presets[@]}"; do
    printf '%s\t%s\t%s\n' "$name" "$(spread "$name.frames-s" | cut -f1)" "$(more_bits "$name")"
done | tee "$results/efforts.txt" >&2
row "CUDA encoder, one file, no flags" "$what" frames/s file.ours "FFmpeg, x264 faster" file.peer
row "Its CPU use" "$what" cores cores.ours
row "CUDA encoder, one file to three HLS rungs" "$what" frames/s ladder.ours "FFmpeg, x264 faster" ladder.peer
row "From GPU memory, effort 1" "$what" frames/s effort1.frames-s "x264 veryfast" veryfast.frames-s
row "From GPU memory, the default" "$what" frames/s effort4.frames-s "x264 faster" faster.frames-s
row "Its bitrate" "$what" Mbit/s effort4.Mbit-s
row "Its GPU memory" "$what" MiB effort4.MiB
row "From GPU memory, effort 7" "$what" frames/s effort7.frames-s "x264 medium" medium.frames-s
row "The default at 20 Mbit/s" "$what" frames/s rich.frames-s
row "The default at 4K" "$what" frames/s large.frames-s
row "The default in eight processes, together" "$what" frames/s eight.ours
row "60 live streams, the worst delay of a packet" "$what" ms live.worst-ms
row "Low latency, frame to packet, 99th percentile" "$what" ms latency.99th-ms
row "Its GPU memory" "$what" MiB latency.MiB
row "CUDA encoder, first start on a machine" "$what" s first.seconds
row "Later starts" "$what" s later.seconds
