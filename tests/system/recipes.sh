#!/usr/bin/env bash
# The recipes of docs/picture.md as they are printed, and the stills.
# shellcheck source=../support/streams.sh
source "$(dirname "$0")/../support/streams.sh"
# shellcheck source=../support/browser.sh
source "$(dirname "$0")/../support/browser.sh"
# shellcheck source=../support/formats.sh
source "$(dirname "$0")/../support/formats.sh"
# shellcheck source=../support/ladders.sh
source "$(dirname "$0")/../support/ladders.sh"
# shellcheck source=../support/chunks.sh
source "$(dirname "$0")/../support/chunks.sh"

# recipe INPUT: runs the one that has this input, on the simulator if the array sim is set.
recipe() {
    local line start=()
    line=$(sed -e ':a' -e '/\\$/{N;s/\\\n//;ba' -e '}' "$NVT_SOURCE/docs/picture.md" | grep "^\$ nvtranscode -i $1 ")
    [[ ! -v sim ]] || start=(simulate "${sim[@]}")
    expect_status 0 "${start[@]}" bash -c "${line#$ } -y --effort 1"
}

# grey_of FILE CROP: the mean level there, from 0 to 255.
grey_of() {
    ff -i "$1" -vf "crop=$2,scale=1:1:flags=area" -frames:v 1 -pix_fmt gray -f rawvideo - | od -An -tu1 | xargs
}

# near ACTUAL EXPECTED WHAT
near() {
    (($1 - $2 <= 4 && $2 - $1 <= 4)) || fail "$3 is $1, not about $2"
}

test_uploads() {
    slow_case "it runs the recipe twice"
    needs jq
    ff -f lavfi -i "$(picture 0.6 60)" -f lavfi -i 'sine=d=0.6,pan=5.1|c0=c0|c1=c0|c2=c0' "${x264[@]}" \
        -metadata location=+48.85+002.35/ upload.mov
    ff -f lavfi -i color=white:s=32x32 -frames:v 1 logo.png
    local sim
    for _ in software simulated; do
        recipe upload.mov
        same clip.mp4
        has frames=18 size=192x144
        expect_no_match '48\.85' clip.mp4
        expect_equal "$(grep '^{' stderr | tail -n 1 | jq .frames)" 18 "the frames in the last line of progress"
        expect_equal "$(jq -r '.changes[].kind' stdout | sort -u | xargs)" "audio frame-rate"
        ffmpeg -nostdin -i clip.mp4 -vn -af ebur128 -f null - 2>meter
        expect_match 'I: +-(15\.[5-9]|16\.[0-5]) LUFS$' meter
        expect_equal "$(ffprobe -v error -select_streams a -show_entries stream=channels -of csv=p=0 clip.mp4)" 2
        near "$(grey_of clip.mp4 12:12:172:124)" 255 "the logo"
        near "$(grey_of clip.jpg 12:12:172:124)" 255 "the poster's logo"
        sim=(--cards l40)
    done
}

# film SECONDS RATE: its grey level rises by 20 a second, which tells a picture's time. The dub has another pitch.
film() {
    ff -f lavfi -i "color=s=32x18:d=$1:r=$2,format=yuv420p,geq=16+20*T:128:128,scale=1280x720:flags=neighbor" \
        -f lavfi -i "sine=f=500:r=16000:d=$1" "${x264[@]}" -c:a aac -aac_coder fast -metadata:s:a language=eng film.mov
    ff -f lavfi -i "sine=f=1000:r=16000:d=$1" dub.wav
    printf '1\n00:00:01,000 --> 00:00:02,500\none\n\n2\n00:00:05,500 --> 00:00:07,000\ntwo\n' >film.en.srt
    sed 's/one/eins/; s/two/zwei/' film.en.srt >film.de.srt
}

test_a_film_for_the_web() {
    slow_case "it encodes 720p twice"
    film 7.2 5
    local sim i
    for _ in software simulated; do
        recipe film.mov
        expect_files web film.m3u8 film.mpd film-cmaf seek.vtt seek-1.jpg
        expect_valid_hls web/film.m3u8
        expect_equal "$(grep -oE 'x[0-9]+,FRAME-RATE=[0-9.]+|LANGUAGE="..' web/film.m3u8 | sed 's/.*"//; s/,.*=/@/' | xargs)" \
            "en de en de x720@5.000 x480@2.500 x360@2.500"
        expect_equal "$(grep -oE 'frameRate="[0-9/]+|lang="..' web/film.mpd | sed 's/.*"//' | xargs)" "5/1 5/2 5/2 en de en de"
        for i in 0 1 2; do
            expect_equal "$(lengths web/film-cmaf/stream$i.m3u8)" "4.000 3.200"
        done
        cat web/film-cmaf/stream2-{init.mp4,*.m4s} >low.mp4
        expect_equal "$(count_frames low.mp4)" 18
        expect_match '^00:00:05.500 --> 00:00:07.000' web/film-cmaf/stream6-*.vtt
        expect_match '^zwei' web/film-cmaf/stream6-*.vtt
        near "$(grey_of web/seek-1.jpg 64:64:200:8)" 116 "the thumbnail of the fifth second"
        sim=(--cards l40)
    done
}

test_hls_js_and_dash_js_play_the_film_and_switch_rung_audio_and_subtitles() {
    slow_case "it starts a browser"
    needs chromium npm
    npm install --silent --no-audit --no-fund --ignore-scripts --prefix . hls.js@1.5.20 dashjs@4.7.4 ||
        skip "the players cannot be fetched"
    film 8 10
    recipe film.mov
    cp "$NVT_SOURCE/tests/support/tracks_player.html" .
    local name
    for name in film.m3u8 film.mpd; do
        browse "tracks_player.html#web/$name"
        expect_equal "$(grep -m 1 -o 'result?[^ ]*' access.log)" \
            'result?heights=360,720&tones=500,1000&cues=one@1-2.5,zwei@5.5-7&errors=&seconds=8' "the result for $name"
    done
}

# lettered FILE: the frames, from 1, whose foot is far from that of film.y4m.
lettered() {
    local foot=settb=1,setpts=N,crop=64:12:64:82
    ff -i "$1" -i film.y4m -lavfi "[0:v]${foot}[a];[1:v]${foot}[b];[a][b]psnr=feet" -f null -
    awk '{ split($3, error, ":") } error[2] > 100 { print NR }' feet | xargs
}

test_a_disc_and_a_broadcast() {
    slow_case "it runs four recipes"
    ff -f lavfi -i "$(picture 1 24000/1001 192x96)" -pix_fmt yuv420p film.y4m
    printf '1\n00:00:00,500 --> 00:00:00,700\nWhat the aliens say\n' >forced.srt
    ff -i film.y4m -i forced.srt -vf pad=192:160:0:32,telecine,setfield=tff -c:v mpeg2video -q:v 2 -flags +ilme+ildct \
        -disposition:s forced disc.mkv
    ff -f lavfi -i "$(picture 0.4 50 192x160)" -pix_fmt yuv420p match.y4m -vf format=yuv420p,interlace=lowpass=off -r 25 \
        -c:v mpeg2video -q:v 2 -flags +ilme+ildct match.ts
    local sim
    for _ in software simulated; do
        recipe disc.mkv
        same --min-psnr 24 --video-only --any-times film.y4m film.mkv
        has size=192x96
        expect_equal "$(lettered film.mkv)" "13 14 15 16 17" "the frames that have the subtitle"
        recipe match.ts
        same --min-psnr 24 match.y4m match.mp4
        sim=(--cards l40)
    done
}

test_a_render() {
    slow_case "it encodes 1080p"
    mkdir render
    ff -f lavfi -i color=white:s=144x108:d=0.12:r=25 render/%04d.png
    ff -f lavfi -i "$(beeps 0.125)" mix.wav
    local sim
    for _ in software simulated; do
        recipe render/
        same render.mp4
        has size=1920x1080 frames=3
        expect_equal "$(grey_of render.mp4 230:1080:0:0),$(grey_of render.mp4 1420:1080)" 0,255 "the bar and the picture"
        expect_equal "$(ffprobe -v error -select_streams a -show_entries stream=codec_name -of csv=p=0 render.mp4)" aac
        sim=(--cards l40)
    done
}

# Black for two seconds; then the left half's level is 8 for each frame so far.
counting() {
    ff -f lavfi -i "color=d=6:r=5:s=320x180,format=gray,geq='gte(N,10)*lt(X,160)*8*N'" "${x264[@]}" -g 5 in.mp4
}

test_a_poster_is_not_blank() {
    counting
    job 0 in.mp4 out.mp4 --poster poster.jpg --parallel 3
    near "$(grey_of poster.jpg 64:64:0:0)" 96 "the first frame that is tried after the black"
    job 0 in.mp4 out.mp4 --poster poster.png --poster-time 4.1 --size 90p
    near "$(grey_of poster.png 64:64:0:0)" 160 "the frame at that time"
    expect_equal "$(ffprobe -v error -show_entries stream=codec_name,width -of csv=p=0 poster.png)" png,160
    job 0 in.mp4 out.mp4 --poster poster.jpg --poster-time 1:00 --duration 3
    said 'ends before poster-time'
    expect_status 1 nvtranscode -i in.mp4 -o other.mp4 --poster poster.jpg
    said 'poster.jpg exists'
    job 2 in.mp4 out.mp4 --poster poster.gif
    job 2 in.mp4 out.mp4 --poster poster.jpg --work-dir work
}

test_a_poster_of_untagged_hd_has_its_colours() {
    ff -f lavfi -i color=0x20c020:s=960x720:d=0.04,format=rgb24 -vf scale=out_color_matrix=bt709,setparams=colorspace=unknown \
        -pix_fmt yuv420p in.y4m
    job 0 in.y4m out.mp4 --poster poster.png
    near "$(ff -i poster.png -vf crop=1:1 -f rawvideo - | od -An -j1 -N1 -tu1 | xargs)" 192 green
}

test_thumbnails() {
    counting
    local sim=(--cards l40)
    job 0 in.mp4 out.mp4 --backend nvenc --parallel 3 --thumbnails 'seek/a #1.vtt' --thumbnail-interval 2.5
    expect_equal "$(xargs <'seek/a #1.vtt')" "WEBVTT 00:00:00.000 --> 00:00:02.500 a%20%231-1.jpg#xywh=0,0,160,90 \
00:00:02.500 --> 00:00:05.000 a%20%231-1.jpg#xywh=160,0,160,90 00:00:05.000 --> 00:00:06.000 a%20%231-1.jpg#xywh=320,0,160,90"
    near "$(grey_of 'seek/a #1-1.jpg' 64:64:168:8)" 104 "the second"
    near "$(grey_of 'seek/a #1-1.jpg' 64:64:328:8)" 200 "the third"
    unset sim
    job 0 in.mp4 out.mp4 --fps 25 --size 36p --thumbnails many.vtt --thumbnail-interval 40ms
    expect_equal "$(grep -c 'many-1.jpg' many.vtt),$(grep -c 'many-2.jpg' many.vtt)" 100,50
    near "$(grey_of many-2.jpg 16:16:584:152)" 232 "the last"
}

run_tests "$@"
