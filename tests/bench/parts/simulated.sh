# shellcheck shell=bash disable=SC2154 # run.sh sources this
# Simulated cards. Their engines' time goes by pixels, so small pictures and a slow clock keep the CPU out of it. Each
# run has a machine of its own and mostly sleeps, so several run at once.

slowed=1200 frames=3600
slow=(simulate --time-scale "$slowed" --set NVSIM_TOKEN=1)

# ours NAME CARDS PRESET ENGINES
ours() {
    calc "$frames / $(NVT_STATE_DIR=$PWD/state-$1-$i seconds "${slow[@]}" --cards "$2" --report "counts-$i" \
        nvtranscode -y -q -i small.mp4 -o "ours-$i.mp4" --backend nvenc --preset "$3")" >>"$1.ours"
    awk -v engines="$4" '$1 ~ /nvenc_busy_ns/ { busy += $2 } $1 ~ /nvenc_span_ns/ && $2 > span { span = $2 }
        END { print 100 * busy / span / engines }' "counts-$i" >>"$1.busy"
}

# peer NAME CARDS PRESET: FFmpeg uses one card, however many there are.
peer() {
    calc "$frames / $(seconds "${slow[@]}" --cards "$2" "${ffmpeg[@]}" "${nvdec[@]}" -i small.mp4 -c:v h264_nvenc \
        -preset "$3" "$1-$i.mp4")" >>"$1.peer"
}

footage small.mp4 256x144 100k $((frames / 300))
runs=()
for ((i = 1; i <= repeats; i++)); do
    peer three l40 p4 &
    runs+=($!)
    peer consumer rtx4090 p1 &
    runs+=($!)
    { ours three l40 p4 3 && ours six l40,l40 p4 6 && ours consumer rtx4090 p1 2; } &
    runs+=($!)
done
for run in "${runs[@]}"; do wait "$run"; done

what="simulated, slowed $slowed times"
row "One file on a three-engine card, p4" "$what" frames/s three.ours FFmpeg three.peer
row "Its engines are busy" "$what" % three.busy
row "One file on two such cards, p4" "$what" frames/s six.ours FFmpeg three.peer
row "Their engines are busy" "$what" % six.busy
row "One file on an RTX 4090, p1" "$what" frames/s consumer.ours FFmpeg consumer.peer
row "Its engines are busy" "$what" % consumer.busy
