# shellcheck shell=bash disable=SC2154 # run.sh sources this
# Simulated cards. Their engines' time goes by pixels, so small pictures and a slow clock keep the CPU out of it.

slowed=400 frames=5400
slow=(simulate --time-scale "$slowed" --set NVSIM_TOKEN=1)

# ours NAME CARDS PRESET
ours() {
    rm -rf "$NVT_STATE_DIR"
    calc "$frames / $(seconds "${slow[@]}" --cards "$2" --report counts nvtranscode -y -q -i small.mp4 -o out.mp4 \
        --backend nvenc --preset "$3")" >>"$1.ours"
}

# peer NAME CARDS PRESET: FFmpeg uses one card, however many there are.
peer() {
    calc "$frames / $(seconds "${slow[@]}" --cards "$2" "${ffmpeg[@]}" "${nvdec[@]}" -i small.mp4 -c:v h264_nvenc \
        -preset "$3" "$1.mp4")" >>"$1.peer"
}

footage small.mp4 256x144 100k $((frames / 300))
for ((i = 1; i <= repeats; i++)); do
    # Each has a machine of its own, and mostly sleeps.
    peer three l40 p4 &
    first=$!
    peer consumer rtx4090 p1 &
    ours three l40 p4
    awk '$1 == "machine.card0.nvenc_busy_ns" { busy = $2 } $1 == "machine.card0.nvenc_span_ns" { span = $2 }
        END { print 100 * busy / span / 3 }' counts >>busy.ours
    ours six l40,l40 p4
    ours consumer rtx4090 p1
    wait "$first"
    wait $!
done

what="simulated, slowed $slowed times"
row "One file on a three-engine card, p4" "$what" frames/s three.ours FFmpeg three.peer
row "Its engines are busy" "$what" % busy.ours
row "One file on two such cards, p4" "$what" frames/s six.ours FFmpeg three.peer
row "One file on an RTX 4090, p1" "$what" frames/s consumer.ours FFmpeg consumer.peer
