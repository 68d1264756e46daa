#!/usr/bin/env bash
# Files and pipes: nothing is lost, replaced or left half-written.
# shellcheck source=../support/test.sh
source "$(dirname "$0")/../support/test.sh"
# shellcheck source=../support/streams.sh
source "$(dirname "$0")/../support/streams.sh"

test_containers_hold_the_input() {
    needs ffmpeg jq
    make_clip in.ts 1
    local kind
    for kind in mp4 mkv ts flv mov m2ts h264; do
        nvt -i in.ts -o "out.$kind" --quiet
        expect_same_pictures "out.$kind" in.ts
    done
}

test_mp4_is_fit_for_the_web() {
    make_y4m in.y4m 3 64 64
    nvt -i in.y4m -o out.mp4 --codec hevc
    expect_equal "$(grep -aoE 'moov|hvc1|hev1|mdat' out.mp4 | xargs)" "moov hvc1 mdat"
}

test_pipes() {
    needs ffmpeg jq
    make_clip in.ts 1
    nvt -i - -o - --format mp4 <in.ts | cat >out.mp4
    expect_equal "$(grep -aoE 'moov|moof' out.mp4 | uniq | xargs)" "moov moof"
    expect_same_pictures out.mp4 in.ts
    nvt -i <(cat in.ts) -o - | cat >out.mkv
    expect_alike "$(probe out.mkv a stream=codec_name,nb_read_frames -count_frames)" \
        "$(probe in.ts a stream=codec_name,nb_read_frames -count_frames)"
    ff -i in.ts -f rawvideo -pix_fmt bgra - |
        nvt -i - -o raw.mp4 --input-size 160x120 --input-format bgra --frame-rate 30000/1001
    expect_equal "$(probe raw.mp4 v stream=r_frame_rate,nb_frames)" 30000/1001,10
    expect_same_pictures raw.mp4 in.ts 22
}

test_half_a_picture_is_damage() {
    make_y4m in.y4m 3
    head -c -100 in.y4m | expect_status 3 nvt -i - -o out.mp4
    expect_equal "$(count_frames out.mp4)" 2 "the count of frames"
}

test_names_are_only_names() {
    local name
    for name in 'a:b' '%03d' '-x' 'é ü?#' 'concat:a|b' 'pipe:1' "$(printf 'n%.0s' {1..251})"; do
        make_y4m "./$name.y4m" 2
        nvt -i "$name.y4m" -o "$name.mp4"
        [[ -s $name.mp4 ]] || fail "$name.mp4 was not written"
    done
}

test_nothing_is_replaced_unasked() {
    make_y4m in.y4m 2
    mkdir out
    echo earlier >out/a.mp4
    chmod 600 out/a.mp4
    expect_status 1 nvt -i in.y4m -o out/a.mp4
    expect_match 'exists.*-y' stderr
    expect_equal "$(cat out/a.mp4)" earlier
    ln -s a.mp4 out/link.mp4
    nvt -i in.y4m -o out/link.mp4 -y
    expect_match moov out/a.mp4
    expect_equal "$(stat -c %a out/a.mp4)" 600
    expect_files out a.mp4 link.mp4
}

test_the_input_is_never_replaced() {
    make_y4m in.y4m 2
    nvt -i in.y4m -o a.mp4
    cp a.mp4 copy
    ln a.mp4 hard.mp4
    ln -s a.mp4 soft.mp4
    local name
    for name in a.mp4 ./a.mp4 hard.mp4 soft.mp4; do
        expect_status 1 nvt -i a.mp4 -o $name -y
        expect_match 'input itself' stderr
    done
    expect_status 1 nvt -i - -o a.mp4 -y <hard.mp4
    nvt -i a.mp4 -o - >>hard.mp4 2>stderr && fail "appended to the input"
    cmp a.mp4 copy
}

test_bad_input_leaves_nothing() {
    mkdir out
    : >empty.mp4
    seq 2000 >text.mp4
    cp text.mp4 text.txt
    local pair
    for pair in 'empty.mp4=is empty' 'text.mp4=not a video' 'text.txt=not a video' 'missing.mp4=No such file'; do
        expect_status 1 nvt -i "${pair%=*}" -o out/a.mp4
        expect_match "${pair%=*}.*${pair#*=}" stderr
    done
    expect_status 1 nvt -i demo: -o missing/a.mp4
    expect_match folder stderr
    make_y4m in.y4m 200
    (ulimit -f 1 && expect_status 1 nvt -i in.y4m -o 'out/new/{rung}/a.mp4' --ladder 48p)
    expect_files out
}

test_ffmpegs_own_messages_hide_a_password() {
    local port
    port=$(free_port)
    serve_files "$port"
    printf '#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nempty.ts\n#EXT-X-ENDLIST\n' >in.m3u8
    : >empty.ts
    expect_status 1 nvt -i "http://me:secret@127.0.0.1:$port/in.m3u8" -o out.mp4 --verbose
    expect_match 'empty\.ts' stderr
    expect_no_match secret stderr
}

test_full_disk_leaves_the_earlier_file() {
    make_y4m in.y4m 200
    mkdir out
    local name
    for name in a.mp4 a.mkv a.m3u8 a.mpd; do
        echo earlier >out/$name
        (ulimit -f 1 && expect_status 1 nvt -i in.y4m -o out/$name -y)
        expect_match "cannot write out/$name.*space" stderr
        expect_equal "$(cat out/$name)" earlier
    done
    expect_files out a.mp4 a.mkv a.m3u8 a.mpd
    expect_status 1 nvt -i in.y4m -o /dev/full
    expect_match 'No space' stderr
}

# start_stalled OUTPUT [OPTION...]: a run whose input has stopped coming, after more than a pipe holds. Sets pid.
start_stalled() {
    [[ -e in.y4m ]] || make_y4m in.y4m 60 320 240
    rm -f pipe
    mkfifo pipe
    mkdir -p out
    nvtranscode "${QUICK[@]}" -i pipe -o "$@" 2>stderr &
    pid=$!
    exec 3>pipe
    cat in.y4m >&3
}

test_signals_leave_a_playable_part() {
    needs ffprobe jq
    start_stalled out/a.mp4
    expect_files out
    kill -INT $pid
    expect_exit 130 $pid
    expect_match 'out/a.partial.mp4' stderr
    (($(count_frames out/a.partial.mp4) >= 10))

    start_stalled out/a.mp4
    kill -TERM $pid
    expect_exit 143 $pid
    start_stalled out/b.m3u8
    kill -TERM $pid
    expect_exit 143 $pid
    (($(count_frames out/b.partial.m3u8) >= 10))
    expect_files out a.partial.mp4 a.partial-2.mp4 b.partial.m3u8 b.partial-hls
}

test_a_second_signal_ends_it_at_once() {
    [[ ${NVT_SANITIZE:-} != *thread* ]] || skip "ThreadSanitizer holds signals back during a blocked fprintf"
    # With its stderr full, the run can never say that it was stopped, and so never end by itself.
    mkfifo stderr
    exec 4<>stderr
    dd if=/dev/zero of=stderr oflag=nonblock bs=4096 2>/dev/null || true
    start_stalled out/a.mp4
    kill -TERM $pid
    sleep 0.3
    kill -0 $pid || fail "the first signal ended it"
    wait_until 60 ends_on_term $pid
    expect_exit 143 $pid
}

ends_on_term() {
    ! kill -TERM "$1" 2>/dev/null
}

test_a_killed_run_leaves_no_output() {
    start_stalled out/a.mp4
    kill -KILL $pid
    expect_exit 137 $pid 2>/dev/null
    [[ ! -e out/a.mp4 ]]
}

test_a_name_taken_meanwhile_is_kept() {
    start_stalled out/a.mp4
    echo other >out/a.mp4
    exec 3>&-
    expect_exit 1 $pid
    expect_equal "$(cat out/a.mp4)" other
    expect_files out a.mp4
}

test_a_stalled_reader_does_not_hold_up_a_signal() {
    mkfifo pipe
    nvtranscode "${QUICK[@]}" -i /dev/urandom --input-size 320x240 -o pipe --format ts &
    exec 3<pipe
    head -c 1000 <&3 >/dev/null
    kill -INT $!
    expect_exit 130 $!
}

test_playlists_stay_in_their_folder() {
    needs ffmpeg jq
    mkdir 'li?st#' private
    make_clip private/secret.ts 1
    cp private/secret.ts 'li?st#/own.ts'
    ln -s ../private/secret.ts 'li?st#/link.ts'
    list() { printf '#EXTM3U\n#EXT-X-TARGETDURATION:1\n'; printf '#EXTINF:1,\n%s\n' "$@"; echo '#EXT-X-ENDLIST'; }
    list own.ts >'li?st#/a.m3u8'
    nvt -i 'li?st#/a.m3u8' -o own.mp4 --json | jq -e '.frames == 10' >/dev/null

    local port entry
    port=$(free_port)
    serve_files "$port"
    for entry in ../private/secret.ts link.ts "$PWD/private/secret.ts" "file:$PWD/private/secret.ts" \
        "concat:$PWD/private/secret.ts" "http://127.0.0.1:$port/private/secret.ts"; do
        list "$entry" >'li?st#/a.m3u8'
        expect_status 1 nvt -i 'li?st#/a.m3u8' -o out.mp4
    done
    expect_match 'may not' stderr
    list "$PWD/private/secret.ts" | expect_status 1 nvt -i - -o out.mp4
    printf 'ffconcat version 1.0\nfile private/secret.ts\n' >list.mp4
    expect_status 1 nvt -i list.mp4 -o out.mp4
    expect_equal "$(cat access.log)" "" "what the server was asked"

    list "file:$PWD/private/secret.ts" >web.m3u8
    expect_status 1 nvt -i "http://127.0.0.1:$port/web.m3u8" -o out.mp4
    [[ ! -e out.mp4 ]]
    list private/secret.ts >web.m3u8
    nvt -i "http://127.0.0.1:$port/web.m3u8" -o out.mp4 --json | jq -e '.frames == 10' >/dev/null
}

run_tests "$@"
