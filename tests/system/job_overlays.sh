#!/usr/bin/env bash
# The watermark, and burnt subtitles.
# shellcheck source=../support/chunks.sh
source "$(dirname "$0")/../support/chunks.sh"

# levels FILE FRAME CROP: the mean codes of Y, U and V there, in 8 bits.
levels() {
    ff -i "$1" -vf "select=eq(n\\,$2),crop=$3,scale=1:1:flags=area" -frames:v 1 -pix_fmt yuv444p -f rawvideo - |
        od -An -tu1 | xargs
}

# expect_levels 'Y U V' FILE FRAME CROP: within 3.
expect_levels() {
    local found
    found=$(levels "${@:2}")
    awk '{ for (i = 1; i <= 3; i++) if (NF != 6 || ($i - $(i + 3)) ^ 2 > 9) exit 1 }' <<<"$1 $found" ||
        fail "frame $3 of $2 has '$found' at $4, not '$1'"
}

# grey FILE SECONDS [FFMPEG_OPTION...]
grey() {
    ff -f lavfi -i "color=0x404040:d=$2:r=5:s=320x192" "${x264[@]}" -g 5 "${@:3}" "$1"
}

# Red on the left, half-transparent white in the middle, and transparent green on the right.
logo() {
    ff -f lavfi -i "color=s=96x32,format=rgba,geq=r='255*lt(X,64)':g='255*gte(X,32)':b='255*between(X,32,63)':
        a='255*lt(X,32)+128*between(X,32,63)'" -frames:v 1 logo.png
}

has_logo() {
    expect_levels '81 90 240' "$1" "$2" 16:16:226:162
    expect_levels '153 128 128' "$1" "$2" 16:16:258:162
    expect_levels '71 128 128' "$1" "$2" 16:16:290:162
    expect_levels '71 128 128' "$1" "$2" 200:192:0:0
}

test_a_watermark() {
    grey in.mp4 3
    logo
    job 0 in.mp4 out.mp4 --watermark logo.png --watermark-width 30% --parallel 3 --fps 10
    has_logo out.mp4 0
    has_logo out.mp4 29
    still whole.jpg -frames:v 1
    head -c 3000 whole.jpg >cut.jpg
    job 0 in.mp4 other.mp4 --watermark whole.jpg --dry-run
    job 1 in.mp4 other.mp4 --watermark cut.jpg
    said 'cut.jpg is cut short'
    job 0 in.mp4 out.mp4 --watermark logo.png --watermark-width 30% --watermark-place top-left --duration 0.2
    expect_levels '81 90 240' out.mp4 0 16:16:14:14
    local sim=(--cards l40)
    job 0 in.mp4 out.mp4 --watermark logo.png --watermark-width 30% --backend nvenc --codec hevc --bit-depth 10 --duration 1
    has_logo out.mp4 4
    job 0 in.mp4 'out-{rung}.mp4' --watermark logo.png --watermark-width 30% --backend nvenc --ladder 192p,96p --duration 1
    has_logo out-192p.mp4 4
    expect_levels '81 90 240' out-96p.mp4 4 8:8:112:80
}

test_white_on_hdr_is_sdr_white() {
    ff -f lavfi -i color=white:s=32x32 -frames:v 1 white.png
    local row
    for row in 'smpte2084 143' 'arib-std-b67 180'; do
        grey in.mp4 0.2 -pix_fmt yuv420p10le -vf "setparams=color_trc=${row% *}:color_primaries=bt2020:colorspace=bt2020nc"
        job 0 in.mp4 out.mp4 --codec hevc --watermark white.png --watermark-place center --watermark-width 20%
        expect_levels "${row#* } 128 128" out.mp4 0 32:32
    done
}

test_a_watermark_that_is_wrong_or_was_edited() {
    grey in.mp4 0.4
    job 1 in.mp4 out.mp4 --watermark missing.png
    said 'watermark needs a picture.*missing.png'
    logo
    job 2 in.mp4 out.mp4 --watermark logo.png --watermark-width 0.1
    job 0 in.mp4 out.mp4 --watermark logo.png --work-dir work
    job 1 in.mp4 logo.png --format mp4 --watermark logo.png
    ff -f lavfi -i color=white:s=32x32 -frames:v 1 logo.png
    job 1 in.mp4 out.mp4 --watermark logo.png --work-dir work
    said 'the file of watermark has changed'
}

# lit FILE CROP: the numbers of the frames that have something bright there.
lit() {
    ff -i "$1" -vf "crop=$2,extractplanes=y,geq='255*gt(p(X,Y),150)',scale=1:1:flags=area" -fps_mode passthrough -f rawvideo - |
        od -An -v -w1 -tu1 | awk '$1 > 2 { print NR - 1 }' | xargs
}

bottom=160:40:80:152

needs_libass() {
    grey probe.mp4 0.2
    printf '1\n00:00:00,000 --> 00:00:01,000\nA\n' >probe.srt
    nvtranscode -i probe.mp4 -o probe.mkv --burn-subtitles probe.srt 2>stderr || ! grep -q libass stderr ||
        skip "this build has no libass"
}

test_a_subtitle_file_that_was_edited() {
    needs_libass
    job 0 probe.mp4 out.mp4 --burn-subtitles en=probe.srt --work-dir work
    echo B >>probe.srt
    job 1 probe.mp4 out.mp4 --burn-subtitles en=probe.srt --work-dir work
    said 'the file of burn-subtitles has changed'
}

test_text_subtitles() {
    needs_libass
    grey in.mp4 3
    printf '1\r\n00:00:00,800 --> 00:00:01,400\r\nGrüße, HHHH MMMM\r\n\r\n2\r\n00:00:02,400 --> 00:00:02,600\r\nHHHH MMMM\r\n' >clean.srt
    iconv -f utf-8 -t utf-16 clean.srt >in.srt
    job 0 in.mp4 out.mp4 --burn-subtitles in.srt --parallel 1
    expect_equal "$(lit out.mp4 $bottom)" '4 5 6 12'
    expect_no_match warning stderr
    job 0 in.mp4 out.mp4 --burn-subtitles in.srt --start 1 --fps 10
    expect_equal "$(lit out.mp4 $bottom)" '0 1 2 3 14 15'
    ff -i in.mp4 -i probe.srt -i clean.srt -map 0 -map 1 -map 2 -c copy -metadata:s:s:0 language=eng \
        -metadata:s:s:1 language=ger -disposition:s:1 forced in.mkv
    local sim=(--cards l40) track
    for track in de 2 forced; do
        job 0 in.mkv out.mp4 --burn-subtitles $track --backend nvenc --parallel 3
        expect_equal "$(lit out.mp4 $bottom)" '4 5 6 12'
    done
    job 1 in.mkv out.mp4 --burn-subtitles fr
    said 'it has 1 \(en, subrip\), 2 \(de, subrip\)'
    iconv -f utf-8 -t latin1 clean.srt >in.srt
    job 1 in.mp4 out.mp4 --burn-subtitles in.srt
    said 'save it as UTF-8'
}

# pgs_segment SECONDS TYPE BYTES: with escapes as printf takes them.
pgs_segment() {
    local time=$(($1 * 90000)) size
    size=$(printf '%b' "$3" | wc -c)
    printf '%b' "PG$(printf '\\x%02x' 0 $((time >> 16)) $((time >> 8 & 255)) $((time & 255)) 0 0 0 0 "$2" 0 "$size")$3"
}

# pgs_cue SECONDS FLAGS: a white box of 128x16 at 96,170 in 320x192, for a second.
pgs_cue() {
    pgs_segment "$1" 22 "\\x01\\x40\\x00\\xc0\\x10\\x00\\x00\\x80\\x00\\x00\\x01\\x00\\x00\\x00$2\\x00\\x60\\x00\\xaa"
    pgs_segment "$1" 20 '\x00\x00\x01\xeb\x80\x80\xff'
    pgs_segment "$1" 21 "\\x00\\x00\\x00\\xc0\\x00\\x00\\x64\\x00\\x80\\x00\\x10$(printf '\\x00\\xc0\\x80\\x01\\x00\\x00%.0s' {1..16})"
    pgs_segment "$1" 128 ''
    pgs_segment $(($1 + 1)) 22 '\x01\x40\x00\xc0\x10\x00\x01\x00\x00\x00\x00'
    pgs_segment $(($1 + 1)) 128 ''
}

test_bitmap_subtitles_leave_a_bar_that_is_cut() {
    grey boxed.mp4 5 -vf crop=320:128,pad=320:192:0:32
    { pgs_cue 1 '\x00' && pgs_cue 3 '\x40'; } >in.sup
    ff -copyts -i boxed.mp4 -i in.sup -map 0 -map 1 -c copy in.mkv
    job 0 in.mkv out.mp4 --burn-subtitles 1
    expect_equal "$(lit out.mp4 128:16:96:170)" '5 6 7 8 9 15 16 17 18 19'
    job 0 in.mkv out.mp4 --burn-subtitles forced --crop auto
    expect_equal "$(lit out.mp4 128:16:96:106)" '15 16 17 18 19'
    expect_levels '235 128 128' out.mp4 15 112:8:104:110
}

run_tests "$@"
