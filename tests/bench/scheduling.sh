#!/usr/bin/env bash
# The figures of docs/scheduling.md, all on the simulated driver. It takes about four minutes, mostly asleep.
# Usage: tests/bench/scheduling.sh [handover] [placement] [run]
set -euo pipefail

build=${NVT_BUILD:-$(dirname "${BASH_SOURCE[0]}")/../../build}
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

# median_ms COLUMN
median_ms() {
    cut -f "$1" "$folder/times" | sort -n | awk '{ time[NR] = $1 } END { print time[(NR + 1) / 2] * 1000 }'
}

(($#)) || set -- handover placement run
for part; do
    export NVT_STATE_DIR=$folder/$part
    case $part in
    handover) NVT_SESSION_LIMIT=1 "$build/simulate" --cards rtx4090,l4 "$build/tests/bin/bench_handover" ;;
    placement)
        "$build/simulate" --cards l40,l4,a10 --time-scale 25 --set NVSIM_TOKEN=1 "$build/tests/bin/bench_placement" 24 35
        ;;
    run)
        # shellcheck disable=SC2016 # for the inner shell
        "$build/simulate" bash -c 'TIMEFORMAT=%3R; for _ in {1..201}; do time "$0" run true; time "$1" true; done' \
            "$build/nvtranscode" "$build/tests/bin/bench_driver_start" 2>&1 | paste - - >"$folder/times"
        echo "nvtranscode run true: median $(median_ms 1) ms; the driver's start alone: $(median_ms 2) ms"
        ;;
    *) echo "usage: $0 [handover] [placement] [run]" >&2 && exit 2 ;;
    esac
done
