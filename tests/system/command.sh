#!/usr/bin/env bash
# The command: flags, help, messages, JSON and exit codes.
# shellcheck source=../support/test.sh
source "$(dirname "$0")/../support/test.sh"
# shellcheck source=../support/streams.sh
source "$(dirname "$0")/../support/streams.sh"

test_demo_needs_no_file() {
    needs ffprobe jq
    expect_status 0 nvt -i demo: -o demo.mp4 --start 5.5 --size 90p
    expect_equal "$(count_frames demo.mp4)" 15
    expect_equal "$(probe demo.mp4 a stream=codec_name)" aac
    expect_equal "$(probe demo.mp4 v stream=width,height)" 160,90
}

test_help_is_short_and_opens_with_examples() {
    expect_status 0 nvtranscode --help
    expect_equal "$(head -n 1 stdout)" Examples:
    (($(wc -l <stdout) <= 70)) || fail "the help is too long"
    expect_status 0 nvtranscode --help all
    expect_match '--\[no-\]spatial-aq' stdout
    (($(wc -L <stdout) <= 80)) || fail "the help is too wide"
    expect_no_match time-base stdout
    expect_status 0 nvtranscode --version
    expect_match '^nvtranscode [0-9]+\.[0-9]+\.[0-9]+$' stdout
    nvtranscode --help >/dev/full 2>stderr && fail "a lost help text counted as done"
    expect_match 'cannot write' stderr
}

# refused REGEX ARGUMENT...
refused() {
    expect_status 2 nvtranscode "${@:2}"
    expect_match "$1" stderr
    expect_equal "$(wc -l <stderr)" 1 "the count of lines"
    expect_files . stdout stderr
}

test_wrong_usage() {
    refused 'demo:'
    refused 'no output' -i demo:
    refused "nearest is 'bitrate'" -i demo: -o a.mp4 --bitrat 5M
    refused 'needs a value' -i demo: -o a.mp4 --codec
    refused 'h264\|hevc\|av1' -i demo: -o a.mp4 --codec=vp9
    refused 'most have two dashes' -i demo: -o a.mp4 -strange 1
    refused "unexpected 'rtmp://'" -i demo: rtmp://127.0.0.1/live/key
    refused twice -i demo: -i demo: -o a.mp4
    refused 'library' -i demo: -o a.mp4 --time-base 1/25
    refused 'does not tell the container' -i demo: -o a.xyz
    refused 'not known' -i demo: -o a.mp4 --format xyz
    refused 'set codec to av1' -i demo: -o a.webm
    refused '\{rung\}' -i demo: -o a.mp4 --ladder 360p,180p
    refused 'several files' -i demo: -o - --format hls
    refused 'cannot write to ftp' -i demo: -o ftp://127.0.0.1/a.ts
    refused 'cannot share' -i demo: -o - --json
    refused 'no built-in preset' presets quickest
}

test_ffmpegs_flags_get_our_spelling() {
    local pair
    for pair in -c:v=codec -crf=quality --crf=quality -b:v=bitrate -b:a:0=audio-bitrate -vf=filter -ss=start \
        -map=audio-tracks -preset=preset -profile:v=profile; do
        refused "write.* --${pair#*=}\\b" -i demo: -o a.mp4 "${pair%=*}" 1
    done
    refused 'write -o a.mp4' -i demo: a.mp4
    nvtranscode --help all >stdout
    grep -oE -- '--[a-z][a-z-]+' "$NVT_SOURCE/src/cli/ffmpeg_flags.c" >flags
    expect_lines 30 flags
    while read -r pair; do
        expect_match "--(\[no-\])?${pair#--}( |\$)" stdout
    done <flags
}

test_forms_of_flags() {
    needs ffprobe jq
    make_y4m in.y4m 3
    nvt --input=in.y4m --output a.mp4 --size=32x24 --no-cabac --aud --spatial-aq off
    expect_equal "$(probe a.mp4 v stream=width,height)" 32,24
    ffmpeg -i a.mp4 -c copy -bsf:v trace_headers -f null - 2>headers
    expect_match 'entropy_coding_mode_flag +0 = 0' headers
    expect_match 'Access Unit Delimiter' headers
    expect_status 1 nvt -i in.y4m -o a.mp4 -y --no-overwrite
    expect_status 0 nvt -i in.y4m -o a.mp4 --overwrite
}

test_presets() {
    needs jq
    expect_status 0 nvtranscode presets
    expect_match '^low-latency ' stdout
    expect_alike "$(nvtranscode presets --json | jq -r '.presets[] | select(.name == "live") | .text')" \
        "$(cat "$NVT_SOURCE/presets/live.ini")"
    nvtranscode presets live >mine.ini
    make_y4m in.y4m 3
    # The file must do what the name does, and that is not what no preset does.
    local run=(nvtranscode --backend software --threads 1 -i in.y4m)
    "${run[@]}" -o file.h264 --preset mine.ini
    "${run[@]}" -o name.h264 --preset live
    "${run[@]}" -o none.h264
    cmp file.h264 name.h264
    expect_status 1 cmp file.h264 none.h264
}

test_json_keeps_names_as_text() {
    needs jq
    local name=$'a"b\\c\nd\x1b[2J\xff\xed\xa0\x80é'
    make_y4m "$name.y4m" 4
    expect_status 0 nvt -i "$name.y4m" -o out.mp4 --json
    expect_equal "$(wc -l <stdout)" 1
    iconv -f utf-8 -t utf-16 stdout >/dev/null
    expect_equal "$(jq -r .input stdout)" $'a"b\\c\nd\x1b[2J'"����é.y4m"
    expect_equal "$(jq -c '[.status, .backend, .decoder, .frames, .chunks, .fps > 0, .bytes]' stdout)" \
        "[\"ok\",\"software\",\"software\",4,1,true,$(stat -c %s out.mp4)]"

    expect_status 1 nvt -i "$name.mp4" -o other.mp4 --json
    expect_equal "$(jq -r .status stdout)" input
    expect_equal "$(wc -l <stderr)" 1
    expect_no_match $'\x1b' stderr
}

test_notices_can_be_silenced() {
    make_y4m in.y4m 3
    expect_status 0 simulate --set CUDA_VISIBLE_DEVICES= nvtranscode -i in.y4m -o a.mp4
    expect_match software stderr
    expect_status 0 simulate --set CUDA_VISIBLE_DEVICES= nvtranscode -i in.y4m -o b.mp4 --quiet
    expect_equal "$(cat stdout stderr)" ""
}

test_progress_shows_on_a_terminal() {
    needs script
    make_y4m in.y4m 40 320 240
    mkfifo pipe
    # The input goes on until a progress line has been seen.
    {
        cat in.y4m
        until grep -qs ' fps ' screen || ((SECONDS > 300)); do tail -c $((6 + 320 * 240 * 3 / 2)) in.y4m && sleep 0.1; done
    } >pipe &
    TERM=xterm script -qefc "nvtranscode ${QUICK[*]} -i pipe -o a.mp4" screen >/dev/null
    expect_match '0:[0-9]{2}  [0-9]+ fps  [0-9.]+x ' screen
    expect_match 'wrote a.mp4' screen
    expect_status 0 nvt -i in.y4m -o b.mp4
    expect_equal "$(cat stderr)" "" "stderr without a terminal"
}

test_no_session_free_is_75() {
    make_y4m in.y4m 40 320 240
    mkfifo pipe
    export NVT_SESSION_LIMIT=1
    simulate nvtranscode -i pipe -o first.mp4 --backend nvenc &
    local holder=$!
    exec 3>pipe
    cat in.y4m >&3
    expect_status 75 simulate nvtranscode -i in.y4m -o a.mp4 --backend nvenc --when-full fail
    expect_status 75 simulate nvtranscode -i in.y4m -o a.mp4 --backend nvenc --wait-timeout 0.1
    simulate nvtranscode -i in.y4m -o a.mp4 --backend nvenc 2>waiting 3>&- &
    wait_until 60 grep -qi wait waiting
    exec 3>&-
    expect_exit 0 $!
    expect_exit 0 $holder
}

run_tests "$@"
