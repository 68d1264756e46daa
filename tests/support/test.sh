# shellcheck shell=bash
# Sourced by the scripts in tests/system. Each defines functions named test_*, and ends with: run_tests "$@"
# A case runs under set -e in an empty folder, with a private NVT_STATE_DIR. Arguments pick cases by name.

NVT_SOURCE=${NVT_SOURCE:-$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)}
NVT_BUILD=$(cd "${NVT_BUILD:-$NVT_SOURCE/build}" && pwd)
export NVT_SOURCE NVT_BUILD PATH=$NVT_BUILD:$NVT_BUILD/tests/bin:$PATH

# The file tells run_tests, since within $(...), <(...) or a condition the exit ends nothing but a subshell.
fail() {
    echo "$*" >&2
    [[ ! -v failure_file ]] || : >"$failure_file"
    exit 1
}

skip() {
    echo "skipped $case_name: $*"
    exit 77
}

# needs PROGRAM...
needs() {
    local program
    for program; do
        command -v "$program" >/dev/null || skip "$program is not installed"
    done
}

# rounds QUICK FULL: the second under NVT_TEST_LONG=1.
rounds() {
    if [[ ${NVT_TEST_LONG:-} == 1 ]]; then echo "$2"; else echo "$1"; fi
}

# slow_case WHY: for a case that takes long even at its shortest. CI runs these once, with no sanitizer.
slow_case() {
    [[ ${NVT_TEST_SLOW:-} == 1 || ${NVT_TEST_LONG:-} == 1 ]] || skip "$1; set NVT_TEST_SLOW=1"
}

# expect_equal ACTUAL EXPECTED [WHAT]
expect_equal() {
    [[ $1 == "$2" ]] || fail "${3:-the value} is '$1', not '$2'"
}

# expect_alike ACTUAL EXPECTED [WHAT]: for two computed values, which are both empty if what computes them is broken.
expect_alike() {
    [[ -n $2 ]] || fail "${3:-the value} has nothing to be compared with"
    expect_equal "$@"
}

# expect_status STATUS COMMAND...: leaves the command's output in the files stdout and stderr.
expect_status() {
    local status=0
    "${@:2}" >stdout 2>stderr || status=$?
    [[ $status == "$1" ]] || fail "exit status $status, not $1, from: ${*:2}"$'\n'"$(cat stderr)"
}

# expect_match REGEX FILE
expect_match() {
    grep -qE -- "$1" "$2" || fail "$2 does not match '$1':"$'\n'"$(head -c 4000 "$2")"
}

# expect_no_match REGEX FILE...: the files must exist.
expect_no_match() {
    local status=0
    grep -aE -- "$@" >&2 || status=$?
    ((status == 1)) || fail "${*:2} must be there, and must not match '$1'"
}

# expect_lines LEAST FILE: before a loop over them, which would pass on none.
expect_lines() {
    (($(wc -l <"$2") >= $1)) || fail "$2 has fewer than $1 lines"
}

# wait_until SECONDS COMMAND...
wait_until() {
    local deadline=$((SECONDS + $1))
    until "${@:2}"; do
        ((SECONDS <= deadline)) || fail "gave up waiting for: ${*:2}"
        sleep 0.05
    done
}

# kill_and_wait PID: of a child.
kill_and_wait() {
    kill -KILL "$1"
    wait "$1" 2>/dev/null || true
}

end_case() {
    local pid
    for pid in $(jobs -p); do
        kill "$pid" 2>/dev/null || true
        kill -CONT "$pid" 2>/dev/null || true
    done
}

run_tests() {
    local names=("$@") passed=0 failed=0 skipped=0 folder status case_name failure_file
    (($#)) || mapfile -t names < <(compgen -A function test_)
    for case_name in "${names[@]}"; do
        folder=$(mktemp -d)
        failure_file=$folder.failed
        (
            set -Eeuo pipefail
            trap 'echo "${BASH_SOURCE[0]}:$LINENO: failed: $BASH_COMMAND" >&2' ERR
            trap end_case EXIT
            cd "$folder"
            export NVT_STATE_DIR=$folder/state
            "$case_name"
        ) </dev/null
        status=$?
        [[ ! -e $failure_file ]] || status=1
        rm -rf "$folder" "$failure_file"
        case $status in
        0) passed=$((passed + 1)) && echo "ok $case_name" ;;
        77) skipped=$((skipped + 1)) ;;
        *) failed=$((failed + 1)) && echo "FAILED $case_name" ;;
        esac
    done
    echo "$passed passed, $failed failed, $skipped skipped"
    ((failed == 0)) || exit 1
    ((passed > 0)) || exit 77
}
