#!/usr/bin/env bash
# Transcodes one file on a Slurm cluster: a job array of shards, and then a job that joins them.
# Usage: slurm-array.sh SHARDS WORK_DIR -i INPUT -o OUTPUT [OPTION...]
# The input, the work folder and the output must lie on a file system that all nodes share. A shard that is killed or
# requeued goes on from its finished chunks. GRES names what each shard asks for; set it to none for software encoding.
set -euo pipefail
if (($# < 3)) || [[ ! $1 =~ ^[1-9][0-9]*$ ]]; then
    sed -n '3s/^# //p' "$0" >&2
    exit 2
fi
shards=$1
mkdir -p "$2"
work_dir=$(realpath "$2")
shift 2
resources=()
[[ ${GRES:=gpu:1} == none ]] || resources=(--gres "$GRES")

# The arguments reach each script as they are, so names need no quoting. Slurm adds ";CLUSTER" to an id in a federation.
array=$(
    sbatch --parsable --job-name nvtranscode --array "0-$((shards - 1))" --requeue "${resources[@]}" \
        --output "$work_dir/shard-%a.log" --open-mode append /dev/stdin "$shards" --work-dir "$work_dir" "$@" <<'END'
#!/usr/bin/env bash
exec nvtranscode --shard "$SLURM_ARRAY_TASK_ID/$1" "${@:2}"
END
)

# It runs however the shards end, so that its log names any that are missing.
sbatch --parsable --job-name nvtranscode-join --dependency "afterany:${array%;*}" --output "$work_dir/join.log" \
    /dev/stdin --work-dir "$work_dir" "$@" <<'END'
#!/usr/bin/env bash
exec nvtranscode join "$@"
END
