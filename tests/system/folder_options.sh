#!/usr/bin/env bash
# Shrinking a library: containers that stay, files that are copied, dates, and the dry run.
# shellcheck source=../support/sound.sh
source "$(dirname "$0")/../support/sound.sh"

hevc=(-c:v libx265 -preset ultrafast -x265-params log-level=none)

library() {
    mkdir -p 'films/A Film (2020)' films/old
    printf '1\n00:00:00,100 --> 00:00:00,300\nHello\n' >'films/A Film (2020)/film.srt'
    ff -f lavfi -i "$(picture 0.4)" -f lavfi -i sine=d=0.4 -i 'films/A Film (2020)/film.srt' \
        -map 0 -map 1 -map 1 -map 1 -map 2 -map 2 "${x264[@]}" -crf 1 -c:a mp2 -b:a 32k -c:s srt \
        -metadata:s:a:0 language=ger -metadata:s:a:1 language=jpn -metadata:s:a:2 language=eng \
        -metadata:s:s:0 language=ger -metadata:s:s:1 language=eng 'films/A Film (2020)/film.mkv'
    clip films/clip.MP4 0.4 -crf 1
    clip films/old/tape.avi 0.4 -c:v mpeg4 -q:v 1 -c:a mp2 -b:a 32k
    still films/done.mp4 "${hevc[@]}" -pix_fmt yuv420p
    still films/old/tiny.flv -c:v libx264 -crf 51
    : >films/old/empty.nfo
    find films -type f -exec touch -d '2001-02-03 04:05:06' {} +
}

# shrink STATUS [OPTION...]: the manual's recipe, as it is printed.
shrink() {
    local recipe start=()
    [[ ! -v sim ]] || start=(simulate "${sim[@]}")
    recipe=$(grep -A1 '^nvtranscode -i films/ -o smaller/' "$NVT_SOURCE/docs/command.md" | tr -d '\\\n')
    # shellcheck disable=SC2086 # several words
    expect_status "$1" "${start[@]}" $recipe "${@:2}"
}

listing() {
    (cd "$1" && find . -type f ! -name '.*' -printf "%P$2\n" | LC_ALL=C sort | tr '\n' '|')
}

test_shrinking_a_library() {
    library
    shrink 0 --dry-run
    [[ ! -e smaller ]] || fail "the dry run wrote something"
    said 'would write smaller/A Film \(2020\)/film.mkv: 192x144 hevc, mp2 audio \(en\), mp2 audio \(ja\), subrip subtitles \(en\)'
    said 'would copy films/done.mp4, which is hevc'
    said '4 to write, 3 to copy, 0 there already'

    shrink 0
    said 'kB became .* kB saved'
    said '3 written, 4 copied, 0 there already'
    expect_equal "$(listing smaller '')" \
        'A Film (2020)/film.mkv|A Film (2020)/film.srt|clip.MP4|done.mp4|old/empty.nfo|old/tape.mkv|old/tiny.flv|'
    expect_equal "$(find smaller -type f ! -name '.*' -printf '%TF\n' | sort -u)" 2001-02-03 "the dates"
    local file film='smaller/A Film (2020)/film.mkv'
    for file in 'A Film (2020)/film.srt' done.mp4 old/tiny.flv; do cmp "films/$file" "smaller/$file"; done
    expect_equal "$(streams "$film" v stream=codec_name) $(streams "$film" a stream_tags=language)" "hevc eng jpn"
    same --min-psnr 24 films/old/tape.avi smaller/old/tape.mkv

    local before
    before=$(listing smaller ' %i %C@')
    shrink 0
    said '0 written, 7 there already'
    expect_equal "$(listing smaller ' %i %C@')" "$before" "the files after a second run"
}

test_shrinking_a_library_on_a_gpu() {
    slow_case "it repeats the case above"
    local sim=(--cards l40)
    test_shrinking_a_library
    rm -r smaller
    shrink 0
    said 'wrote smaller/old/tape.mkv.*nvenc'
}

test_output_that_is_larger_and_has_the_same_name() {
    mkdir in
    still in/tiny.mp4 -c:v libx264 -crf 51
    job 0 in out --if-larger original --duration 0.1
    cmp -s in/tiny.mp4 out/tiny.mp4 && fail "a trial was taken for larger"
    expect_status 0 nvtranscode -i in -o out --if-larger original --quality 5 --json
    reported backend copy
    cmp in/tiny.mp4 out/tiny.mp4
}

test_copies_replace_nothing_unasked() {
    mkdir in out
    still in/a.mkv "${hevc[@]}" -pix_fmt yuv420p
    echo new >in/notes.txt
    echo old | tee out/notes.txt >out/a.mkv
    expect_status 1 nvtranscode -i in -o out --skip-codec H265 --other-files copy
    said 'out/notes.txt exists'
    said 'out/a.mkv exists'
    expect_equal "$(cat out/* | xargs)" "old old"
    ln -sf ../in/notes.txt out/notes.txt
    expect_status 2 nvtranscode -i in -o out --other-files copy
    said 'out/notes.txt lies among the inputs'
}

test_twins_under_their_own_containers() {
    mkdir in
    still in/a.avi -c:v mpeg4
    still in/a.mkv "${x264[@]}"
    still in/a.webm -c:v libvpx -deadline realtime
    job 0 in out --format same
    expect_equal "$(listing out '')" 'a.avi.mkv|a.mkv|a.webm.mkv|'
}

test_a_name_in_a_folder_is_no_pattern() {
    mkdir in
    still 'in/a{time}.mp4' "${x264[@]}"
    cp 'in/a{time}.mp4' 'in/b{rung}.mp4'
    job 0 in out
    expect_equal "$(listing out '')" 'a(time).mp4|b(rung).mp4|'
}

test_dates_and_dry_run_of_a_ladder() {
    still in.mp4 "${x264[@]}"
    touch -d 2001-02-03 in.mp4 out.m3u8
    job 0 in.mp4 '{rung}.mp4' --ladder 96p,48p --keep-dates
    expect_equal "$(date -r 96p.mp4 +%F) $(date -r 48p.mp4 +%F)" "2001-02-03 2001-02-03"
    expect_status 1 nvtranscode -i in.mp4 -o '{rung}.mp4' --ladder 72p,48p --dry-run
    said '48p.mp4 exists'
    expect_status 1 nvtranscode -i in.mp4 -o out.m3u8 --dry-run
    said 'out.m3u8 exists'
}

test_one_file() {
    clip in.mkv 0.2 -c:a ac3
    touch -d 2001-02-03 in.mkv
    job 0 in.mkv out.mp4 --dry-run --size 96x72 --work-dir work
    expect_match '"message": "would write out.mp4: 96x72 h264, aac audio \(encoded ac3 audio as aac\)"' stdout
    [[ ! -e out.mp4 && ! -e work ]] || fail "the dry run wrote something"
    job 0 in.mkv out.mp4 --keep-dates
    expect_equal "$(date -r out.mp4 +%F)" 2001-02-03
    expect_status 1 nvtranscode -i in.mkv -o out.mp4 --dry-run
    said 'out.mp4 exists'
    job 2 in.mkv out.mp4 --skip-codec hevc
    said 'skip-codec is for a folder'
    job 2 . out --skip-codec hevc,aac
    said 'aac is no video codec'
}

run_tests "$@"
