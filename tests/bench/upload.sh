#!/usr/bin/env bash
# Usage: tests/bench/upload.sh
# Upload speed, latency and start-up beside FFmpeg's, on a real GPU. Only the encoder is simulated, and takes no time.
set -euo pipefail
build=${NVT_BUILD:-$(dirname "${BASH_SOURCE[0]}")/../../build}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export NVT_STATE_DIR=$scratch/state NVSIM_TOKEN=1 NVSIM_LEVEL=driver

on_gpu() {
    "$build/simulate" --real-cuda "$@"
}

# ffmpeg_seconds FRAMES FILTERS
ffmpeg_seconds() {
    local start=$EPOCHREALTIME
    on_gpu ffmpeg -v error -nostdin -f lavfi -i testsrc2=1920x1080 -frames:v "$1" \
        -vf "format=nv12,loop=-1:8,hwupload_cuda$2" -c:v h264_nvenc -f null -
    awk "BEGIN { print $EPOCHREALTIME - $start }"
}

CUDA_CACHE_PATH=$scratch/ours on_gpu "$build/tests/bin/bench_upload" start
on_gpu "$build/tests/bin/bench_upload" link pool ordinary ordinary-8 latency

printf '%-20s %6.3f s for one frame\n' "ffmpeg start" "$(CUDA_CACHE_PATH=$scratch/theirs ffmpeg_seconds 1 ,scale_cuda=1280:720)"
# The difference of two lengths leaves out its start-up.
for _ in 1 2 3; do
    echo "$(ffmpeg_seconds 100 "") $(ffmpeg_seconds 5100 "")"
done | awk '{ print 5000 / ($2 - $1) }' | sort -n | xargs |
    awk '{ printf "%-20s %6.0f frames/s (%.0f to %.0f)\n", "ffmpeg ordinary", $2, $1, $3 }'
