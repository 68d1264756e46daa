#!/usr/bin/env bash
# HLS, DASH and a file for each rung.
# shellcheck source=../support/test.sh
source "$(dirname "$0")/../support/test.sh"
# shellcheck source=../support/streams.sh
source "$(dirname "$0")/../support/streams.sh"
# shellcheck source=../support/browser.sh
source "$(dirname "$0")/../support/browser.sh"

RUNGS=144p,108p,90p,72p

# attribute NAME LINE
attribute() {
    sed -E "s/.*[:,]$1=(\"([^\"]*)\"|([^,]*)).*/\2\3/" <<<"$2"
}

# segments PLAYLIST: the seconds and bytes of each.
segments() {
    local line seconds folder=${1%/*}
    while read -r line; do
        case $line in
        '#EXTINF:'*) seconds=${line#*:} ;;
        [^#]*) echo "${seconds%,} $(stat -c %s "$folder/$line")" ;;
        esac
    done <"$1"
}

# peak_rate PLAYLIST: as RFC 8216 has it, of any run of segments that lasts from 0.5 to 1.5 times the target of 1 s.
peak_rate() {
    segments "$1" | awk '{
        for (first = 1; first <= NR; first++) {
            seconds[first] += $1
            bits[first] += 8 * $2
            if (seconds[first] >= 0.5 && seconds[first] <= 1.5 && bits[first] / seconds[first] > peak)
                peak = bits[first] / seconds[first]
        }
    } END { printf "%d\n", peak }'
}

# key_times FILE STREAM: in frames from the first, of which there are ten a second.
key_times() {
    probe "$1" "$2" packet=pts_time,flags | awk -F, 'NR == 1 { first = $1 } $2 ~ /K/ { printf "%.0f ", ($1 - first) * 10 }'
}

# expect_near ACTUAL EXPECTED WHAT: within 2%.
expect_near() {
    (($1 * 100 >= $2 * 98 && $1 * 100 <= $2 * 102)) || fail "$3 is $1, not about $2"
}

test_hls_master_is_true() {
    needs ffmpeg jq
    make_clip in.mp4 3 256x144
    nvt -i in.mp4 -o web/film.m3u8 --ladder $RUNGS --segment 1
    expect_files web film.m3u8 film-hls
    local line list width height level audio count=0
    audio=$(peak_rate "web/$(attribute URI "$(grep TYPE=AUDIO web/film.m3u8)")")
    while read -r line && read -r list; do
        IFS=, read -r width height level < <(probe "web/$list" v stream=width,height,level)
        expect_equal "$(attribute RESOLUTION "$line")" "${width}x$height"
        [[ $(attribute CODECS "$line") == avc1.????$(printf %02x "$level"),mp4a.40.2 ]] || fail "wrong codecs: $line"
        expect_near "$(attribute BANDWIDTH "$line")" $(($(peak_rate "web/$list") + audio)) "the bandwidth of $list"
        expect_equal "$(segments "web/$list" | cut -c 1-4 | xargs)" "1.00 1.00 1.00"
        expect_equal "$(key_times "web/$list" v)" "0 10 20 " "the IDR times of $list"
        count=$((count + 1))
    done < <(grep -A 1 --no-group-separator STREAM-INF web/film.m3u8)
    expect_equal $count 4
    expect_same_pictures web/film.m3u8 in.mp4
    expect_equal "$(count_frames web/film-hls/stream3-00002.ts)" 10 "the count of frames in a segment on its own"
}

test_hevc_and_av1_name_their_profile_and_level() {
    needs ffmpeg jq
    make_clip in.mp4 1 128x72
    ff -i in.mp4 -c copy in.ts
    nvt -i in.ts -o hevc.m3u8 --codec hevc --bit-depth 10 --bframes 2
    expect_match "CODECS=\"hvc1\.2\.4\.L$(probe hevc.m3u8 v stream=level)\.[0-9A-F]{2},mp4a\.40\.2\"" hevc.m3u8
    expect_same_pictures hevc.m3u8 in.mp4 28
    expect_in_sync hevc.m3u8
    nvt -i in.mp4 -o av1.mpd --codec av1
    expect_match 'codecs="av01\.0\.0[0-9]M\.08"' av1.mpd
}

# The clip's sound begins with its first picture, after one packet of the AAC encoder's priming.
expect_in_sync() {
    local lead
    lead=$(ffprobe -v error -show_entries stream=start_time -of json "$1" |
        jq '[.streams[].start_time | tonumber] | if length == 2 then (max - min) * 1000 | round else -1 end')
    ((lead == 64 || lead == 0)) || fail "the sound of $1 starts $lead ms from its picture"
}

test_dash_is_read_by_ffmpeg_and_gstreamer() {
    needs ffmpeg jq gst-launch-1.0
    make_clip in.mp4 3 256x144
    nvt -i in.mp4 -o film.mpd --ladder 144p,120p,90p,72p --segment 1
    expect_equal "$(ffprobe -v error -count_frames -select_streams v -show_entries stream=height,nb_read_frames -of json \
        "$PWD/film.mpd" | jq -r '.streams[] | "\(.height):\(.nb_read_frames)"' | xargs)" "144:30 120:30 90:30 72:30"
    expect_same_pictures "$PWD/film.mpd" in.mp4
    expect_match 'maxSegmentDuration="PT1\.0[0-9]{2}S"' film.mpd
    local rung
    for rung in 0 1 2 3; do
        cat film-dash/stream$rung-{init.mp4,*.m4s} >rung.mp4
        expect_equal "$(key_times rung.mp4 v)" "0 10 20 " "the IDR times of rung $rung"
        expect_near "$(sed -nE "s/.*Representation id=\"$rung\".* bandwidth=\"([0-9]+)\".*/\1/p" film.mpd)" \
            $((8 * $(stat -c %s film-dash/stream$rung-*.m4s | sort -n | tail -n 1))) "the bandwidth of rung $rung"
    done
    gst-inspect-1.0 --exists dashdemux || skip "GStreamer has no dashdemux"
    timeout 120 gst-launch-1.0 -q filesrc location=film.mpd ! dashdemux name=dash dash.video_00 ! queue ! qtdemux ! \
        h264parse ! video/x-h264,stream-format=byte-stream ! filesink location=read.h264 dash.audio_00 ! queue ! fakesink
    expect_equal "$(count_frames read.h264)" 30 "the count of frames that GStreamer read"
}

test_a_file_for_each_rung() {
    needs ffmpeg jq
    make_clip in.mp4 1
    nvt -i in.mp4 -o 'out/{rung}/film.mkv' --ladder 120p,60p
    expect_equal "$(probe out/120p/film.mkv v stream=height)/$(probe out/60p/film.mkv v stream=height)" 120/60
    expect_alike "$(probe out/60p/film.mkv a stream=nb_read_packets -count_packets)" \
        "$(probe in.mp4 a stream=nb_read_packets -count_packets)"
    rm -r out/120p
    expect_status 1 nvt -i in.mp4 -o 'out/{rung}/film.mkv' --ladder 120p,60p
    expect_files out 60p
}

test_names_and_tags_stay_text_in_playlists() {
    needs ffmpeg jq
    make_clip plain.mp4 1
    ff -i plain.mp4 -map 0 -map 0:a -c copy -metadata:s:a title=$'x",URI="y\n#EXT-X-KEY:' -metadata:s:a 'language="<&' in.mkv
    local name="-a: %v%d \$Number\$ \"<é>#?"
    mkdir '%v'
    nvt -i in.mkv -o "%v/$name.m3u8"
    nvt -i in.mkv -o "%v/$name.mpd"
    cp "%v/$name.m3u8" %v/a.m3u8
    cp "%v/$name.mpd" %v/a.mpd
    expect_equal "$(grep -cE '^#EXT-X-MEDIA:.*NAME="[^"]*",DEFAULT.*URI="[-_a-zA-Z0-9/.]*"$' %v/a.m3u8)" 2
    expect_equal "$(grep -o 'NAME="[^"]*"' %v/a.m3u8 | sort -u | wc -l)" 2 "the count of different track names"
    expect_equal "$(count_frames %v/a.m3u8)/$(count_frames "$PWD/%v/a.mpd")" 10/10
}

test_replacing_removes_only_earlier_segments() {
    make_y4m long.y4m 30
    make_y4m short.y4m 10
    nvt -i long.y4m -o a.m3u8 --segment 1
    expect_status 1 nvt -i short.y4m -o a.m3u8 --segment 1
    expect_status 1 nvt -i a-hls/stream0.m3u8 -o a.m3u8 -y
    nvt -i short.y4m -o a.m3u8 --segment 1 -y
    expect_files a-hls stream0.m3u8 stream0-00000.ts
    touch a-hls/notes.txt
    expect_status 1 nvt -i short.y4m -o a.m3u8 -y
    expect_files a-hls stream0.m3u8 stream0-00000.ts notes.txt
}

test_a_window_keeps_only_recent_segments() {
    make_y4m in.y4m 120
    nvt -i <(cat in.y4m) --realtime on -o a.m3u8 --segment 1 --window 3
    expect_alike "$(grep ^stream a-hls/stream0.m3u8 | xargs)" "$(echo stream0-000{09..11}.ts)"
    expect_files a-hls stream0.m3u8 stream0-000{05..11}.ts
    nvt -i <(cat in.y4m) --realtime on -o a.mpd --segment 1 --window 3
    expect_match 'startNumber="10"' a.mpd
    expect_files a-dash stream0-init.mp4 stream0-000{06..12}.m4s
}

# At full length hls.js plays it, and moves to another rung with each segment. At the short one Chromium's own player
# does, and picks the rungs, so that no package from npm is needed.
test_hls_plays_in_a_browser() {
    slow_case "it starts a browser"
    needs ffmpeg jq chromium
    local seconds heights
    seconds=$(rounds 4 24) heights=$(rounds '[0-9,]+' 144,180,270,360)
    if ((seconds == 24)); then
        needs npm
        npm install --silent --no-audit --no-fund --ignore-scripts --prefix . hls.js@1.5.20 || skip "hls.js cannot be fetched"
    fi
    make_clip in.mp4 "$seconds" 640x360 30000/1001
    nvt -i in.mp4 -o film.m3u8 --ladder 360p,270p,180p,144p --segment 2 --bframes 2
    cp "$NVT_SOURCE/tests/support/player.html" .
    browse player.html
    if grep -q 'result?unsupported' access.log; then skip "this Chromium has no HLS player of its own"; fi
    expect_match "result\\?heights=$heights&stalls=$(rounds '[0-9]+' 0)&holes=0&errors=&seconds=$seconds " access.log
}

test_the_cuda_encoders_stream_plays_in_a_browser() {
    slow_case "it starts a browser"
    needs ffmpeg chromium
    make_clip in.mp4 2 150x98 15
    simulate --cards h200 nvtranscode -q -i in.mp4 -o out.mp4 --backend cuda --quality 16
    cp "$NVT_SOURCE/tests/support/compare_player.html" .
    browse compare_player.html
    expect_match 'result\?frames=30&colours=[12][0-9]{2}&difference=[0-3] ' access.log
}

run_tests "$@"
