#!/usr/bin/env bash
# What we write, held to the rules of its format.
# shellcheck source=../support/test.sh
source "$(dirname "$0")/../support/test.sh"
# shellcheck source=../support/streams.sh
source "$(dirname "$0")/../support/streams.sh"
# shellcheck source=../support/formats.sh
source "$(dirname "$0")/../support/formats.sh"

# live INPUT OUTPUT [OPTION...]
live() {
    nvt -i <(cat "$1") --realtime on -o "${@:2}"
}

test_cues_keep_their_times_in_fragments_after_hours_with_none() {
    needs ffmpeg
    printf '1\n03:30:00,000 --> 03:30:03,000\none\n\n2\n13:30:00,000 --> 13:30:03,000\ntwo\n' >cues.srt
    ff -f lavfi -i testsrc2=32x32:r=1/300:d=50000 -i cues.srt -c:v libx264 -preset ultrafast in.mkv
    nvt -i in.mkv -o - --format mp4 >piped.mp4
    live in.mkv recorded.mp4
    local file
    for file in piped.mp4 recorded.mp4; do
        expect_equal "$(ff -i $file -f srt - | grep -o '^[0-9:,]* -' | tr -d '\n')" '03:30:00,000 -13:30:00,000 -'
    done
}

test_a_pause_that_the_container_cannot_count_is_named() {
    needs ffmpeg
    ff -f lavfi -i testsrc2=32x32:d=1 -vf "settb=1/90000,setpts='PTS+gte(N,12)*30000/TB'" -fps_mode passthrough \
        -enc_time_base 1/90000 -c:v libx264 -preset ultrafast in.nut
    local output
    for output in 'out.mp4 --bframes 0' 'out.mp4 --bframes 2' 'out.flv --bframes 2'; do
        # shellcheck disable=SC2086 # several words
        expect_status 1 nvt -i in.nut -o $output
        expect_match 'pauses for more hours.*Matroska' stderr
    done
    nvt -i in.nut -o out.mkv
    expect_same_pictures out.mkv in.nut 25
}

test_parameter_sets_are_in_the_sample_entry_alone() {
    needs ffmpeg jq
    make_clip in.mp4 2 64x64
    nvt -i in.mp4 -o hevc.mp4 --codec hevc --gop 5
    expect_sample_entry hevc.mp4 hvc1
    expect_same_pictures hevc.mp4 in.mp4 25
    nvt -i in.mp4 -o - --format mov --gop 5 >piped.mov
    expect_sample_entry piped.mov avc1
    nvt -i in.mp4 -o a.m3u8 --codec hevc --segment 1
    cat a-hls/stream0-{init.mp4,00001.m4s} >second.mp4
    expect_sample_entry second.mp4 hvc1
    expect_equal "$(count_frames second.mp4)" 10
    nvt -i in.mp4 -o hevc.ts --codec hevc --gop 5
    expect_equal "$(count_in_band hevc.ts)" 4
}

# fail_over AT OUTPUT [OPTION...]: the only GPU is lost, and software goes on with other parameter sets.
fail_over() {
    simulate --fault "nvEncLockBitstream:$1:lost" nvtranscode -i - --decoder software --gop 10 --lookahead 0 --effort 1 \
        --segment 1 -o "${@:2}" < <(cat in.ts) 2>stderr || expect_equal $? 3 "the exit status"
    expect_match software stderr
}

test_headers_fit_the_samples_after_a_failover() {
    needs ffmpeg jq
    make_clip in.ts 4 192x144
    fail_over 15 live.mp4 --realtime on
    expect_sample_entry live.mp4 avc3
    expect_same_pictures live.mp4 in.ts 25
    fail_over 15 piped.mp4 --codec hevc
    expect_sample_entry piped.mp4 hev1
    expect_same_pictures piped.mp4 in.ts 25
    fail_over 1 early.mp4 --realtime on
    expect_sample_entry early.mp4 avc1
    expect_same_pictures early.mp4 in.ts 25

    fail_over 25 - --format mp4 --realtime on >stream.mp4
    expect_equal "$(grep -aoE 'avc[13].{4}' stream.mp4 | grep -aoE '^avc[13]' | tail -n 1)" avc3
    expect_same_pictures stream.mp4 in.ts 25

    fail_over 15 a.m3u8 --codec hevc --realtime on
    expect_valid_hls a.m3u8
    expect_match 'CODECS="hev1[^,]*,hvc1' a.m3u8
    expect_same_pictures a.m3u8 in.ts 25
    cat a-hls/stream0-init-2.mp4 "a-hls/$(grep m4s a-hls/stream0.m3u8 | tail -n 1)" >last.mp4
    expect_sample_entry last.mp4 hev1
    fail_over 15 a.mpd --realtime on
    expect_valid_dash a.mpd
    expect_match 'codecs="avc3' a.mpd
    expect_equal "$(probe a-dash/stream0-init.mp4 v stream=codec_tag_string 2>/dev/null)" avc3
    expect_same_pictures "$PWD/a.mpd" in.ts 25
}

test_short_segments_have_a_target_of_one() {
    needs ffmpeg jq
    make_clip in.mp4 1 64x48
    nvt -i in.mp4 -o a.m3u8 --segment 0.2
    expect_valid_hls a.m3u8
    expect_equal "$(grep -c '^#EXTINF:0.2' a-hls/stream0.m3u8)" 5
    expect_match 'FRAME-RATE=10.000,.*CLOSED-CAPTIONS=NONE' a.m3u8
}

# Two seconds at 30 frames a second, one picture for 25 s, and another second.
make_screen_recording() {
    ff -f lavfi -i 'testsrc2=s=64x48:r=30:d=3,setpts=PTS+gte(N\,60)*25/TB' -fps_mode passthrough -c:v libx264 -qp 10 "$1"
}

test_a_still_picture_is_cut_into_segments_too() {
    needs ffmpeg jq
    make_screen_recording in.mp4
    nvt -i in.mp4 -o a.m3u8
    expect_valid_hls a.m3u8
    expect_equal "$(sed -nE 's/#EXTINF:(...).*/\1/p' a-hls/stream0.m3u8 | xargs)" "4.0 4.0 4.0 4.0 4.0 4.0 4.0"
    expect_match 'FRAME-RATE=30.000' a.m3u8
    ff -i in.mp4 -vf 'select=eq(n\,59)' -frames:v 1 still.y4m
    expect_same_pictures a-hls/stream0-00003.ts still.y4m
    nvt -i in.mp4 -o a.mpd --bframes 2
    expect_valid_dash a.mpd
    expect_equal "$(count_frames "$PWD/a.mpd")" 96
}

test_a_live_target_duration_never_changes() {
    needs ffmpeg jq
    make_screen_recording in.mkv
    ff -f lavfi -i testsrc2=s=64x48:r=30:d=0.5 short.mkv
    live in.mkv a.m3u8 --segment 2
    live short.mkv short.m3u8 --segment 2
    expect_valid_hls a.m3u8
    expect_equal "$(grep -h TARGET {a,short}-hls/stream0.m3u8 | xargs)" "#EXT-X-TARGETDURATION:2 #EXT-X-TARGETDURATION:2"
}

test_tracks_are_described() {
    needs ffmpeg jq
    make_clip plain.mp4 2 64x48
    ff -i plain.mp4 -map 0 -map 0:a -map 0:a -map 0:a -c copy -metadata title=$'Caf\xe9 \x01<&>' \
        -metadata:s:a language=ger -metadata:s:a:3 language=fre -metadata:s:a:0 title=$'R\xe9gie \x02& <co>' \
        -disposition:a:0 comment -disposition:a:1 0 -disposition:a:2 visual_impaired -disposition:a:3 0 in.mkv
    nvt -i in.mkv -o a.m3u8 --segment 1
    expect_valid_hls a.m3u8
    expect_equal "$(sed -nE 's/.*LANGUAGE="(.*)",DEFAULT=(.*),AUTOSELECT=([A-Z]*).*/\1:\2:\3/p' a.m3u8 | xargs)" \
        "de:NO:NO de:YES:YES de:NO:YES fr:NO:YES"
    expect_equal "$(grep -c describes-video a.m3u8)" 1
    nvt -i in.mkv -o a.mpd --segment 1
    expect_valid_dash a.mpd
    expect_equal "$(mpd a.mpd //Title)" $'Caf\xef\xbf\xbd  <&>'
    expect_equal "$(mpd a.mpd '//AdaptationSet[@lang="de"][Role/@value="commentary"]/Label')" $'R\xef\xbf\xbdgie  & <co>'
    expect_equal "$(mpd a.mpd '//AdaptationSet[@contentType="audio"][Role/@value="main"]/@id')" 2
    expect_equal "$(mpd a.mpd '//AdaptationSet[Accessibility/@value="description"]/@id')" 3
}

test_captions_are_declared() {
    needs ffmpeg jq
    ff -f lavfi -i testsrc2=s=64x48:r=10:d=0.1 -c:v libx264 frame.h264
    { printf '\0\0\0\1\6\4\21\265\0\061GA94\3\102\377\374\224\040\375\025\040\377\200' && cat frame.h264; } >in.h264
    nvt -i in.h264 -o a.m3u8
    expect_valid_hls a.m3u8
    expect_equal "$(grep -o 'INSTREAM-ID=.*' a.m3u8 | xargs)" "INSTREAM-ID=CC1 INSTREAM-ID=CC3"
    expect_match 'CLOSED-CAPTIONS="captions"' a.m3u8
    nvt -i in.h264 -o a.mpd
    expect_equal "$(mpd a.mpd //Accessibility/@schemeIdUri)" urn:scte:dash:cc:cea-608:2015
}

test_audio_that_segments_cannot_hold_is_encoded() {
    needs ffmpeg jq
    local picture=(-f lavfi -i testsrc2=s=64x48:r=10:d=2) part mode
    ff "${picture[@]}" -f lavfi -i sine=r=48000:d=2 -c:a libmp3lame mp3.mkv
    nvt -i mp3.mkv -o mp3.mpd
    expect_match 'codecs="mp4a.40.2"' mp3.mpd
    nvt -i mp3.mkv -o mp3.m3u8
    expect_match 'mp4a.40.34"' mp3.m3u8
    ff "${picture[@]}" -f lavfi -i sine=r=16000:d=2 -ac 2 -c:a aac -aac_coder fast -aac_pce 1 pce.mkv
    for mode in auto copy; do
        nvt -i pce.mkv -o $mode.m3u8 --segment 1 --audio $mode
        for part in "$mode"-hls/stream1-0000{0,1}.ts; do
            expect_equal "$(ff -i "$part" -f null - 2>&1)" "" "the decoder's complaint about $part"
        done
    done
}

test_hdr_av1_says_so() {
    needs ffmpeg jq
    ff -f lavfi -i testsrc2=s=64x64:r=10:d=0.2 -pix_fmt yuv420p10 -c:v ffv1 -color_primaries bt2020 -color_trc smpte2084 \
        -colorspace bt2020nc -vf setparams=color_primaries=bt2020:color_trc=smpte2084:colorspace=bt2020nc in.mkv
    nvt -i in.mkv -o a.m3u8 --codec av1
    expect_match 'CODECS="av01\.0\.0.M\.10\.0\.11.\.09\.16\.09\.0".*VIDEO-RANGE=PQ' a.m3u8
}

test_a_position_is_not_published() {
    needs ffmpeg jq
    make_clip plain.mp4 0.5 64x64
    ff -i plain.mp4 -c copy -metadata location=+48.8577+002.2950/ -metadata comment=48.8577 in.mp4
    nvt -i in.mp4 -o web/a.m3u8 --codec hevc
    nvt -i in.mp4 -o web/a.mpd
    expect_match loci in.mp4
    expect_no_match 'loci|xyz.{4}\+|48\.85' web/a.* web/*/*.{mp4,m3u8}
}

test_picture_and_sound_keep_their_times_in_segments() {
    needs ffmpeg jq
    make_clip plain.mp4 3 64x48
    ff -i plain.mp4 -itsoffset 0.5 -i plain.mp4 -map 0:v -map 1:a -c copy in.mkv
    nvt -i in.mkv -o a.mpd --segment 1 --bframes 3
    expect_valid_dash a.mpd
    cat a-dash/stream0-{init.mp4,*.m4s} >video.mp4
    cat a-dash/stream1-{init.mp4,*.m4s} >audio.mp4
    times() { probe "$1" "$2" packet=pts_time | sort -n | awk -v origin="$3" '{ printf "%.3f ", $1 - origin }'; }
    expect_alike "$(times video.mp4 v 10)" "$(times in.mkv v 0)"
    expect_alike "$(times audio.mp4 a 10)" "$(times in.mkv a 0)"
}

test_rungs_get_their_names_together_or_not_at_all() {
    make_y4m in.y4m 60 320 240
    mkfifo pipe
    nvt -i pipe -o 'out/{rung}.mp4' --ladder 120p,60p 2>stderr &
    exec 3>pipe
    cat in.y4m >&3
    wait_until 30 test -d out
    echo mine | tee out/60p.mp4 >/dev/null
    exec 3>&-
    expect_exit 1 $!
    expect_files out 60p.mp4
}

run_tests "$@"
