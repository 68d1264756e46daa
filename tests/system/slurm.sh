#!/usr/bin/env bash
# samples/slurm-array.sh under a Slurm of its own on loopback, with a shard that is killed and requeued.
# shellcheck source=../support/chunks.sh
source "$(dirname "$0")/../support/chunks.sh"

free_port() {
    local port
    while port=$((20000 + SRANDOM % 10000)) && grep -qs ":$(printf %04X $port) " /proc/net/tcp /proc/net/tcp6; do :; done
    echo $port
}

start_slurm() {
    local host
    host=$(hostname -s)
    export SLURM_CONF=$PWD/slurm.conf
    chmod 755 .
    mkdir spool saved
    cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=$host(127.0.0.1)
SlurmctldPort=$(free_port)
SlurmdPort=$(free_port)
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthInfo=socket=$PWD/munge.socket,cred_expire=5
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
StateSaveLocation=$PWD/saved
SlurmdSpoolDir=$PWD/spool
SlurmctldPidFile=$PWD/slurmctld.pid
SlurmdPidFile=$PWD/slurmd.pid
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,batch_sched_delay=0
ReturnToService=2
NodeName=$host NodeAddr=127.0.0.1 CPUs=4
PartitionName=all Nodes=ALL Default=YES State=UP
END
    (umask 077 && head -c 128 /dev/urandom >munge.key)
    munged --foreground --socket "$PWD/munge.socket" --key-file "$PWD/munge.key" --pid-file "$PWD/munged.pid" \
        --seed-file "$PWD/munged.seed" >munged.log 2>&1 &
    wait_until 30 test -S munge.socket
    slurmctld -D >slurmctld.log 2>&1 &
    slurmd -D >slurmd.log 2>&1 &
    trap 'stop_slurm $?' EXIT
    wait_until 90 prints idle sinfo -h -o %T
}

stop_slurm() {
    (($1 == 0)) || tail -n 20 ./*.log work/*.log >&2 || true
    scancel --user "$(id -un)" || true
    local deadline=$((SECONDS + 30))
    until prints '' squeue -h || ((SECONDS > deadline)); do sleep 0.2; done
    end_case
    wait
}

# prints TEXT COMMAND...
prints() {
    [[ $("${@:2}" 2>&1) == "$1" ]]
}

test_four_shards_of_which_one_is_requeued() {
    slow_case "it starts a Slurm cluster"
    needs munged slurmctld slurmd sbatch
    clip "in put.mp4" "$(rounds 32 60)" -g 25
    start_slurm
    # Slow enough to be caught at work. Each shard has a simulated machine of its own, as on a cluster.
    mkdir bin
    printf '#!/usr/bin/env bash\nNVT_STATE_DIR=%q/$$ exec simulate --cards rtx4060 --time-scale 1200 %q "$@"\n' \
        "$PWD" "$NVT_BUILD/nvtranscode" >bin/nvtranscode
    chmod +x bin/nvtranscode
    PATH=$PWD/bin:$PATH GRES=none "$NVT_SOURCE/samples/slurm-array.sh" 4 work -i "in put.mp4" -o out.mp4 --quality 18 \
        --parallel 1 --verbose
    wait_until 120 test -e work/chunk-000002-0
    scontrol requeue "$(squeue -h -n nvtranscode -o %F | head -1)_2"
    wait_until 400 prints '' squeue -h
    expect_match 'CANCELLED .* DUE TO JOB REQUEUE' work/shard-2.log
    expect_equal "$(grep -c 'encoded chunk 2 ' work/shard-2.log)" 1 "the times that its first chunk was encoded"
    sed -n '/DUE TO JOB REQUEUE/,$p' work/shard-2.log | grep -q 'encoded chunk' || fail "the shard had finished already"
    judged "in put.mp4" out.mp4
}

run_tests "$@"
