# shellcheck shell=bash
# Sourced by the scripts here: gst-launch-1.0 with the tests' own registry, and a judge of what it wrote.
# shellcheck source=../support/test.sh
source "$(dirname "${BASH_SOURCE[0]}")/../support/test.sh"

export GST_PLUGIN_SYSTEM_PATH_1_0=$NVT_BUILD/tests/gst/plugins GST_PLUGIN_PATH_1_0=$NVT_BUILD/gst
export GST_REGISTRY_1_0=$NVT_BUILD/tests/gst/registry.bin GST_REGISTRY_FORK=no G_DEBUG=fatal-criticals
export GIO_USE_PROXY_RESOLVER=dummy # the peers are all on loopback
NVCODEC=--gst-plugin-load=$NVT_BUILD/tests/gst/all-plugins/libgstnvcodec.so

# Stripes that move, so that a frame out of place is far from right.
export MOVING="pattern=smpte75 horizontal-speed=6"

# GStreamer's programs are not built with the sanitizer, so its runtime must be put before them, and with it the C++
# runtime, whose exceptions it intercepts for some plugins.
runtime=$(ldd "$NVT_BUILD/gst/libgstnvtranscode.so" | awk '/lib[at]san/ { print $3 }')
if [[ $runtime == *libtsan* ]]; then
    echo "skipped: ThreadSanitizer cannot see GLib's locks inside gst-launch-1.0"
    exit 77
fi
tools=(env "LD_PRELOAD=${runtime:+$runtime libstdc++.so.6}" "ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0")

# What stands before gst-launch-1.0, such as (simulate --cards l4), and its own first options.
machine=()
launch_options=()

# start WORDS: launches a pipeline, given as one string, in the background.
start() {
    local words
    read -rd '' -a words <<<"$1" || true
    timeout 300 "${machine[@]}" "${tools[@]}" "$NVT_BUILD/tests/gst/bin/gst-launch-1.0" "${launch_options[@]}" \
        "${words[@]}" &
}

# run WORDS: waits for it too, and leaves what it printed in the file output.
run() {
    start "$1" >output 2>&1
    wait $! || fail "status $? from: $1"$'
'"$(cat output)"
}

expect_no_warning() {
    expect_no_match WARNING output
}

# has_element NAME [VERSION]: a distribution may mix versions of the plugins.
has_element() {
    "${machine[@]}" "${tools[@]}" "$NVT_BUILD/tests/gst/bin/gst-inspect-1.0" "${launch_options[@]}" \
        "--atleast-version=${2:-1.0}" --exists "$1"
}

has_plugin() {
    [[ -e $GST_PLUGIN_SYSTEM_PATH_1_0/libgst$1.so ]]
}

# on_simulator [OPTION...]
on_simulator() {
    machine=(simulate "$@")
}

# with_nvcodec ELEMENT: GStreamer's own NVIDIA elements bend rules that the simulator's strict level holds ours to.
with_nvcodec() {
    on_simulator --level driver --cards l40
    launch_options=("$NVCODEC")
    has_element "$1" || skip "this GStreamer has no $1"
}

# with_nvdec: sets decoder to the stock element that parses H.264 by itself, as the simulator needs.
with_nvdec() {
    with_nvcodec nvh264dec
    decoder=nvh264sldec
    has_element "$decoder" || decoder=nvh264dec
}

# reference SIZE SOURCE [FIELDS]: writes the raw frames of a source to reference.yuv.
reference() {
    reference_size=$1
    local machine=()
    run "$2 ! video/x-raw,format=I420,width=${1%x*},height=${1#*x}${3:+,$3} ! filesink location=reference.yuv"
}

# expect_pictures FRAMES FILE...: each file holds the reference's first frames, so many or, given as 15+, so many
# and then anything. A FILE.yuv is raw I420. One FFmpeg judges them all, since it is slow to start.
expect_pictures() {
    local frames=$1 files=("${@:2}") inputs=() graph="" i count
    local raw=(-f rawvideo -pixel_format yuv420p -video_size "$reference_size")
    local same="settb=1/30,setpts=N,setparams=colorspace=bt709:range=tv,scale=$reference_size,format=yuv420p"
    for i in "${!files[@]}"; do
        [[ ${files[i]} != *.yuv ]] || inputs+=("${raw[@]}")
        inputs+=(-threads 1 -i "${files[i]}")
        graph+="[$((i + 1)):v]${same}[a$i];[0:v]$same,tpad=stop=9[b$i];[a$i][b$i]psnr=shortest=1:stats_file=$i.psnr;"
    done
    ffmpeg -nostdin -v error "${raw[@]}" -i reference.yuv "${inputs[@]}" -filter_complex_threads 1 \
        -filter_complex "${graph%;}" -f null - 2>judge.log || fail "$(cat judge.log)"
    for i in "${!files[@]}"; do
        count=$(wc -l <"$i.psnr")
        [[ $count == "$frames" || ($frames == *+ && $count -ge ${frames%+}) ]] ||
            fail "${files[i]} has $count frames, not $frames"
        awk -F '[ :]' -v file="${files[i]}" -v last="${frames%+}" '{ for (i = 1; i < NF; i++) if ($i == "psnr_avg") psnr = $(i + 1) }
            NR <= last && psnr != "inf" && psnr < 28 { print file ": frame " NR " is " psnr " dB from the input"; exit 1 }' "$i.psnr" ||
            exit
    done
}
