# shellcheck shell=bash
# Sourced by the scripts in tests/system. Each defines functions named test_*, and ends with: run_tests "$@"
# A case runs under set -e in an empty folder, with a private NVT_STATE_DIR. Arguments pick cases by name.

NVT_SOURCE=${NVT_SOURCE:-$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)}
NVT_BUILD=$(cd "${NVT_BUILD:-$NVT_SOURCE/build}" && pwd)
export NVT_SOURCE NVT_BUILD PATH=$NVT_BUILD:$NVT_BUILD/tests/bin:$PATH

fail() {
    echo "$*" >&2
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

# expect_equal ACTUAL EXPECTED [WHAT]
expect_equal() {
    [[ $1 == "$2" ]] || fail "${3:-the value} is '$1', not '$2'"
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

# wait_until SECONDS COMMAND...
wait_until() {
    local deadline=$((SECONDS + $1))
    until "${@:2}"; do
        ((SECONDS <= deadline)) || fail "gave up waiting for: ${*:2}"
        sleep 0.05
    done
}

end_case() {
    local pid
    for pid in $(jobs -p); do
        kill "$pid" 2>/dev/null || true
        kill -CONT "$pid" 2>/dev/null || true
    done
}

run_tests() {
    local names=("$@") passed=0 failed=0 skipped=0 folder status case_name
    (($#)) || mapfile -t names < <(compgen -A function test_)
    for case_name in "${names[@]}"; do
        folder=$(mktemp -d)
        (
            set -Eeuo pipefail
            trap 'echo "${BASH_SOURCE[0]}:$LINENO: failed: $BASH_COMMAND" >&2' ERR
            trap end_case EXIT
            cd "$folder"
            export NVT_STATE_DIR=$folder/state
            "$case_name"
        ) </dev/null
        status=$?
        rm -rf "$folder"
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
