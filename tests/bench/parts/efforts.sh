# shellcheck shell=bash disable=SC2154 # run.sh sources this
# The CUDA encoder alone on a real GPU, at each effort and live, beside x264's presets on all cores.

find_card && camera_clip || return 0
what="real $card" quality=quality=${NVT_BENCH_QUALITY:-29.5}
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
                -y -o "$name-$q.h264" &
        done
        for name in "${presets[@]}"; do
            point "$name" "${ffmpeg[@]}" -i small.y4m -c:v libx264 -preset "$name" -tune psnr -crf $((q - 1)) \
                -bsf:v filter_units=remove_types=6 "$name-$q.h264" & # without the SEI that holds x264's settings
        done
        wait
    done
}

measure_speeds() {
    local name
    for name in 1 2 3 4 5 6 7; do encode "effort$name" speed $((name < 6 ? 4000 : 2000)) 1 effort=$name "$quality"; done
    for name in "${presets[@]}"; do
        calc "600 / $(seconds "${ffmpeg[@]}" -stream_loop -1 "${raw[@]}" -frames:v 600 -c:v libx264 -preset "$name" -b:v 5M -f null -)" >>"$name.frames-s"
    done
    encode live live 150 60 preset=live bitrate=5M
    encode latency latency 360 1 preset=low-latency bitrate=5M
    CUDA_CACHE_PATH=$scratch/cache-$i encode first start 1 1
    CUDA_CACHE_PATH=$scratch/cache-$i encode later start 1 1
    encode rich speed 2000 1 bitrate=20M
    (cd large && size=3840x2160 encode ../large speed 1000 1 "$quality")
    calc "16000 / $(seconds bash -c "for n in {1..8}; do bench_cuda speed clip.nv12 1920x1080 2000 1 $quality & done; wait")" >>eight.ours
}

mkdir -p large
"${ffmpeg[@]}" "${raw[@]}" -s 3840x2160 -f rawvideo large/clip.nv12
measure_bits
for ((i = 1; i <= repeats; i++)); do measure_speeds; done
encode long speed 100000 1 effort=1 "$quality"
encode reopened reopen 2 100

for name in effort{1..7} "${presets[@]}"; do
    printf '%s\t%s\t%s\n' "$name" "$(spread "$name.frames-s" | cut -f1)" "$(more_bits "$name")"
done | tee "$results/efforts.txt" >&2
row "From GPU memory, effort 1" "$what" frames/s effort1.frames-s "x264 veryfast" veryfast.frames-s
row "From GPU memory, the default" "$what" frames/s effort4.frames-s "x264 faster" faster.frames-s
row "Its bitrate" "$what" Mbit/s effort4.Mbit-s
row "Its GPU memory" "$what" MiB effort4.MiB
row "From GPU memory, effort 7" "$what" frames/s effort7.frames-s "x264 medium" medium.frames-s
row "The default at 20 Mbit/s" "$what" frames/s rich.frames-s
row "The default at 4K" "$what" frames/s large.frames-s
row "The default in eight processes, together" "$what" frames/s eight.ours
row "Host memory after 100,000 frames" "$what" MiB long.host-MiB "after 4,000" effort1.host-MiB
row "GPU memory after 100,000 frames" "$what" MiB long.MiB "after 4,000" effort1.MiB
row "Host memory after 1,000 reopenings" "$what" MiB reopened.after-1000-host-MiB "after 100" reopened.after-100-host-MiB
row "GPU memory after 1,000 reopenings" "$what" MiB reopened.after-1000-GPU-MiB "after 100" reopened.after-100-GPU-MiB
row "60 live streams, the worst delay of a packet" "$what" ms live.worst-ms
row "Low latency, frame to packet, 99th percentile" "$what" ms latency.99th-ms
row "Its GPU memory" "$what" MiB latency.MiB
row "CUDA encoder, first start on a machine" "$what" s first.seconds
row "Later starts" "$what" s later.seconds
