#!/usr/bin/env bash
# Exit status 0 is a promise: bad input is refused, and damage is told.
# shellcheck source=../support/jobs.sh
source "$(dirname "$0")/../support/jobs.sh"

# keep FILE PERCENT
keep() {
    truncate -s $(($(wc -c <"$1") * $2 / 100)) "$1"
}

# blank FILE PERCENT BYTES
blank() {
    dd if=/dev/zero of="$1" bs=1 seek=$(($(wc -c <"$1") * $2 / 100)) count="$3" conv=notrunc status=none
}

test_refusals_leave_nothing() {
    : >empty.mp4
    echo 'These are notes about a video.' >text.mp4
    ff -f lavfi -i "$(beeps 0.1)" audio.wav
    ff -f lavfi -i 'color=s=16400x16:d=0.04' -c:v ffv1 huge.mkv
    clip noise.mp4 0.2 -movflags +faststart -an -bsf:v noise=amount=1
    local row
    mkdir out
    for row in 'empty.mp4 empty' 'text.mp4 .' 'audio.wav no.video.stream' 'huge.mkv limit.is.16384' 'noise.mp4 no.picture'; do
        job 1 "${row% *}" out/out.mp4
        said "${row#* }"
    done
    expect_equal "$(ls -A out)" "" "what was left"
}

test_cut_files() {
    clip in.mp4 2 -g 10 -movflags +faststart
    ff -i in.mp4 -c copy in.mkv -c copy in.flv -c copy -movflags +frag_keyframe+empty_moov fragmented.mp4 \
        -c:v mpeg4 -c:a pcm_s16le in.avi
    local input
    for input in in.mp4 in.mkv in.flv fragmented.mp4 in.avi; do
        keep $input 70
        job 3 $input out.mp4
        said "part of $input was lost"
        same out.mp4
        has 'frames=[23][0-9]'
    done
    job 3 in.mkv out.mp4
    said 'it ends 0.[5-9] s early'
    job 0 in.mkv out.mp4 --duration 0.3
}

test_holes() {
    clip in.mkv 2 -g 10 -cluster_time_limit 200
    ff -i in.mkv -c copy in.ts -c copy -movflags +faststart in.mp4 -c:v libx265 -preset ultrafast -g 10 -an \
        -x265-params log-level=none -movflags +faststart hevc.mp4
    local input
    for input in in.mkv in.ts in.mp4 hevc.mp4; do
        blank $input 50 $(($(wc -c <$input) / 12))
        job 3 $input out.mkv --audio aac
        said "part of $input was lost"
        same out.mkv
        has 'frames=(3[0-9]|4[0-9]|50)' 'last=(1.9|2.0).*'
    done
}

test_first_key_frame_is_zeroed() {
    clip in.mp4 1.2 -g 10 -movflags +faststart
    local at
    at=$(ffprobe -v error -select_streams v -show_entries packet=pos -of csv=p=0 -read_intervals %+#1 in.mp4)
    dd if=/dev/zero of=in.mp4 bs=1 seek="${at%,}" count=2048 conv=notrunc status=none
    job 3 in.mp4 out.mp4
    said 'stream 0 \(video\) is .*damaged'
}

test_picture_that_the_decoder_passes_over() {
    ff -f lavfi -i "$(picture 0.8)" -c:v libx265 -preset ultrafast -pix_fmt yuv420p -x265-params log-level=none:bframes=0 in.mp4
    local at
    at=$(ffprobe -v error -show_entries packet=pos -of csv=p=0 in.mp4 | sed -n 10p)
    poke in.mp4 $((at + 5)) '\11' # it now belongs to a second layer
    job 3 in.mp4 out.mp4
    said 'at least [0-9]+ pictures? did not decode'
}

test_raw_hevc_that_lacks_a_picture() {
    ff -f lavfi -i "$(picture 1)" -c:v libx265 -preset ultrafast -pix_fmt yuv420p -x265-params log-level=none \
        -f image2 'picture%02d.hevc'
    cat picture*.hevc >in.hevc
    job 0 in.hevc out.mp4
    head -c 512 /dev/zero >>in.hevc
    job 3 in.hevc out.mp4
    rm picture12.hevc
    cat picture*.hevc >in.hevc
    job 3 in.hevc out.mp4
    said 'stream 0 \(video\) lacks pictures'
}

# hevc FILE: 30 pictures in three open groups.
hevc() {
    ff -f lavfi -i "$(picture 1.2 25 128x96)" -c:v libx265 -preset ultrafast -pix_fmt yuv420p \
        -x265-params log-level=none:keyint=10:min-keyint=10:bframes=3:b-adapt=0:pools=none "$1"
}

# offset FILE PATTERN N: of the Nth match.
offset() {
    LC_ALL=C grep -aboP "$2" "$1" | LC_ALL=C sed -n "$3s/:.*//p" | grep . || fail "$1 has no $2"
}

# position FILE STREAM N: of its Nth packet that has one; $ is the last.
position() {
    ffprobe -v error -select_streams "$2" -show_entries packet=pos -of csv=p=0 "$1" | grep -o '^[0-9]\+' | sed -n "$3p"
}

# hurt INPUT OFFSET BYTES WORDS: the loss to a copy with those bytes is told so.
hurt() {
    cp "$1" "hurt-$1"
    poke "hurt-$1" "$2" "$3"
    job 3 "hurt-$1" out.mkv --size 64x48
    said "$4"
}

test_hevc_that_the_decoder_makes_up_or_passes_over() {
    hevc in.hevc
    job 0 in.hevc out.mp4
    head -c $(($(position in.hevc v 12) - 40)) in.hevc >cut.hevc
    job 3 cut.hevc out.mp4
    said 'cut off in its last picture'
    # Another level in the first SPS makes the second key frame a fresh start, which its leading pictures do not survive.
    hurt in.hevc $(($(offset in.hevc '\x00\x00\x01\x42\x01' 1) + 20)) '\74' 'at least [1-3] pictures? did not decode'
    hurt in.hevc $(($(offset in.hevc '\x00\x00\x01[\x26\x28]\x01' 1) + 2)) '\125' 'stream 0 \(video\) is .*damaged'
    # Neither a start between key frames is a loss, nor one at a key frame with leading pictures.
    tail -c +$(($(position in.hevc v 3) + 9)) in.hevc >late.hevc
    job 0 late.hevc out.mp4
    reported frames 20
}

test_broken_headers_in_a_transport_stream() {
    clip in.ts 1.2 -g 10 -pes_payload_size 400
    local at n
    for at in v/1 v/6 v/$ a/1 a/3; do
        n=$(position in.ts "${at%/*}" "${at#*/}")
        tail -c +$((n + 1)) in.ts >rest
        hurt in.ts $((n + $(offset rest '\x00\x00\x01[\xc0\xe0]' 1))) '\1' 'stream . \('"${at%/*}"'.*damaged'
    done
    hurt in.ts $(($(position in.ts v 1) + 2)) '\100' 'stream 0 \(video\) is .*damaged' # another PID
    hurt in.ts $(($(offset in.ts '\x00\x00\x01\x65' 1) + 3)) '\155' 'stream 0 \(video\) is .*damaged'
}

test_broken_headers_in_asf() {
    clip in.wmv 0.8 -c:v wmv2 -bf 0 -q:v 2 -c:a wmav2 -ac 2
    hurt in.wmv "$(offset in.wmv '\x91\x07\xdc\xb7' 2)" '\0' 'does not list' # the sound's description
    # The number of the frame that a packet goes on with.
    local at
    at=$(($(position in.wmv v 8) + 3200))
    tail -c +$((at + 1)) in.wmv >rest
    hurt in.wmv $((at + $(offset rest '[\x01\x81][\x01-\x20][\s\S]{2}\x00\x00\x08' 1))) '\3' 'stream 0 \(video\) is .*damaged'
}

test_audio_whose_headers_are_damaged() {
    clip in.mkv 0.2 -c:a libvorbis
    poke in.mkv $(($(offset in.mkv '\x05vorbis' 1) + 8)) noise
    job 3 in.mkv out.mp4
    said 'stream 1(, whose headers are damaged| \(audio\), which does not decode)'
}

test_nut_with_and_without_an_index() {
    clip in.nut 0.8 -g 10 -c:a pcm_s16le -write_index 0
    job 0 in.nut out.mp4
    reported frames 20
    hurt in.nut $(($(offset in.nut 'NK\xe4\xad' 1) + 10)) '\177' 'stream 0 \(video\) is .*damaged'
    truncate -s -2 in.nut
    job 3 in.nut out.mp4
}

test_a_mark_at_the_end_is_no_damage() {
    ff -f lavfi -i color=d=0.12:s=720x576 -f lavfi -i sine=d=0.12:r=48000 -c:v mpeg2video in.gxf \
        -s 64x48 -an -f mpjpeg in.mpjpeg -s 64x48 -an -f smjpeg in.smjpeg -s 32x32 -an in.roq
    local input
    for input in in.gxf in.mpjpeg in.smjpeg in.roq; do
        job 0 $input out.mp4 --size 64x48
        reported frames 3
        truncate -s -30 $input
        job 3 $input out.mp4 --size 64x48
    done
}

test_mpeg2_keeps_every_picture_where_its_headers_change() {
    local mpeg2=(-c:v mpeg2video -bf 2 -g 6 -q:v 2 -pix_fmt yuv420p -sc_threshold 1000000000) at
    ff -f lavfi -i "$(picture 0.8)" "${mpeg2[@]}" -aspect 4:3 whole.m2v
    ff -f lavfi -i "$(picture 0.4 25 256x192)" "${mpeg2[@]}" -aspect 4:3 larger.m2v
    cat whole.m2v larger.m2v whole.m2v >sizes.m2v
    job 0 sizes.m2v out.mp4
    reported frames 50
    # The second group alone is 16:9. It is open, like the third.
    cp whole.m2v in.m2v
    at=$(offset in.m2v '\x00\x00\x01\xb3' 2)
    poke in.m2v $((at + 7)) '\63'
    job 0 in.m2v out.mp4
    reported frames 20
    said 'changes its shape at 0.2 s'
    hurt whole.m2v $((at + 4)) '\13' 'did not decode' # its width
    sim=(--cards l40)
    job 0 sizes.m2v out.mp4
    reported frames 50
    reported decoder nvdec
}

test_rows_that_are_missing_under_nvdec() {
    ff -f lavfi -i "$(picture 0.4)" -c:v mpeg2video -q:v 2 -pix_fmt yuv420p in.mov
    local at
    at=$(LC_ALL=C grep -aboP '\x00\x00\x01\x04' in.mov | awk -F: 'NR == 3 { print $1 }')
    poke in.mov $((at + 2)) '\125'
    sim=(--cards l40)
    job 3 in.mov out.mp4
    said 'stream 0 \(video\) is damaged at 0.[01] s'
}

# NVDEC conceals the loss, so only the packets' counter tells: in the first picture, a later key frame and the last.
test_transport_packet_that_is_missing_under_nvdec() {
    ff -f lavfi -i "$(picture 0.6)" "${x264[@]}" -g 10 in.ts
    sim=(--cards l40)
    job 0 in.ts out.mp4
    local number at
    for number in 1 2 11 '$'; do
        at=$(($(position in.ts v "$number") + 2 * 188))
        { head -c $at in.ts && tail -c +$((at + 189)) in.ts; } >hurt.ts
        job 3 hurt.ts out.mp4
        reported decoder nvdec
        said 'stream 0 \(video\) is .*damaged'
    done
}

test_hole_before_the_last_pictures_that_are_stored() {
    clip in.mkv 0.4 -an -x264-params b-adapt=0
    local at
    at=$(ffprobe -v error -show_entries packet=pos -of csv=p=0 in.mkv | grep . | tail -1)
    poke in.mkv $((${at%,} - 3)) '\0\0\0\0'
    job 3 in.mkv out.mp4
}

# AC-3's parser holds each packet back, so that bytes seem to be skipped all the time.
test_hole_among_packets_that_are_held_back() {
    clip in.mkv 1.6 -c:a ac3 -b:a 64k -cluster_time_limit 40 -bf 0 -g 1 -s 64x48 -crf 40
    hurt in.mkv $(($(position in.mkv a 9) - 3)) '\0\0\0' 'stream . \(.*\) is .*damaged'
    clip early.mkv 1.6 -an -cluster_time_limit 40 -bf 0 -g 1 -s 64x48
    poke early.mkv $(($(position early.mkv v 9) - 3)) '\0\0\0'
    job 3 early.mkv out.mp4 --duration 0.48
    job 0 early.mkv out.mp4 --duration 0.2
    # The last comes only at the end, long after the sound has stopped, and a variable rate is all gaps.
    clip whole.mkv 3 -c:a ac3 -af atrim=end=0.3 -vf "select='mod(n,5)'" -fps_mode vfr -s 64x48
    job 0 whole.mkv out.mp4
}

test_what_a_film_in_matroska_has_is_no_damage() {
    still cover.jpg -frames:v 1
    local video=(-s 64x48 -x264-params b-adapt=0)
    clip cover.mkv 0.8 "${video[@]}" -attach cover.jpg -metadata:s:t mimetype=image/jpeg
    job 0 cover.mkv out.mkv
    # AC-3 is held back for 40 packets of TrueHD; and in tracks that begin first, for all of the first cluster.
    local both=(-map 0 -map 1 -map 1 -c:a ac3 -b:a 640k)
    clip truehd.mkv 0.8 "${video[@]}" "${both[@]}" -c:a:0 truehd -strict -2 -vf "select='mod(n,2)+mod(n,3)'" -fps_mode vfr
    job 0 truehd.mkv out.mkv
    clip dubbed.mkv 0.8 "${video[@]}" "${both[@]}" -bf 0 -map 1
    job 0 dubbed.mkv out.mkv
}

# block TRACK MILLISECONDS FLAGS FILE: a SimpleBlock of Matroska.
block() {
    printf '%b' "$(printf 'a310%06x8%x%04x%s' $(($(stat -c %s "$4") + 4)) "${@:1:3}" | sed 's/../\\x&/g')"
    cat "$4"
}

# As mkvmerge writes it, and FFmpeg cannot: eight frames to a block, of which the parser holds back the last.
test_laced_sound_is_no_damage() {
    clip plain.mkv 0.256 -c:v mjpeg -pix_fmt yuvj420p -bf 0 -c:a ac3 -b:a 192k -live 1
    ff -i plain.mkv -frames:v 1 -c copy picture.jpg -c copy -frames:a 8 sound.ac3
    { printf '\7' && cat sound.ac3; } >lace
    local time
    {
        head -c "$(LC_ALL=C grep -abom 1 $'\x1f\x43\xb6\x75' plain.mkv | head -1 | cut -d: -f1)" plain.mkv
        printf '\x1f\x43\xb6\x75\xff\xe7\x81\0'
        for time in 0 256 512; do
            block 2 $time 84 lace
            block 1 $time 80 picture.jpg
        done
    } >in.mkv
    job 0 in.mkv out.mkv
    reported frames 3
}

test_cut_file_on_a_pipe() {
    clip in.mkv 1.2 -g 10
    job 0 - out.mp4 <in.mkv
    keep in.mkv 70
    job 3 - out.mp4 < <(cat in.mkv)
    said 'part of standard input was lost: it ends 0.[3-5] s early'
}

test_encrypted_file() {
    local key=00112233445566778899aabbccddeeff
    clip in.mp4 0.4 -encryption_scheme cenc-aes-ctr -encryption_key $key -encryption_kid $key
    mkdir out
    sim=(--cards l40)
    job 1 in.mp4 out/out.mp4
    said 'is encrypted'
    expect_equal "$(ls -A out)" "" "what was left"
}

test_pauses_are_no_damage() {
    clip in.mkv 2 -g 5 -vf "select='not(between(n,15,29))'" -af "aselect='not(between(t,0.6,1.2))'" \
        -c:a ac3 -ar 44100
    ff -i in.mkv -c copy in.ts -c copy in.mp4 -c copy in.nut -c:v copy -c:a aac in.flv \
        -c:v mpeg4 -c:a copy in.avi -c:v wmv2 -c:a wmav2 -ac 2 in.wmv
    local input
    for input in in.*; do
        job 0 "$input" out.mkv
        reported frames '(35|50)' # later FFmpegs fill a pause in ASF
    done
}

test_joined_recordings_are_no_damage() {
    clip first.ts 0.8 -g 10
    clip second.ts 0.8 -g 10 -output_ts_offset 0.96
    cat first.ts second.ts first.ts >in.ts
    sim=(--cards l40)
    job 0 in.ts out.mp4
    reported frames 60
    reported decoder nvdec
}

run_tests "$@"
