#!/usr/bin/env bash
# A folder as input.
# shellcheck source=../support/test.sh
source "$(dirname "$0")/../support/test.sh"
# shellcheck source=../support/streams.sh
source "$(dirname "$0")/../support/streams.sh"

# The JSON lines in stdout, as OUTPUT=STATUS=FRAMES.
results() {
    jq -r '"\(.output)=\(.status)=\(.frames)"' stdout | LC_ALL=C sort | xargs
}

test_mirrors_goes_on_and_resumes() {
    needs jq
    mkdir -p in/deep/er in/bad in/.hidden
    make_y4m in/a.y4m 2
    make_y4m in/deep/er/b.Y4M 3
    make_y4m in/.hidden/c.y4m 1
    echo text >in/bad/d.mp4
    echo text >in/notes.txt
    ln -s .. in/deep/loop
    expect_status 1 nvt -i in/ -o out --json
    expect_equal "$(results)" "out/a.mp4=ok=2 out/bad/d.mp4=input=0 out/deep/er/b.mp4=ok=3"
    expect_match 'in/bad/d.mp4 is not a video' stderr
    expect_match '1 of 3 files failed' stderr
    expect_files out .nvtranscode-record a.mp4 deep

    make_y4m in/bad/d.mp4 4
    expect_status 0 nvt -i in -o out/ --json
    expect_equal "$(results)" "out/a.mp4=skipped=0 out/bad/d.mp4=ok=4 out/deep/er/b.mp4=skipped=0"
    truncate -s -10 in/deep/er/b.Y4M
    expect_status 3 nvt -i in -o out --json -y
    expect_equal "$(results)" "out/a.mp4=ok=2 out/bad/d.mp4=ok=4 out/deep/er/b.mp4=damaged=2"
}

test_no_two_files_share_an_output() {
    needs jq
    mkdir in
    make_y4m in/a.y4m 1
    make_y4m in/a.mkv 2
    make_y4m in/a.avi 3
    make_y4m in/a.avi.mov 4
    expect_status 0 nvt -i in -o out --json --format mkv
    expect_equal "$(results)" "out/a.avi.avi.mkv=ok=3 out/a.avi.mov.mkv=ok=4 out/a.mkv=ok=2 out/a.y4m.mkv=ok=1"
}

test_outputs_are_not_taken_for_inputs() {
    needs jq
    mkdir -p in/in
    make_y4m in/a.mp4 2
    nvt -i in -o in/small --quiet
    expect_status 0 nvt -i in -o in/small --json
    expect_equal "$(results)" "in/small/a.mp4=skipped=0"
    expect_status 2 nvt -i in -o in/. -y
    expect_status 2 nvt -i in -o in/a.mp4 -y
    make_y4m in/in/a.mp4 3
    expect_status 2 nvt -i in -o . -y
    expect_match YUV4MPEG in/a.mp4
}

test_files_run_side_by_side_within_the_limit() {
    mkdir in
    local name
    for name in a b c d; do make_y4m in/$name.y4m 12 160 120; done
    # Each file holds its session for about a second, so that they meet.
    NVT_SESSION_LIMIT=2 simulate --time-scale 6000 --cards rtx5090 --set NVSIM_TOKEN=1 --set "NVSIM_SESSION_LOG=$PWD/sessions" \
        nvtranscode -i in -o out --backend nvenc --parallel 4 --quiet --format h264
    expect_files out .nvtranscode-record a.h264 b.h264 c.h264 d.h264
    expect_equal "$(awk '$3 == "open" { open++ } $3 == "close" { open-- } open > most { most = open } END { print most }' sessions)" \
        2 "the most sessions at once"
}

run_tests "$@"
