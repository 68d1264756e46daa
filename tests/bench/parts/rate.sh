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

"${ffmpeg[@]}" "${raw[@]}" -filter_complex 'split[a][b];[b]reverse[r];[a][r]concat' -c:v libx264 -preset veryfast -crf 10 \
    -pix_fmt yuv420p turned.mp4
measure_rates scene null
measure_rates ending fade=out:st=6:d=1
measure_rates black drawbox=c=black:t=fill

row "Of a variable bitrate, ten seconds come to" "$what" % scene.ours "FFmpeg, x264 faster" scene.once
row "If the last three are black" "$what" % ending.ours "the same, in two passes" ending.twice
row "If all are black" "$what" % black.ours "the same, in two passes" black.twice
row "If all are black, with filler" "$what" % black.padded
