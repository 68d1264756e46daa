#!/usr/bin/env bash
# Named jobs in status, its JSON and its metrics; the alert rules; and systemd's watchdog.
# shellcheck disable=SC2031 # run_tests sets NVT_STATE_DIR for each case
# shellcheck source=../support/test.sh
source "$(dirname "$0")/../support/test.sh"
# shellcheck source=../support/streams.sh
source "$(dirname "$0")/../support/streams.sh"

FRAME=$((64 * 64 * 3 / 2))

job_is() {
    nvtranscode status --json | jq -e ".jobs[0] // {} | $1" >/dev/null || ! sleep 0.2
}

jobs_are() {
    [[ $(nvtranscode status --json | jq '[.jobs[] | select(.frames_out > 0)] | length') == "$1" ]] || ! sleep 0.2
}

# piped_job DESCRIPTOR OPTION...: a live job of small raw frames, which lasts until that descriptor is closed. Sets job.
piped_job() {
    needs jq
    mkfifo "feed$1"
    nvtranscode -q -i - --input-size 64x64 --realtime on --backend software --preset low-latency -o "out$1.mkv" "${@:2}" \
        <"feed$1" 7>&- 8>&- &
    job=$!
    eval "exec $1>feed$1"
}

# frames COUNT
frames() {
    head -c $((FRAME * $1)) /dev/urandom
}

test_a_job_in_software_is_listed_until_it_ends_or_is_killed() {
    piped_job 7 --name lobby
    wait_until 60 job_is '.name == "lobby" and .backend == null and .frames_in == 0'
    frames 90 >&7
    wait_until 60 job_is '.frames_in >= 80 and .frames_out >= 70 and .bitrate > 0 and .idle_seconds > 1'
    job_is ".pid == $job and .live and .backend == \"software\" and .frames_dropped == 0 and .reconnections == 0"
    job_is '.outputs == [{name: "out7.mkv", state: "writing", frames_dropped: 0, reconnections: 0}]'
    nvtranscode status >text
    expect_match "^  lobby \(pid $job\): live, software, 0:00:[0-9]+, [0-9]+ frames in" text
    local first=$job
    piped_job 8 --name other
    frames 90 >&8
    wait_until 60 jobs_are 2
    exec 7>&-
    wait "$first"
    job_is '.name == "other"'
    kill -9 "$job"
    wait "$job" 2>/dev/null || true
    jobs_are 0
}

test_a_job_that_cannot_keep_up_shows_its_lag() {
    needs jq
    # The card encodes a frame in about 100 ms, and the input has 30 a second.
    simulate --time-scale 1000 nvtranscode -q -i - --input-size 256x256 --realtime on --backend nvenc --preset low-latency \
        -o out.mkv --name slow </dev/zero &
    wait_until 60 job_is '.lag_seconds > 1.5 and .idle_seconds < 1.5 and .backend == "nvenc"'
    kill -9 $!
    wait 2>/dev/null
}

test_lost_connections_are_counted_and_secrets_hidden() {
    needs ffmpeg jq socat
    make_clip in.mp4 1
    local in out camera server
    in=$(free_port) out=$(free_port)
    camera() {
        ffmpeg -nostdin -v quiet -re -stream_loop -1 -i in.mp4 -c copy -f mpegts "tcp://127.0.0.1:$in?listen" &
        camera=$!
    }
    server() {
        socat -u "TCP-LISTEN:$out,bind=127.0.0.1,reuseaddr" OPEN:/dev/null &
        server=$!
    }
    camera
    server
    wait_until 30 is_bound "$in"
    wait_until 30 is_bound "$out"
    nvtranscode -q -i "tcp://127.0.0.1:$in" -o "tcp://user:secret@127.0.0.1:$out" --name relay --backend software \
        --preset low-latency --audio none &
    wait_until 60 job_is '.frames_out > 0 and .outputs[0].state == "writing"'
    kill -9 "$camera" "$server"
    wait "$camera" "$server" 2>/dev/null || true
    camera
    wait_until 60 job_is '.reconnections == 1 and .outputs[0].state == "reconnecting"'
    nvtranscode status --prometheus >metrics
    expect_match '^nvtranscode_job_output_up\{name="relay",output="0",target="tcp://.*"\} 0$' metrics
    server
    wait_until 60 job_is '.outputs[0] | .state == "writing" and .reconnections == 1'
    wait_until 60 job_is '.frames_dropped > 0 and .lag_seconds < 1'
    expect_no_match secret metrics "$NVT_STATE_DIR/jobs"
}

# Two jobs of one name, which holds all that could break a format.
oddly_named_jobs() {
    local name
    name=$'caf\xc3\xa9 "1"\\\n\xff}\e[2J'$(printf 'é%.0s' {1..200})
    piped_job 7 --name "$name"
    frames 90 >&7
    piped_job 8 --name "$name"
    frames 90 >&8
    wait_until 60 jobs_are 2
    simulate nvtranscode status --prometheus >metrics
    exec 7>&- 8>&-
}

test_any_name_stays_text() {
    oddly_named_jobs
    iconv -f utf-8 -t utf-8 metrics >/dev/null
    expect_match '^nvtranscode_job_backend\{name="café \\"1\\"\\\\\?\?\}\?\[2J(é)+",duplicate="1",backend="software"\} 1$' metrics
    expect_equal "$(sed -E 's/ [0-9.e+-]+$//' metrics | sort | uniq -d)" '' "the series that occur twice"
    local gauge
    grep -oE 'nvtranscode_[a-z_]+' "$NVT_SOURCE/samples/prometheus-alerts.yaml" >used
    expect_lines 9 used
    while read -r gauge; do expect_match "^${gauge}[{ ]" metrics; done <used
    wait
}

test_promtool_accepts_the_metrics_and_the_rules() {
    needs promtool
    oddly_named_jobs
    promtool check metrics <./metrics
    promtool check rules "$NVT_SOURCE/samples/prometheus-alerts.yaml" >/dev/null
    wait
}

test_an_unusable_folder_does_not_stop_the_job() {
    : >file
    frames 5 >in.raw
    NVT_STATE_DIR=$PWD/file expect_status 0 nvtranscode -i in.raw --input-size 64x64 --backend software -o out.mkv --name x
    expect_match 'status will not show this job' stderr
}

heard() {
    frames 30 >&7
    grep -qs WATCHDOG=1 heard
}

test_the_watchdog_hears_of_a_job_only_while_frames_come() {
    needs socat
    socat -u UNIX-RECV:notify OPEN:heard,creat &
    wait_until 30 test -S notify
    NOTIFY_SOCKET=$PWD/notify WATCHDOG_USEC=60000000 piped_job 7 --name lobby
    wait_until 60 heard
    wait_until 60 job_is '.idle_seconds > 1.5'
    cp heard before
    sleep 1
    cmp heard before
    exec 7>&-
    wait "$job"
}

test_systemd_accepts_the_unit() {
    needs systemd-analyze
    sed "s|^ExecStart=|&$NVT_BUILD/|" "$NVT_SOURCE/samples/nvtranscode@.service" >nvtranscode@camera.service
    expect_status 0 systemd-analyze verify ./nvtranscode@camera.service
    expect_no_match nvtranscode stderr
}

run_tests "$@"
