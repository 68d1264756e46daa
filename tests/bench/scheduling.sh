#!/usr/bin/env bash
# The figures of docs/scheduling.md, all on the simulated driver. It takes about four minutes, mostly asleep.
# Usage: tests/bench/scheduling.sh [handover] [placement]
set -euo pipefail

build=${NVT_BUILD:-$(dirname "${BASH_SOURCE[0]}")/../../build}
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

(($#)) || set -- handover placement
for part; do
    export NVT_STATE_DIR=$folder/$part
    case $part in
    handover) NVT_SESSION_LIMIT=1 "$build/simulate" --cards rtx4090,l4 "$build/tests/bin/bench_handover" ;;
    placement)
        "$build/simulate" --cards l40,l4,a10 --time-scale 25 --set NVSIM_TOKEN=1 "$build/tests/bin/bench_placement" 24 35
        ;;
    *) echo "usage: $0 [handover] [placement]" >&2 && exit 2 ;;
    esac
done
