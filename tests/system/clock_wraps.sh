#!/usr/bin/env bash
# Days of a live stream, as fast as they go: 51 under NVT_TEST_LONG=1. MPEG-TS's clock wraps every 26.5 hours. FLV's
# needs a fourth byte after 4.7 hours, and wraps after 24.9 days in FFmpeg and after 49.7 in other senders. A short run
# starts its input just before a wrap, and lasts until the output has had one.
# shellcheck source=../support/test.sh
source "$(dirname "$0")/../support/test.sh"
# shellcheck source=../support/streams.sh
source "$(dirname "$0")/../support/streams.sh"
# shellcheck source=../support/camera.sh
source "$(dirname "$0")/../support/camera.sh"

PERIOD=8 # seconds from picture to picture; a longer pause would count as a jump of the clock
TS_WRAP=95443.7176889
FLV_WRAP=2147483.648

# follow WRAP FIRST COUNT: standard input has each picture and its beep once, at its time on a clock of that length.
follow() {
    tools_viewer pipe: | awk -v wrap="$1" -v first="$2" -v count="$3" -v period=$PERIOD '
        function off(time, n, error) {
            error = time - origin - n * period
            error -= wrap * int(error / wrap + (error < 0 ? -0.5 : 0.5))
            return error < 0 ? -error : error
        }
        function complain() { if (bad++ < 5) print "after " pictures " pictures and " beeps " beeps: " $0 }
        $1 == "picture" {
            if (!pictures) origin = $2
            if ($3 != first + pictures || off($2, pictures) > 0.002) complain()
            pictures++
        }
        $1 == "beep" && pictures && off($2, beeps) > 0.04 { complain() }
        $1 == "beep" { beeps++ }
        END { if (pictures != count || beeps != count) complain(); exit bad > 0 }' >&2
}

# run FORMAT START PICTURES: into both containers at once. The job's memory goes into the file of that name.
run() {
    local job ts flv
    mkfifo out.ts out.flv
    follow $TS_WRAP $(($2 / PERIOD)) "$3" <out.ts &
    ts=$!
    follow $FLV_WRAP $(($2 / PERIOD)) "$3" <out.flv &
    flv=$!
    tools_camera "format=$1" "start=$2" "count=$3" rate=1/$PERIOD size=48x32 hz=48000 |
        nvtranscode "${QUICK[@]}" -i - --realtime on --gop 10 -o out.ts -o out.flv 2>stderr &
    job=$!
    while awk '/^RssAnon/ { print $2; found = 1 } END { exit !found }' /proc/$job/status >>memory 2>/dev/null; do
        sleep 1
    done
    wait $job || fail "the job failed: $(cat stderr)"
    wait $ts || fail "the MPEG-TS output is wrong"
    wait $flv || fail "the FLV output is wrong"
    [[ $(rounds short long) == short ]] || expect_flat memory 1024
}

days() {
    echo $(($1 * 86400 / PERIOD))
}

test_from_mpeg_ts() {
    run mpegts 95200 "$(rounds 12000 "$(days 51)")"
}

test_from_flv() {
    run flv "$(rounds 4294800 8)" "$(rounds 100 "$(days 51)")"
}

test_from_ffmpegs_flv() {
    needs ffmpeg
    tools_camera format=nut start=2147400 count=100 rate=1/$PERIOD size=48x32 hz=48000 | ff -copyts -i - -c copy in.flv
    nvt -i <(cat in.flv) --realtime on -o out.ts
    follow $TS_WRAP $((2147400 / PERIOD)) 100 <out.ts
}

run_tests "$@"
