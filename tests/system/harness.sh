#!/usr/bin/env bash
# The tests' own checks fail when they should, and scripts/check-tests finds those that cannot.
# shellcheck disable=SC2016 # the cases are expanded by the script that they are written to
# shellcheck source=../support/jobs.sh
source "$(dirname "$0")/../support/jobs.sh"
# shellcheck source=../support/streams.sh
source "$(dirname "$0")/../support/streams.sh"

# write_case LINE...: a script with one case.
write_case() {
    printf 'source %q\n' "$NVT_SOURCE"/tests/support/{jobs,streams}.sh >case.sh
    printf '%s\n' 'test_it() {' "$@" '}' 'run_tests "$@"' >>case.sh
}

# fails WHAT_IT_SAYS LINE...
fails() {
    write_case "${@:2}"
    expect_status 1 bash case.sh
    said "$1"
}

# found WHAT_IT_SAYS LINE...
found() {
    write_case "${@:2}"
    "$NVT_SOURCE/scripts/check-tests" "$PWD/case.sh" >stdout && fail "nothing was found in: ${*:2}"
    expect_match "$1" stdout
}

test_checks_fail_on_nothing() {
    fails inside ': "$(fail inside)"'
    fails 'must be there' 'expect_no_match word missing'
    fails 'nothing to be compared' 'expect_alike "" ""'
    fails 'no count' 'echo breaches 0 >counts' ': "$(count breeches)"'
    fails 'no count' ': "$(count breaches)"'
}

test_a_short_output_is_not_the_same_pictures() {
    needs ffmpeg jq
    fails 'count of frames' 'make_y4m in.y4m 3' 'make_y4m out.y4m 2' 'expect_same_pictures out.y4m in.y4m'
}

test_checks_that_cannot_fail_are_found() {
    found 'set -e ignores "!' '! grep word file' true
    found 'set -e ignores "!' '! grep word file'
    found 'missing file' '! grep word file ||' 'fail "it is there"'
    found 'joined by &&' '[[ -e a ]] && [[ -e b ]]' true
    found 'both sides' 'expect_equal "$(cat a)" "$(cat b)"'
    found 'CI must run' '[[ -v NVT_TEST_''LONG ]] || skip long'
    found 'defined twice' true '}' 'test_it() {' true
    found 'no nvEncEncodeImage' 'simulate --fault nvEncEncodeImage'':3 true'
    write_case 'expect_no_match word file' 'simulate --fault nvEncEncodePicture:3 true'
    "$NVT_SOURCE/scripts/check-tests" "$PWD/case.sh"
}

test_faults_in_the_layers_are_found() {
    needs clang
    cp -r "$NVT_SOURCE"/{scripts,src,include,plugins,samples} .
    echo '#include "transcode/video/decoder.h"' >>src/transcode/input/input.c
    echo '#include "scheduler/scheduler.h"' >>src/encoder/internal.h
    echo 'struct nvt_frame { int unused; };' >>src/cli/main.c
    expect_status 1 scripts/check-layers
    expect_match 'src/transcode/input .*src/transcode/video.*include each other' stdout
    expect_match 'src/encoder/internal.h: src/scheduler/scheduler.h .*jobs go through' stdout
    expect_match '^nvt_frame: .*defined twice' stdout
}

run_tests "$@"
