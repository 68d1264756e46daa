# shellcheck shell=bash disable=SC2154 # run.sh sources this
# How near the CUDA encoder comes to a variable bitrate on a real GPU, beside x264 in one pass and in two.

find_card && camera_clip || return 0
what="real $card"
x264=(-c:v libx264 -preset faster -b:v 5M)

# share FILE: its video's bitrate, in percent of 5 Mbit/s.
share() {
    calc "$(ffprobe -v error -select_streams v -show_entries stream=bit_rate -of csv=p=0 "$1") / 50000"
}

# measure_rates NAME FILTER
measure_rates() {
    "${ffmpeg[@]}" -stream_loop -1 -i turned.mp4 -vf "$2" -frames:v 300 -c:v libx264 -preset veryfast -crf 16 -g 30 ten.mp4
    nvtranscode -y -q -i ten.mp4 -o out.mp4 --bitrate 5M && share out.mp4 >"$1.ours"
    nvtranscode -y -q -i ten.mp4 -o out.mp4 --bitrate 5M --filler && share out.mp4 >"$1.padded"
    "${ffmpeg[@]}" -i ten.mp4 "${x264[@]}" peer.mp4 && share peer.mp4 >"$1.once"
    "${ffmpeg[@]}" -i ten.mp4 "${x264[@]}" -pass 1 -f null -
    "${ffmpeg[@]}" -i ten.mp4 "${x264[@]}" -pass 2 peer.mp4 && share peer.mp4 >"$1.twice"
}

# Long enough for chunks, of which the others must make up for the black one.
measure_near_peak() {
    local peer=("${ffmpeg[@]}" -i long.mp4 "${x264[@]}" -maxrate 6M -bufsize 6M)
    "${ffmpeg[@]}" -stream_loop -1 -i turned.mp4 -vf "drawbox=c=black:t=fill:enable='between(t,12,18)'" -frames:v 1200 \
        -c:v libx264 -preset veryfast -crf 16 -g 30 long.mp4
    nvtranscode -y -q -i long.mp4 -o out.mp4 --bitrate 5M --max-bitrate 6M && share out.mp4 >peak.ours
    "${peer[@]}" -pass 1 -f null -
    "${peer[@]}" -pass 2 peer.mp4 && share peer.mp4 >peak.twice
}

"${ffmpeg[@]}" "${raw[@]}" -filter_complex 'split[a][b];[b]reverse[r];[a][r]concat' -c:v libx264 -preset veryfast -crf 10 \
    -pix_fmt yuv420p turned.mp4
measure_rates scene null
measure_rates ending fade=out:st=6:d=1
measure_rates black drawbox=c=black:t=fill
measure_near_peak

row "Of a variable bitrate, ten seconds come to" "$what" % scene.ours "FFmpeg, x264 faster" scene.once
row "If the last three are black" "$what" % ending.ours "the same, in two passes" ending.twice
row "If all are black" "$what" % black.ours "the same, in two passes" black.twice
row "If all are black, with filler" "$what" % black.padded
row "40 seconds, six of them black, under a peak a fifth higher" "$what" % peak.ours "the same, in two passes" peak.twice
