#!/usr/bin/env bash
# Unmodified ffmpeg decodes on the simulated NVDEC, and must get the CPU decoder's pictures bit for bit.
source "$(dirname "$0")/../../support/test.sh"

pattern=testsrc2=size=200x148:rate=25:duration=0.8

# encode "OPTIONS NAME"...: every clip in one run.
encode() {
    local words
    needs ffmpeg
    read -ra words <<<"$*"
    ffmpeg -v error -f lavfi -i "$pattern" "${words[@]}" 2>log || fail "cannot make the clips: $(cat log)"
}

# same_pictures "NAME:FORMAT[:INPUT OPTIONS]"...: hwdownload fails on a frame that the CPU decoded instead.
same_pictures() {
    local inputs=() outputs=() clip name format options count=0
    for clip; do
        IFS=: read -r name format options <<<"$clip"
        read -ra options <<<"$options"
        inputs+=("${options[@]}" -threads 1 -i "$name")
        inputs+=("${options[@]}" -threads 1 -hwaccel cuda -hwaccel_output_format cuda -i "$name")
        outputs+=(-map $((count++)) -vf "format=$format" -fps_mode passthrough -f framecrc "$name.cpu")
        outputs+=(-map $((count++)) -vf "hwdownload,format=$format" -fps_mode passthrough -f framecrc "$name.gpu")
    done
    expect_status 0 simulate --level driver ffmpeg -v error "${inputs[@]}" "${outputs[@]}"
    for clip; do
        name=${clip%%:*}
        (($(grep -vc '^#' "$name.cpu") >= 10)) || fail "$name has too few pictures"
        diff <(grep -v '^#' "$name.cpu") <(grep -v '^#' "$name.gpu") >&2 || fail "$name differs"
    done
}

# link_plugins NAME...: a registry of only these is quick to make.
link_plugins() {
    local name file prefix
    prefix=$(dirname "$(command -v gst-launch-1.0)")/..
    mkdir plugins
    for name; do
        for file in "$prefix"/lib{,/*}/gstreamer-1.0/libgst"$name".so; do
            [[ ! -e $file ]] || ln -sf "$file" plugins/
        done
        [[ -e plugins/libgst$name.so ]] || skip "the GStreamer plugin $name is not installed"
    done
}

test_h264() {
    encode "-c:v libx264 -profile:v baseline -x264-params slices=3 baseline.mp4" \
        "-c:v libx264 -x264-params cqm=jvt:open-gop=1:keyint=8:scenecut=0:b-adapt=0:weightp=2:ref=4 open.mp4" \
        "-c:v libx264 -flags +ildct+ilme interlaced.mp4" \
        "-c:v libx264 -qp 0 -preset ultrafast lossless.mp4"
    cp open.mp4 sought.mp4
    same_pictures baseline.mp4:nv12 "open.mp4:nv12:-stream_loop 1" "sought.mp4:nv12:-ss 0.36" interlaced.mp4:nv12 \
        lossless.mp4:nv12
}

test_h264_field_pictures() {
    needs ffmpeg
    simulator_fields >fields.h264
    same_pictures fields.h264:nv12
    expect_equal "$(cat stderr)" "" "what ffmpeg said"
}

test_hevc() {
    local x265="-c:v libx265 -preset ultrafast -x265-params log-level=error:pools=1:frame-threads=1"
    encode "$x265:keyint=8:open-gop=1:scaling-list=default:slices=2:weightb=1:ref=3:sao=1:tskip=1:rd=3 open.mp4" \
        "$x265:temporal-layers=2:deblock=-2,1 -pix_fmt yuv420p10le deep.mp4" \
        "$x265:cbqpoffs=2 -pix_fmt yuv444p full.mp4"
    cp open.mp4 sought.mp4
    same_pictures "open.mp4:nv12:-stream_loop 1" "sought.mp4:nv12:-ss 0.36" deep.mp4:p010le full.mp4:yuv444p
}

# With two passes x265 moves the reference picture sets into the SPS, as hardware encoders do.
test_hevc_references_in_the_sps() {
    local x265="-c:v libx265 -preset ultrafast -b:v 200k -x265-params log-level=error:pools=1:multi-pass-opt-rps=1"
    x265+=:repeat-headers=1:stats=stats
    encode "$x265:pass=1 first.hevc"
    encode "$x265:pass=2 indexed.hevc"
    ffmpeg -i indexed.hevc -c copy -bsf:v trace_headers -f null - 2>headers ||
        skip "this x265 writes a broken stream when asked for that"
    expect_match 'short_term_ref_pic_set_sps_flag +1 = 1' headers
    same_pictures indexed.hevc:nv12
}

test_other_codecs() {
    encode "-c:v mpeg2video -bf 2 -flags +ildct+ilme -intra_matrix $(seq -s, 8 71) mpeg2.mkv" \
        "-c:v libvpx-vp9 -deadline realtime -cpu-used 8 vp9.webm"
    same_pictures mpeg2.mkv:nv12 vp9.webm:nv12
}

# GStreamer fills in the references in its own way.
test_gstreamer_hevc() {
    needs gst-launch-1.0
    encode "-c:v libx265 -preset ultrafast -x265-params log-level=error:pools=1 clip.hevc"
    ffmpeg -v error -i clip.hevc -pix_fmt nv12 -f rawvideo cpu
    export GST_REGISTRY=$PWD/registry GST_PLUGIN_SYSTEM_PATH=$PWD/plugins
    link_plugins coreelements videoparsersbad nvcodec
    local decoder=nvh265sldec
    simulate --level driver gst-inspect-1.0 --exists $decoder || decoder=nvh265dec
    simulate --level driver gst-launch-1.0 -q filesrc location=clip.hevc ! h265parse ! $decoder ! \
        video/x-raw,format=NV12 ! filesink location=gpu
    cmp cpu gpu
}

test_size_change() {
    encode "-c:v libx264 -preset ultrafast a.h264" "-c:v libx264 -preset ultrafast -s 96x50 b.h264"
    cat a.h264 b.h264 >both.h264
    ffmpeg -v error -i both.h264 -s 200x148 -f framecrc cpu
    simulate --level driver --report counts ffmpeg -v error -hwaccel cuda -i both.h264 -s 200x148 -pix_fmt yuv420p \
        -f framecrc gpu
    expect_match '^decoded_pictures 40$' counts
    expect_match '^calls.cuvidCreateDecoder 2$' counts
    diff <(grep -v '^#' cpu) <(grep -v '^#' gpu)
}

run_tests "$@"
