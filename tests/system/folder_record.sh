#!/usr/bin/env bash
# A folder knows which of its outputs are done.
# shellcheck source=../support/test.sh
source "$(dirname "$0")/../support/test.sh"
# shellcheck source=../support/streams.sh
source "$(dirname "$0")/../support/streams.sh"

# run STATUS RESULTS [OPTION...]: each result is STATUS=FRAMES, in the order of the outputs' names.
run() {
    needs jq
    expect_status "$1" nvt -i in -o out --json "${@:3}"
    expect_equal "$(jq -rs 'sort_by(.output) | map("\(.status)=\(.frames)") | join(" ")' stdout)" "$2"
}

test_a_trial_is_made_again() {
    mkdir in
    make_y4m $'in/a\t100%41\n.y4m' 10
    run 0 ok=5 --duration 0.5
    run 0 skipped=0 --duration 0.5
    run 0 ok=10
    run 0 skipped=0
    expect_no_match 'other options' stderr
    run 0 skipped=0 --duration 0.2 --codec hevc
    expect_match 'kept out/a.* made with other options' stderr
    mv in moved && cp -r moved in
    run 0 skipped=0
}

test_exit_3_comes_again() {
    mkdir in
    make_y4m in/a.y4m 4
    truncate -s -10 in/a.y4m
    run 3 damaged=3
    run 3 damaged=0
    expect_match 'part of in/a.y4m was lost when out/a.mp4 was made: .' stderr
}

test_another_input_of_the_same_name() {
    mkdir in
    make_y4m in/a.y4m 4
    run 0 ok=2 --duration 0.2
    cp out/a.mp4 first.mp4
    sed 's/ $/~/' in/a.y4m >next.y4m
    touch -r in/a.y4m next.y4m
    mv next.y4m in/a.y4m
    run 1 output=0
    expect_match 'made from another input.*-y' stderr
    mv in/a.y4m in/a.mov
    run 1 output=0
    cmp first.mp4 out/a.mp4
    run 0 ok=4 -y
    run 0 skipped=0
}

test_outputs_without_a_record() {
    mkdir in out
    make_y4m in/a.y4m 10
    cp in/a.y4m in/b.y4m
    cp in/a.y4m in/c.y4m
    make_clip part.ts 1
    cat part.ts part.ts >in/d.ts # states half its length
    nvt -i in/a.y4m -o out/a.mp4
    nvt -i in/b.y4m -o out/b.mp4 --duration 0.5
    echo notes >out/c.mp4
    nvt -i in/d.ts -o out/d.mp4
    run 1 "skipped=0 output=0 output=0 skipped=0"
    expect_match 'b.mp4 exists, but it lasts 0.5 s, and its input 1.0 s.*-y' stderr
    sed -i 's/ $/~/' in/a.y4m
    rm out/{b,c}.mp4
    run 1 "output=0 ok=10 ok=10 skipped=0"
}

test_dash_without_a_record() {
    mkdir in
    make_y4m in/a.y4m 10
    cp in/a.y4m in/b.y4m
    nvt -i in/a.y4m -o out/a.mpd
    nvt -i in/b.y4m -o out/b.mpd --duration 0.5
    run 1 "skipped=0 output=0" --format dash
    expect_match 'b.mpd exists, but it lasts 0.5 s, and its input 1.0 s' stderr
}

test_an_output_that_was_changed() {
    mkdir in
    make_y4m in/a.y4m 10
    run 0 ok=10
    ff -i out/a.mp4 -c copy -metadata title=Tagged -movflags +faststart tagged.mp4
    cp tagged.mp4 out/a.mp4
    run 0 skipped=0
    truncate -s -60 out/a.mp4
    run 1 output=0
}

# stop_part_way OPTION...: at this rate the job is too long to finish.
stop_part_way() {
    local delay again=()
    # ThreadSanitizer loses a signal that comes just as a thread first blocks.
    [[ ${NVT_SANITIZE:-} != *thread* ]] || again=(timeout -s TERM --foreground 30)
    for delay in 0.2 0.5 1 2 4 8 16; do
        "${again[@]}" timeout -s TERM --foreground $delay \
            nvtranscode "${QUICK[@]}" -i in -o out --fps 1000 "$@" 2>log || true
        if grep -q 'so far is in out/a.partial' log; then return; fi
    done
    fail "no partial file was left"
}

test_partial_files_go() {
    mkdir in
    make_y4m in/a.y4m 3
    sed -i '1s/F10:1/F1:3600/' in/a.y4m
    local format
    for format in mp4 hls; do
        rm -rf out && mkdir out
        echo mine >out/a.partial.mp4
        stop_part_way --format $format
        stop_part_way --format $format
        run 0 ok=3 --format $format --segment 1h
        expect_equal "$(echo out/*partial*)" out/a.partial.mp4 "what is left"
    done
}

test_the_record_itself() {
    mkdir in
    make_y4m in/a.y4m 10
    run 0 ok=5 --duration 0.5
    printf 'a.mp4\tcut short' >>out/.nvtranscode-record
    run 0 ok=10
    run 0 skipped=0
    expect_equal "$(head -1 out/.nvtranscode-record)" "nvtranscode-folder-record 1"
    sed -i '1s/1/2/' out/.nvtranscode-record
    expect_status 1 nvt -i in -o out
    expect_match 'has format 2.*update nvtranscode' stderr
}

run_tests "$@"
