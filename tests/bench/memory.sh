#!/usr/bin/env bash
# Usage: tests/bench/memory.sh [SECONDS]
# Peak memory of a job on an input of that length (20), and on one ten times as long, beside FFmpeg's.
# The output is MPEG-TS, which has no index. Fails if ours grows by 10% or more.
set -euo pipefail
# shellcheck source=../support/jobs.sh
source "$(dirname "$0")/../support/jobs.sh"

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
export NVT_STATE_DIR=$folder/state

ff -f lavfi -i "$(picture "${1:-20}" 25 320x240)" -f lavfi -i "$(beeps "${1:-20}")" "${x264[@]}" -g 50 -c:a mp2 short.mkv
ff -stream_loop 9 -i short.mkv -c copy long.mkv

# row NAME COMMAND...: the word INPUT stands for each input. Leaves the growth, in tenths of a percent, in $growth.
row() {
    local words=("${@:2}") short long
    short=$(tools_peak "${words[@]/INPUT/short.mkv}")
    long=$(tools_peak "${words[@]/INPUT/long.mkv}")
    growth=$(((long - short) * 1000 / short))
    awk -v name="$1" -v a="$short" -v b="$long" \
        'BEGIN { printf "| %s | %.1f | %.1f | %+.1f%% |\n", name, a / 1024, b / 1024, (b - a) * 100 / a }'
}

ours=(nvtranscode -y --quiet -i INPUT --preset fast --audio aac)
status=0
echo "| Program | Short, MiB | Ten times as long, MiB | Growth |"
echo "|---|---|---|---|"
row "nvtranscode, software" "${ours[@]}" -o out.ts --backend software --decoder software
((growth < 100)) || status=1
row "nvtranscode, simulated NVDEC and NVENC" simulate "${ours[@]}" -o out.ts --backend nvenc
((growth < 100)) || status=1
row "FFmpeg, x264" ffmpeg -nostdin -v error -y -i INPUT -c:v libx264 -preset superfast -bf 0 -c:a aac out.ts
exit $status
