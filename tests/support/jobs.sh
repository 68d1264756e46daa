# shellcheck shell=bash
# For the tests of jobs: small inputs, and a check of what a job makes of them.

# shellcheck source=test.sh
source "$(dirname "${BASH_SOURCE[0]}")/test.sh"

# shellcheck disable=SC2034 # for the scripts that source this
x264=(-c:v libx264 -preset ultrafast -crf 16 -bf 2 -pix_fmt yuv420p)

ff() {
    needs ffmpeg
    ffmpeg -nostdin -v error -y "$@"
}

# picture [SECONDS [RATE [SIZE]]]: a filter graph whose frames all differ, as do their corners.
picture() {
    echo "testsrc2=d=${1:-0.6}:r=${2:-25}:s=192x144,format=yuv444p,scroll=h=0.073,scale=${3:-192x144},setsar=1"
}

# beeps [SECONDS [HZ [SAMPLE_RATE]]]: beeps that speed up, so that any shift shows.
beeps() {
    echo "aevalsrc='0.4*sin(2*PI*${2:-440}*t)*gt(sin(t*(${2:-440}/20+11*t)),0)':d=${1:-0.6}:s=${3:-48000}"
}

# clip FILE SECONDS [FFMPEG_OPTION...]: H.264 with B-frames, and AAC unless the options say otherwise.
clip() {
    ff -f lavfi -i "$(picture "$2")" -f lavfi -i "$(beeps "$2")" "${x264[@]}" -c:a aac -aac_coder fast "${@:3}" "$1"
}

# still FILE [FFMPEG_OPTION...]: a few frames with no sound.
still() {
    ff -f lavfi -i "$(picture 0.2)" "${@:2}" "$1"
}

# job STATUS INPUT OUTPUT [OPTION...]: runs on the simulator if the array sim is set, which holds its options.
job() {
    local start=(nvtranscode --backend software --decoder software)
    [[ ! -v sim ]] || start=(simulate --report counts "${sim[@]}" nvtranscode)
    rm -f counts
    expect_status "$1" "${start[@]}" -y --json -i "$2" -o "$3" --effort 2 --quality 18 --lookahead 0 "${@:4}"
}

# same [OPTION...] [REFERENCE] OUTPUT: see tools/compare.c. What the output holds goes to the file facts.
same() {
    tools_compare "$@" >facts || fail "in: $*"
}

# faithful INPUT OUTPUT [OPTION...]
faithful() {
    job 0 "$@"
    same "$1" "$2"
}

# has REGEX...: each is a whole line of facts.
has() {
    local fact
    for fact; do expect_match "^$fact\$" facts; done
}

said() {
    expect_match "$1" stderr
}

# reported NAME VALUE
reported() {
    expect_match "\"$1\": ?\"?$2[\",]" stdout
}

# count NAME: of the simulator's last run. Its report leaves out the functions and rules that were never met.
count() {
    awk -v name="$1" '$1 == name { value = $2 }
        END { if (value == "" && name !~ /^(calls|fault|breach)\./) exit 1; print value + 0 }' counts ||
        fail "the simulator reported no count '$1'"
}

# poke FILE OFFSET BYTES: overwrites, with escapes as printf takes them.
poke() {
    printf '%b' "$3" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

# captioned FILE: raw H.264 whose 20 frames spell the alphabet's start, twice each, in closed captions.
captioned() {
    local letters=ABCDEFGHIJKLMNOPQRST i
    ff -f lavfi -i "$(picture 0.8)" "${x264[@]}" -bf 0 -f image2 -start_number 0 'frame%d.h264'
    for ((i = 0; i < 20; i++)); do
        printf '\0\0\0\1\6\4\16\265\0\061GA94\3\101\377\374%s\377\200' "${letters:i:1}${letters:i:1}"
        cat "frame$i.h264"
    done >"$1"
}
