#!/usr/bin/env bash
# Pipelines written for nvh264enc and nvh265enc, with only the element's name changed.
# shellcheck source=launch.sh
source "$(dirname "$0")/launch.sh"

SOURCE="videotestsrc num-buffers=6 $MOVING"

# gather PREFIX STEP [CHAINS]: sets pipeline to all the chains side by side, each STEP pixels wider than the one before.
gather() {
    local format kind chain caps
    pipeline="" files=()
    while IFS='|' read -r _ format kind chain; do
        caps="video/x-raw,format=${format// /},width=$((192 + $2 * ${#files[@]})),height=128"
        [[ $format == *RGB* || $format == *BGR* ]] || caps+=,colorimetry=bt709
        files+=("${#files[@]}.${kind// /}")
        pipeline+=" $SOURCE ! $caps ! ${chain/nvh26/${1}h26} ! filesink location=${files[-1]}"
    done < <(grep -hv '^#' "$NVT_SOURCE/tests/gstreamer/stock-pipelines.txt" "${@:3}")
}

run_them_all() {
    needs ffmpeg
    reference 192x128 "$SOURCE" colorimetry=bt709
    gather nvt 0
    ((${#files[@]} >= 15))
    run "$pipeline"
    expect_pictures 6 "${files[@]}"
}

test_they_run_on_the_simulator() {
    on_simulator --cards l40
    run_them_all
    expect_no_warning
}

test_they_run_in_software() {
    on_simulator --cards none
    run_them_all
}

# Chains for the properties that the real ones leave out, and for each older preset with each rate control.
more_chains() {
    local codec preset mode
    for codec in h264 h265; do
        echo "|NV12|bin|nv${codec}enc preset=p6 multi-pass=two-pass bframes=3 rc-lookahead=8 b-adapt=true num-slices=2" \
            "const-quality=27.5 max-bitrate=900 spatial-aq=true aq-strength=9 strict-gop=true"
        echo "|NV12|bin|nv${codec}enc preset=p2 tune=low-latency rc-lookahead=4 i-adapt=true nonref-p=true qp-min-i=9"
        echo "|Y444|bin|nv${codec}enc gop-size=0 rc-mode=constqp qp-const=17 aud=false"
        echo "|NV12|bin|nv${codec}enc weighted-pred=true bitrate=700 const-quality=30 !" \
            "video/x-$codec,profile=main,stream-format={avc,hvc1}"
        for preset in $(rounds 4 '0 1 2 3 4 5 10'); do
            for mode in $(rounds '2 7' '0 1 2 3 4 5 6 7'); do
                echo "|NV12|bin|nv${codec}enc preset=$preset rc-mode=$mode"
            done
        done
    done
}

# record PREFIX: writes "WIDTH FIELD VALUE" for all that the driver was told at the start of each session.
record() {
    gather "$1" 2 more.txt
    # The packets are only tokens, which no parser would take.
    pipeline=$(sed -E 's/(h26[45]parse|rtph26[45](de)?pay|(mp4|mpegts|matroska)mux|application\/x-rtp)[^!]*/identity /g' <<<"$pipeline")
    NVSIM_TOKEN=1 NVSIM_RECORD=$1.record run "$pipeline"
    awk -F = '/^session=/ { session = $2 } sub(/^init\./, "") { value[session, $1] = $2 }
        END { for (key in value) { split(key, part, SUBSEP); print value[part[1], "encodeWidth"], part[2], value[key] } }' \
        "$1.record" | sort >"$1.fields"
    expect_equal "$(grep -c ' encodeWidth ' "$1.fields")" "${#files[@]}" "the number of sessions"
}

test_the_driver_gets_the_same_settings() {
    has_element queue 1.26 || skip "before GStreamer 1.26, nvh264enc is an older design"
    with_nvcodec nvh264enc
    more_chains >more.txt
    record nv
    record nvt
    # The page's table has the fields that may differ, and for which of the stock element's values.
    sed -n '/^## Differences/,$ { s/[`,]//g; /^| /p }' "$NVT_SOURCE/docs/gstreamer.md" >table
    awk 'FILENAME == "table" {
            split($0, cell, "|")
            for (i = split(cell[2], names, " "); i > 0; i--)
                for (j = split(cell[3], values, " "); j > 0; j--) listed[names[i], values[j]]
            next
        }
        FILENAME == "nv.fields" { stock[$1, $2] = $3; next }
        ($1, $2) in stock && ++compared && stock[$1, $2] != $3 {
            for (i = split($2, path, "."); i > 0; i--)
                if ((path[i], "any") in listed || (path[i], stock[$1, $2]) in listed) next
            print "chain " ($1 - 192) / 2 ": " $2 " is " $3 ", and stock gives " stock[$1, $2]
        }
        END { if (compared < 3000) print "only " compared " fields were compared" }' table nv.fields nvt.fields >unlisted
    [[ ! -s unlisted ]] || fail "$(cat unlisted)"
}

# The older presets also go by the picture's size. Sessions so large are opened one at a time.
test_large_pictures_get_the_same_presets() {
    has_element queue 1.26 || skip "before GStreamer 1.26, nvh264enc is an older design"
    with_nvcodec nvh264enc
    local size codec setting prefix
    for size in width=1920,height=1080 $(rounds "" width=3840,height=2160); do
        for codec in h265 $(rounds "" h264); do
            for setting in $(rounds 3:6 '0:7 1:7 2:7 3:6 4:6 5:6'); do
                for prefix in nv nvt; do
                    NVSIM_TOKEN=1 NVSIM_RECORD=$prefix.record run "videotestsrc num-buffers=1 pattern=black !
                        video/x-raw,format=NV12,$size ! $prefix${codec}enc preset=${setting%:*} rc-mode=${setting#*:} ! fakesink"
                done
            done
        done
    done
    local fields='^init.*\.(presetGUID|tuningInfo|multiPass|rateControlMode)='
    expect_match "$fields" nvt.record
    diff <(grep -E "$fields" nv.record) <(grep -E "$fields" nvt.record)
}

# What the comparison cannot vouch for: the fields that it lets differ, and every field under an older GStreamer.
test_units_and_limits_reach_the_driver() {
    on_simulator
    NVSIM_RECORD=record run "$SOURCE ! nvth264enc preset=hq bitrate=1000 max-bitrate=2000 vbv-buffer-size=500 qp-min=9
        qp-max-i=40 qp-max-b=44 ! fakesink"
    local field
    for field in presetGUID=P4 averageBitRate=1024000 maxBitRate=2048000 vbvBufferSize=512000 gopLength=75 \
        minQP.qpInterB=9 maxQP.qpIntra=40 maxQP.qpInterP=40 maxQP.qpInterB=44; do
        expect_match "^init.*\.$field\$" record
    done
}

run_tests "$@"
