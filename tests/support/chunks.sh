# shellcheck shell=bash
# For the tests of chunks and work folders.

# shellcheck source=../support/jobs.sh
source "$(dirname "${BASH_SOURCE[0]}")/jobs.sh"

# shellcheck disable=SC2034 # for the scripts that source this
seconds=$(rounds 3 60)

# repeated FILE SECONDS: of second.mp4, which is one GOP.
repeated() {
    ff -f lavfi -i "$(picture 1)" "${x264[@]}" second.mp4
    ff -stream_loop $(($2 - 1)) -i second.mp4 -c copy "$1"
}

# packets FILE: PTS, DTS, duration, flags and size of each video packet.
packets() {
    needs ffprobe
    ffprobe -v error -select_streams v -show_entries packet=pts,dts,duration,size,flags -of csv=p=0 "$1" |
        awk -F, -v OFS=, 'NF >= 5 { print $1, $2, $3, $5, $4 }'
}

# column NUMBER FILE
column() {
    cut -d, -f"$1" "$2" | sort -n | xargs
}

# judged INPUT OUTPUT: also by the program that NVT_TEST_JUDGE names, if any.
judged() {
    same "$1" "$2"
    [[ ! -v NVT_TEST_JUDGE ]] || "$NVT_TEST_JUDGE" "$1" "$2"
}

# as_serial [--unlike-input] INPUT OUTPUT [OPTION...]: in three chunks or more, with a serial run's times and pictures.
as_serial() {
    local compare=true
    [[ $1 != --unlike-input ]] || { compare=false && shift; }
    local output=${2/\{rung\}/144p}
    job 0 "$@" --parallel 1
    reported chunks 1
    mv "$output" "serial-$output"
    job 0 "$@" --parallel 3
    reported chunks '([3-9]|[1-9][0-9]+)'
    packets "serial-$output" >serial.packets
    packets "$output" >chunked.packets
    expect_alike "$(column 1 chunked.packets)" "$(column 1 serial.packets)" "the PTS values"
    expect_alike "$(column 2 chunked.packets)" "$(column 2 serial.packets)" "the DTS values"
    if $compare; then judged "$1" "$output"; else same "serial-$output" "$output"; fi
}

# holds_peak FILE KILOBITS BUFFER_KILOBITS
holds_peak() {
    ffprobe -v error -select_streams v -show_entries packet=dts_time,size -of csv=p=0 "$1" |
        awk -F, -v peak="$2" -v size="$3" 'NF >= 2 { level -= peak * ($1 - last); last = $1
            level = (n++ && level > 0 ? level : 0) + $2 / 125 } level > size { exit 1 }' ||
        fail "the decoder's buffer runs dry in $1"
}
