#!/usr/bin/env bash
# The figures of docs/scheduling.md, all on the simulated driver. It takes about four minutes, mostly asleep.
# Usage: tests/bench/scheduling.sh [handover] [placement] [run]
set -euo pipefail

build=${NVT_BUILD:-$(dirname "${BASH_SOURCE[0]}")/../../build}
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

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
        "$build/simulate" bash -c 'TIMEFORMAT=%3R; for _ in {1..41}; do time "$0" run true; done' "$build/nvtranscode" 2>&1 |
            sort -n | awk 'NR == 21 { print "nvtranscode run true: median", $1 * 1000, "ms" }'
        ;;
    *) echo "usage: $0 [handover] [placement] [run]" >&2 && exit 2 ;;
    esac
done
