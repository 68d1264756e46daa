#!/usr/bin/env bash
# Audio that changes its format, and streams that come late or move, are carried whole.
# shellcheck source=../support/sound.sh
source "$(dirname "$0")/../support/sound.sh"

# joined FILE "FIRST OPTIONS" "SECOND OPTIONS": a second of 400 Hz, and then one of 800 Hz.
# shellcheck disable=SC2086 # lists of options
joined() {
    recording "first.${1##*.}" 1 400 $2
    recording "second.${1##*.}" 1 800 -output_ts_offset 1.1 $3
    cat {first,second}."${1##*.}" >"$1"
}

test_audio_gains_channels() {
    local codec
    for codec in aac ac3; do
        joined in.ts "-c:a $codec" "-c:a $codec -ac 6"
        job 0 in.ts out.mp4
        said 'starting over, since the audio of stream 1 changes at 1.[01] s'
        expect_equal "$(heard out.mp4) $(streams out.mp4 a stream=channels)" "4 8 6"
    done
    job 0 in.ts out.ts
    expect_equal "$(cat stderr)" "" "what it said of a copy that can follow"
    job 0 in.ts out.mkv --audio copy
    expect_equal "$(streams out.mkv a frame=channels | tr ' ' '\n' | uniq -c | xargs)" "32 2 32 6" "the frames' channels"
}

test_audio_changes_its_rate() {
    joined in.ts "-ar 32000" "-ar 44100"
    job 0 in.ts out.mkv
    expect_equal "$(heard out.mkv) $(streams out.mkv a stream=sample_rate)" "4 8 44100"
    job 0 in.ts out.mkv --start 1.2
    expect_equal "$(heard out.mkv) $(streams out.mkv a stream=sample_rate)" "8 44100"
    job 1 in.ts out.mkv --audio copy
    said 'which a copy in Matroska cannot follow'
}

test_audio_changes_its_codec() {
    local pair
    for pair in aac,ac3 ac3,aac mp2,eac3 aac,mp2; do
        joined in.ts "-c:a ${pair%,*}" "-c:a ${pair#*,}"
        job 0 in.ts out.mkv
        expect_equal "$(heard out.mkv)" "4 8" "the sound of $pair"
    done
}

test_audio_changes_on_a_pipe() {
    local row
    for row in 'aac -ac 6 mp4' 'aac -c:a ac3 ts' 'ac3 -c:a aac mkv'; do
        read -r codec option value type <<<"$row"
        recording first.ts 6 400 -c:a "$codec"
        recording second.ts 1 800 -output_ts_offset 6.1 "$option" "$value"
        job 0 - "out.$type" < <(cat first.ts second.ts)
        said 'encoding the rest as it began'
        expect_equal "$(heard "out.$type")" "4 4 4 4 4 4 8" "the sound of $row"
    done
}

test_audio_begins_late() {
    local type
    for type in ts vob; do
        ff -f lavfi -i "$(picture 9 25 64x48)" -f lavfi -i sine=400:d=9:r=48000 -itsoffset 8 -f lavfi -i sine=800:d=1:r=48000 \
            -map 0 -map 1 -map 2 -c:v mpeg2video -q:v 2 -c:a ac3 "two.$type" -map 0 -map 2 -c:v mpeg2video -q:v 2 -c:a ac3 "one.$type"
        job 0 "two.$type" out.mkv
        expect_equal "$(heard out.mkv 0), $(heard out.mkv 1)" "4 4 4 4 4 4 4 4 4, 0 0 0 0 0 0 0 0 8"
        job 0 "one.$type" out.mp4
        expect_equal "$(heard out.mp4)" "0 0 0 0 0 0 0 0 8"
        job 3 - out.mkv < <(cat "two.$type")
        said 'was lost: stream 2 \(audio\), which begins only at 8.0 s'
    done
}

test_programme_moves_to_other_pids() {
    joined in.ts "" "-mpegts_start_pid 512"
    job 0 in.ts out.mp4
    reported frames 50
    expect_equal "$(heard out.mp4) $(streams out.mp4 a stream=codec_name)" "4 8 aac"
    ff -i first.ts -i second.ts -lavfi '[0:v][1:v]concat,setpts=N/25/TB' -an "${x264[@]}" pictures.mp4
    same --video-only --any-times pictures.mp4 out.mp4
    job 0 in.ts out.mp4 --parallel 2
    reported frames 50
}

test_programme_moves_and_comes_back() {
    recording film.ts 6 400
    recording break.ts 3 800 -mpegts_start_pid 512 -mpegts_service_id 2 -mpegts_pmt_start_pid 4000 -c:a mp2
    cat film.ts break.ts film.ts >in.ts
    job 0 in.ts out.mkv
    reported frames 375
    expect_equal "$(heard out.mkv) $(streams out.mkv a stream=codec_name)" "4 4 4 4 4 4 8 8 8 4 4 4 4 4 4 aac"
    job 3 - out.mkv < <(cat in.ts)
    said 'packets where its streams move'
    reported frames 371
}

test_video_goes_on_in_another_codec() {
    joined in.ts "" "-mpegts_start_pid 512 -c:v mpeg2video"
    job 3 in.ts out.mp4
    said 'the video after it changes from h264 to mpeg2video'
}

test_more_streams_than_the_limit() {
    local maps=() i pid
    for ((i = 0; i < 100; i++)); do maps+=(-map 1); done
    recording first.ts 6 400
    ff -f lavfi -i "$(picture 0.2 25 64x48)" -f lavfi -i sine=d=0.2 "${x264[@]}" -c:a mp2 -b:a 32k short.ts
    for pid in 1000 2000 3000; do
        ff -i short.ts -i short.ts -map 0:v "${maps[@]/%1/1:a}" -c copy -streamid 0:256 -mpegts_start_pid $pid $pid.ts
    done
    cat first.ts {1,2,3}000.ts first.ts >in.ts
    job 0 in.ts out.mkv --start 7 --audio aac
    said 'beyond the first 256'
    reported frames '1[34][0-9]'
}

# camera EXPRESSION: four seconds of G.711 in packets of 20 ms, whose times in milliseconds the expression gives.
camera() {
    ff -f lavfi -i "$(picture 4 25 64x48)" -f lavfi -i sine=d=4:r=8000:samples_per_frame=160 "${x264[@]}" -bf 0 \
        -c:a pcm_mulaw even.mkv
    ff -i even.mkv -c copy -bsf:a "setts=ts=$1" in.mkv
}

test_wandering_audio_times_cut_no_holes() {
    local times
    for times in 'N*20+30*sin(N/3)*gt(N\,9)' 'floor(N/16)*320+mod(N\,16)'; do
        camera "$times"
        job 0 in.mkv out.mp4
        expect_equal "$(heard out.mp4), $(dropouts out.mp4)" "4 4 4 4, " "the sound with times of $times"
    done
}

test_lasting_errors_in_audio_times_are_corrected_in_their_place() {
    camera 'N*20+300*gte(N\,25)+500*gte(N\,190)'
    job 0 in.mkv out.mp4
    expect_equal "$(dropouts out.mp4)" "5+3 41+5"
    camera 'if(lt(N\,25)\,N*20\,max(N*20-200\,480+N-24))'
    job 0 in.mkv out.mp4
    said 'cut 0.[12] s of sound from stream 1'
}

test_damage_in_copied_audio() {
    recording in.mp4 1 400 -movflags +faststart
    local at
    at=$(ffprobe -v error -select_streams a -show_entries packet=pos -of csv=p=0 in.mp4 | grep . | sed -n 25p)
    poke in.mp4 "$at" '\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0'
    job 3 in.mp4 out.mp4
    said '1 audio packet of stream 1 did not decode, at 0.5 s'
}

test_script_tag_is_no_subtitle() {
    recording in.flv 0.6 400
    local at
    at=$(ffprobe -v error -select_streams v -show_entries packet=pos -of csv=p=0 in.flv | sed -n 5p)
    {
        head -c "$at" in.flv
        printf '\22\0\0\21\0\0\144\0\0\0\0\2\0\12onCuePoint\3\0\0\11\0\0\0\34'
        tail -c +$((at + 1)) in.flv
    } >marked.flv
    expect_equal "$(streams marked.flv s stream=codec_name)" text "what FFmpeg makes of the tag"
    job 0 marked.flv out.mp4
    expect_equal "$(streams out.mp4 s stream=codec_name)$(cat stderr)" ""
}

test_many_cues_at_once() {
    local i
    for ((i = 1; i <= 100; i++)); do printf '%s\n00:00:00,%03d --> 00:00:00,500\nline%s.\n\n' $i $i $i; done >text.srt
    ff -f lavfi -i "$(picture)" -i text.srt "${x264[@]}" -c:s srt in.mkv
    job 0 in.mkv out.mp4
    ff -i out.mp4 -map 0:s -f srt cues
    expect_equal "$(grep -o 'line[0-9]*\.' cues | sort -u | wc -l)" 100 "the lines shown"
}

test_opus_keeps_each_speaker() {
    local row speakers speaker tones n
    for row in '5.0(side) FL FR FC BL BR' 'quad FL FR BL BR' '5.1 FL FR FC - BL BR'; do
        read -r -a speakers <<<"${row#* }"
        tones=
        for ((n = 0; n < ${#speakers[@]}; n++)); do tones+="|0.3*sin(2*PI*$((300 + 200 * n))*t)"; done
        ff -f lavfi -i "$(picture 1 5 64x48)" -f lavfi -i "aevalsrc='${tones#|}':c=${row%% *}:d=1:s=48000" "${x264[@]}" -c:a ac3 in.mkv
        job 0 in.mkv out.mkv --audio opus
        for ((n = 0; n < ${#speakers[@]}; n++)); do
            speaker=${speakers[n]}
            [[ $speaker == - ]] || expect_equal "$(heard out.mkv 0 "pan=mono|c0=$speaker")" $((3 + 2 * n)) "$speaker of $row"
        done
    done
}

run_tests "$@"
