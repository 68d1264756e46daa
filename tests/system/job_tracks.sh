#!/usr/bin/env bash
# A job carries along all that is not video, or says what it dropped.
# shellcheck source=../support/jobs.sh
source "$(dirname "$0")/../support/jobs.sh"

film() {
    printf '1\n00:00:00,200 --> 00:00:00,500\nHello\n\n2\n00:00:00,700 --> 00:00:00,950\nGoodbye\n' >text.srt
    printf ';FFMETADATA1\ntitle=A film\n' >tags.txt
    printf '[CHAPTER]\nTIMEBASE=1/1000\nSTART=%s\nEND=%s\ntitle=%s\n' 0 600 Opening 600 1000 Ending >>tags.txt
    ff -f lavfi -i "$(picture 1)" -f lavfi -i "$(beeps 1)" -f lavfi -i "$(beeps 1 880)" -i text.srt -i tags.txt \
        -map 0 -map 1 -map 2 -map 3 -map_metadata 4 -map_chapters 4 "${x264[@]}" -g 5 -c:a:0 aac -c:a:1 ac3 -ac:a:1 6 \
        -metadata:s:a:0 language=eng -metadata:s:a:1 language=jpn -metadata:s:s:0 language=fin \
        -disposition:a:0 0 -disposition:a:1 default -disposition:s:0 forced -c:s srt -attach text.srt \
        -metadata:s:t mimetype=font/ttf -metadata:s:t filename=font.ttf film.mkv
}

test_film_into_mp4_and_back() {
    film
    faithful film.mkv out.mp4
    has 'audio=aac 1 channels .* eng' 'audio=aac 6 channels .* jpn default' 'subtitle=mov_text fin.*' 'title=A film' \
        'chapter=0.0 Opening' 'chapter=0.6 Ending'
    said 'encoded ac3 audio as aac; converted subrip subtitles to mov_text; dropped attached files'
    expect_equal "$(wc -l <stderr)" 1 "the number of lines"
    faithful out.mp4 back.mkv
    has 'subtitle=subrip fin.*'
}

test_film_into_matroska() {
    film
    faithful film.mkv out.mkv
    has 'audio=ac3 6 channels .* jpn default' 'subtitle=subrip fin forced' 'attachment=.*' 'chapter=0.6 Ending'
    expect_equal "$(cat stderr)" "" "what it said"
}

test_range_of_a_film() {
    film
    job 0 film.mkv out.mkv --start 0.4 --duration 0.4
    ff -i out.mkv -map 0:s -f srt cues
    same out.mkv
    has frames=10 'chapter=0.0 Opening' 'chapter=0.2 Ending' 'audio=ac3 6 channels 0.4. s.*'
    expect_equal "$(grep -cE '^00:00:00,0.. --> 00:00:00,1|^00:00:00,3.. --> 00:00:00,4' cues)" 2 "the cues that were cut"
}

test_cues_that_overlap_in_mp4() {
    printf '%s\n00:00:00,%s --> 00:00:00,%s\n%s\n\n' 1 100 700 A 2 100 500 B 3 400 900 C >text.srt
    ff -f lavfi -i "$(picture 1)" -i text.srt "${x264[@]}" -c:s ass in.mkv
    job 0 in.mkv out.mp4
    ff -i out.mp4 -map 0:s -f webvtt cues
    expect_equal "$(sed -E 's/00:00\.(.)..( --> .*)?/\1/; s/\r//' cues | xargs)" "WEBVTT 1 A B 4 A B C 5 A C 7 C" "the tenths and lines"
}

test_audio_options() {
    clip in.mkv 0.6 -c:a flac -ar 44100
    faithful in.mkv out.mkv --audio aac
    has 'audio=aac .*'
    faithful in.mkv out.mkv --audio opus --audio-bitrate 24k
    has 'audio=opus .*'
    faithful in.mkv rich.mkv --audio opus --audio-bitrate 200k
    (($(wc -c <rich.mkv) > $(wc -c <out.mkv) + 5000)) || fail "audio-bitrate has no effect"
    faithful in.mkv out.mp4 --audio copy
    has 'audio=flac .*'
    job 0 in.mkv out.mp4 --audio none
    same --video-only in.mkv out.mp4
    expect_no_match ^audio= facts
    job 2 in.mkv out.flv --audio copy
    said 'FLV cannot hold flac'
}

test_audio_changes_its_rate_and_channels() {
    clip first.ts 0.48 -c:a mp2 -output_ts_offset 10
    clip second.ts 0.48 -c:a mp2 -ac 2 -ar 32000 -output_ts_offset 10.49
    cat first.ts second.ts >in.ts
    job 0 in.ts out.mp4
    same out.mp4
    has frames=24 'audio=aac . channels (0.9[5-9]|1.0[0-3]) s.*'
}

test_bitmap_subtitles() {
    clip plain.mp4 0.4
    # One presentation segment with no objects, and the end of its set, at 0.2 s.
    printf 'PG\0\0\106\120\0\0\0\0\026\0\013\0\300\0\220\020\0\0\200\0\0\0PG\0\0\106\120\0\0\0\0\200\0\0' >cue.sup
    ff -i plain.mp4 -f sup -i cue.sup -map 0 -map 1 -c copy -copyts in.mkv
    faithful in.mkv out.mkv
    has 'subtitle=hdmv_pgs_subtitle.*'
    job 0 in.mkv out.mp4
    said 'dropped hdmv_pgs_subtitle subtitles, which MP4 cannot hold'
}

test_cover_art_is_not_the_video() {
    ff -f lavfi -i "$(picture)" -f lavfi -i 'color=s=400x400:d=0.04' -map 0 -map 1 "${x264[@]}" -c:v:1 png \
        -pix_fmt:v:1 rgb24 -disposition:v:1 attached_pic in.mp4
    faithful in.mp4 out.mkv
    has size=192x144 cover=png
    faithful out.mkv back.mp4
    has size=192x144 cover=png
    ff -f lavfi -i "$(beeps)" -i in.mp4 -map 0 -map 1:1 -c:v copy -disposition:v attached_pic song.m4a
    job 1 song.m4a song.mp4
    said 'no video stream'
}

test_one_programme_of_a_broadcast() {
    ff -f lavfi -i "$(picture 0.6 25 96x72)" -f lavfi -i "$(beeps)" -f lavfi -i "$(picture)" -f lavfi -i "$(beeps 0.6 880)" \
        -map 0 -map 1 -map 2 -map 3 "${x264[@]}" -c:a mp2 -program st=0:st=1 -program st=2:st=3 in.ts \
        -map 2 -map 3 "${x264[@]}" -c:a mp2 reference.ts
    job 0 in.ts out.mkv
    said 'dropped the other programmes'
    same reference.ts out.mkv
}

test_captions() {
    captioned in.h264
    faithful in.h264 out.mp4 --codec hevc
    local all=captions=AABBCCDDEEFFGGHHIIJJKKLLMMNNOOPPQQRRSSTT rate
    has $all
    for rate in 10 60; do
        job 0 in.h264 out.mp4 --fps $rate
        same out.mp4
        has "${all%TT}(TT)?" # at 10 a second the last picture falls behind the end
    done
}

run_tests "$@"
