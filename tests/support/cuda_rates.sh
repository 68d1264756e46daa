# shellcheck shell=bash
# For the tests of the CUDA back end's rate control in jobs.

# shellcheck source=../support/chunks.sh
source "$(dirname "${BASH_SOURCE[0]}")/chunks.sh"

sim=(--cards h200)
# shellcheck disable=SC2034 # for the scripts that source this
CUDA=(--quality auto --lookahead auto --backend cuda --effort 1)

# moving FILE SECONDS [FILTER]: with sound, and a key frame in each second.
moving() {
    ff -f lavfi -i "testsrc2=s=96x64:r=30:d=$2,noise=alls=40:all_seed=1,rotate=t/3${3:+,$3}" \
        -f lavfi -i "$(beeps "$2" 440 8000)" "${x264[@]}" -g 30 -c:a aac "$1"
}

# lands FILE SECONDS KILOBITS [PERCENT]
lands() {
    packets "$1" | awk -F, -v wanted=$(($3 * 125)) -v seconds="$2" -v most="${4:-5}" '{ bytes += $5 }
        END { print miss = 100 * bytes / seconds / wanted - 100; exit miss * miss >= most * most }' >miss ||
        fail "$1 misses its bitrate by $(cat miss)%"
}

passes() {
    expect_equal "$(awk '/starting over to meet the bitrate/ { more++ } END { print 1 + more }' stderr)" "$1" "the passes"
}
