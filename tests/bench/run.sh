#!/usr/bin/env bash
# Usage: tests/bench/run.sh [--repeats N] [--results FOLDER] [--docs] [cuda] [efforts] [rate] [gpu] [simulated] [software]
# Measures us and the peers in one run, and writes a table and a chart into the results folder (build/bench). A part that
# is not named, or cannot run here, keeps its earlier results. --docs also records the parts in results/, and makes
# the table and the chart of docs/performance.md from all that is recorded there.
set -euo pipefail
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
build=$(cd "${NVT_BUILD:-$here/../../build}" && pwd)
repeats=3 results=$build/bench docs=false parts=()
# shellcheck disable=SC2034 # for the parts
while (($#)); do
    case $1 in
    --repeats) repeats=${2?} && shift ;;
    --results) results=${2?} && shift ;;
    --docs) docs=true ;;
    cuda | efforts | rate | gpu | simulated | software | none) parts+=("$1") ;;
    *) sed -n '2,5s/^# //p' "$0" >&2 && exit 2 ;;
    esac
    shift
done
((${#parts[@]})) || parts=(cuda efforts rate gpu simulated software)
mkdir -p "$results"
results=$(cd "$results" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export LC_ALL=C PATH=$build:$build/tests/bin:$PATH NVT_STATE_DIR=$scratch/state NVSIM_LEVEL=driver

calc() {
    awk "BEGIN { print $1 }"
}

# timed COMMAND...: prints the seconds that it took, and the CPU seconds that it used.
timed() {
    local TIMEFORMAT='%R %U %S' times
    times=$({ time "$@" >/dev/null 2>&3; } 3>&2 2>&1) || { echo "failed: $*" >&2 && return 1; }
    awk '{ print $1, $2 + $3 }' <<<"$times"
}

seconds() {
    timed "$@" | cut -d' ' -f1
}

# spread FILE: the median, least and greatest of its lines.
spread() {
    sort -g "$1" | awk -v OFS='\t' '{ v[NR] = $1 } END { print (v[int((NR + 1) / 2)] + v[int(NR / 2) + 1]) / 2, v[1], v[NR] }'
}

# row WORK REAL_OR_SIMULATED UNIT OUR_FILE [PEER PEER_FILE]
row() {
    printf '%s\t%s\t%s\t%s\t%s\t%s\n' "$1" "$2" "$3" "$(spread "$4")" "${5:-}" "${6:+$(spread "$6")}" | tee -a rows >&2
}

# footage FILE SIZE BITRATE LOOPS: ten seconds of noisy H.264 at 30 frames a second, that many times.
footage() {
    "${ffmpeg[@]}" -f lavfi -i "testsrc2=s=$2:r=30:d=10,noise=alls=12:allf=t" -c:v libx264 -preset veryfast -b:v "$3" -g 60 \
        -pix_fmt yuv420p "once-$1"
    "${ffmpeg[@]}" -stream_loop $(($4 - 1)) -i "once-$1" -c copy "$1"
}

# find_card: sets card to the first real GPU's name, or says that the part is skipped.
find_card() {
    card=$(nvtranscode devices --json 2>/dev/null | grep -o '"name": *"[^"]*"' | head -1 | cut -d'"' -f4 | sed 's/^NVIDIA //') || true
    [[ -n $card ]] || { echo "skipped the part $part: there is no GPU" >&2 && return 1; }
}

# camera_clip: makes what "${raw[@]}" reads of NVT_BENCH_FOOTAGE, which names a second or two of 1080p camera footage.
camera_clip() {
    [[ -f ${NVT_BENCH_FOOTAGE:-} ]] || { echo "skipped the part $part: it needs NVT_BENCH_FOOTAGE" >&2 && return 1; }
    "${ffmpeg[@]}" -i "$NVT_BENCH_FOOTAGE" -frames:v 64 -s 1920x1080 -pix_fmt nv12 -f rawvideo clip.nv12
    nvtranscode -q -y --backend cuda -i demo: --duration 0.1 --size 360p -o warm.mp4 # so that the kernels are compiled
}

ffmpeg=(ffmpeg -v error -nostdin -y)
# shellcheck disable=SC2034 # for the parts
raw=(-f rawvideo -pix_fmt nv12 -s 1920x1080 -r 30 -i clip.nv12)
# shellcheck disable=SC2034 # for the parts
nvdec=(-hwaccel cuda -hwaccel_output_format cuda -threads 1 -extra_hw_frames 12)

for part in "${parts[@]}"; do
    [[ $part != none ]] || continue
    : >rows
    # shellcheck source=/dev/null
    source "$here/parts/$part.sh"
    [[ ! -s rows ]] || cp rows "$results/$part.tsv"
    if $docs && [[ -s rows ]]; then cp rows "$here/results/$part.tsv"; fi
    if $docs && [[ $part == efforts && -s rows ]]; then cp "$results/efforts.txt" "$here/results"; fi
done

if $docs; then measured=("$here"/results/*.tsv); else measured=("$results"/*.tsv); fi
cat "${measured[@]}" | awk -F'\t' -f "$here/table.awk" | tee "$results/table.md"
cat "${measured[@]}" | awk -F'\t' -f "$here/chart.awk" >"$results/performance.svg"
if $docs; then
    page=$here/../../docs/performance.md
    cp "$results/performance.svg" "${page%.md}.svg"
    [[ ! -e $here/results/efforts.txt ]] || awk -F'\t' -f "$here/efforts.awk" "$here/results/efforts.txt" >"${page%/*}/efforts.svg"
    sed -i -e '/^<!-- table -->$/,/^<!-- end -->$/{/^<!--/!d}' -e "/^<!-- table -->\$/r $results/table.md" "$page"
fi
