#!/usr/bin/env bash
# For equal settings, what we hand the driver must equal what unmodified FFmpeg hands it, field by field: at the start,
# for a plain picture and for a forced IDR. The settings are in nvenc_differential.cases, and the differences that are
# meant, with their reasons, in nvenc_differential.known.
# shellcheck source=../support/test.sh
source "$(dirname "$0")/../support/test.sh"

here=$NVT_SOURCE/tests/system
# Sessions start in any order, so each case is known by its width.
first_width=256

# record FILE SIMULATE-ARGUMENT...
record() {
    simulate --cards rtxpro6000 --set NVSIM_TOKEN=1 --set "NVSIM_RECORD=$PWD/$1" "${@:2}"
}

run_ffmpeg() {
    record "$1" --level driver ffmpeg -v error -nostdin -f rawvideo -pix_fmt nv12 -s 256x144 -r 30 -i /dev/zero "${@:2}"
}

# The API version of the first session in a record.
api_of() {
    local version
    version=$(sed -n '/^init.version=/{s/.*=//p;q}' "$1")
    echo $(((version & 255) * 100 + (version >> 24 & 15)))
}

driver_for() {
    case $1 in
    1101) echo 470.57.02 ;;
    1200) echo 520.56.06 ;;
    1201) echo 545.23.06 ;;
    1202) echo 560.35.03 ;;
    *) echo 580.178.04 ;;
    esac
}

# Writes the files names and ours.cases, and fills the array outputs with FFmpeg's arguments.
read_cases() {
    local name since ours theirs codec word filter width=$first_width
    while IFS='|' read -r name since ours theirs; do
        if [[ $name == \#* ]] || ((since > $1)); then continue; fi
        name=${name%% *} codec=${name%%-*} filter=''
        echo "$width $name" >>names
        echo "preset=./plain.ini codec=$codec input-size=${width}x144 bitrate=2M $ours" >>ours.cases
        outputs+=(-frames:v 3 -c:v "${codec}_nvenc" -b:v 2M -forced-idr 1 -force_key_frames 'expr:eq(n,2)')
        [[ $codec != h264 ]] || outputs+=(-profile:v high)
        for word in $theirs; do
            if [[ $word == FILTER=* ]]; then filter=,${word#FILTER=}; else outputs+=("$word"); fi
        done
        outputs+=(-vf "scale=$width:144:flags=neighbor,setsar=1$filter" -f null -)
        width=$((width + 2))
    done <"$here/nvenc_differential.cases"
}

# Prints "CASE FIELD OURS THEIRS" for each field that differs.
compare() {
    awk -F= '
        FILENAME == "names" { split($0, word, " "); name[word[1]] = word[2]; next }
        $1 == "session" { session = FILENAME SUBSEP $2; next }
        $1 == "init.encodeWidth" { of[FILENAME, name[$2]] = session }
        $1 ~ /^(init|picture\[[12]\])\./ { value[session, $1] = $2; fields[session] = fields[session] " " $1 }
        END {
            for (width in name) {
                ours = of["ours", name[width]]; theirs = of["theirs", name[width]]
                if (!((ours, "picture[2].version") in value) || !((theirs, "picture[2].version") in value))
                    print name[width], "was-not-recorded", "-", "-"
                count = split(fields[ours] fields[theirs], field, " ")
                for (i = 1; i <= count; i++)
                    if (value[ours, field[i]] != value[theirs, field[i]])
                        print name[width], field[i], value[ours, field[i]] == "" ? "-" : value[ours, field[i]], value[theirs, field[i]] == "" ? "-" : value[theirs, field[i]]
            }
        }' names ours theirs | sort -u
}

# Prints the differences that are not known, and the known ones that must occur and do not.
sift() {
    awk '
        FILENAME != "differences" {
            if (/^(always|some) /) { rules++; text[rules] = $0; for (i = 1; i <= 5; i++) rule[rules, i] = $i }
            next
        }
        {
            known = 0
            for (r = 1; r <= rules; r++)
                if ($1 ~ "^(" rule[r, 2] ")$" && $2 ~ "(^|[.])(" rule[r, 3] ")$" && $3 ~ "^(" rule[r, 4] ")$" &&
                    $4 ~ "^(" rule[r, 5] ")$")
                    known = used[r] = 1
            if (!known) print "unexplained:", $0
        }
        END { for (r = 1; r <= rules; r++) if (rule[r, 1] == "always" && !used[r]) print "no longer occurs:", text[r] }
    ' "$here/nvenc_differential.known" differences
}

test_we_hand_the_driver_what_ffmpeg_does() {
    needs ffmpeg
    local api outputs=()
    run_ffmpeg first -frames:v 1 -c:v h264_nvenc -f null - 2>stderr || {
        grep -q 'Unknown encoder' stderr && skip "this ffmpeg has no NVENC"
        fail "$(cat stderr)"
    }
    api=$(api_of first)
    [[ -e $NVT_BUILD/headers/$api ]] || skip "ffmpeg speaks API $api, for which this build has no header"
    read_cases "$api"
    echo "effort = 4" >plain.ini
    record ours --driver "$(driver_for "$api")" tools_nvenc_cases <ours.cases
    NVSIM_DRIVER=$(driver_for "$api") run_ffmpeg theirs "${outputs[@]}"

    compare >differences
    sift >unexplained
    [[ ! -s unexplained ]] || fail "case, field, ours, FFmpeg's:"$'\n'"$(cat unexplained)"
    (($(wc -l <names) >= 30)) || fail "too few cases"
    echo "API $api: $(wc -l <names) cases, $(grep -cE '^(init|picture\[[12]\])\.' ours) fields compared, $(wc -l <differences) known differences"
}

run_tests "$@"
