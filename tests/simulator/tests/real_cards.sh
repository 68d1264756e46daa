#!/usr/bin/env bash
# The simulated cards answer as the real ones in real-cards.tsv did.
# shellcheck source=../../support/test.sh
source "$(dirname "$0")/../../support/test.sh"

table=$NVT_SOURCE/tests/simulator/tests/real-cards.tsv

# differences MODEL DRIVER API: of the file answers from that dump. The last line counts the comparisons.
differences() {
    sed -nE 's/^ *NV_ENC_CAPS_([A-Z0-9_]+),?[[:space:]]*$/\1/p' "$NVT_BUILD/headers/$3/ffnvcodec/nvEncodeAPI.h" >names
    awk -v model="$1" -v driver="$2" '
        FILENAME == "names" { name[FNR - 1] = $1; next }
        FILENAME == "answers" && $1 == "nvdec" { nvdec = nvdec (nvdec ? "," : "") $2; next }
        FILENAME == "answers" { answer[$1, name[$2]] = $3; simulated[$1] = 1; next }
        $1 == "model" { split($0, column) }
        $1 == model && $2 == driver {
            answer[$4, "nvdec"] = nvdec
            delete simulated[$4]
            for (i = 5; i <= NF; i++)
                if ($i != "-" && ++compared && answer[$4, column[i]] != $i)
                    print model, driver, $4, column[i] ": " answer[$4, column[i]] ", not " $i
        }
        END {
            for (codec in simulated) print model, driver, "has no " codec
            print compared + 0
        }' names answers "$table"
}

test_capabilities_equal_the_real_cards() {
    local model driver api cards=0 compared=0
    while read -r model driver api; do
        # Older drivers are played by the oldest that there is a header for.
        api=$((${api%.*} * 100 + ${api#*.}))
        local played=$driver
        ((api >= 1101)) || played=470.57.02 api=1101
        # A 12.0 dump has AV1 and little else that is new, so a later header asks the same questions.
        ((api != 1200)) || api=1202
        [[ -e $NVT_BUILD/headers/$api ]] || continue
        simulate --cards "$model" --driver "$played" --set "NVSIM_NVENC_API=$api" "simulator_caps_$api" >answers
        differences "$model" "$driver" "$api" >found
        head -n -1 found >>wrong
        cards=$((cards + 1)) compared=$((compared + $(tail -n 1 found)))
    done < <(awk '$4 == "h264" { print $1, $2, $3 }' "$table")
    ((cards > 0)) || skip "this build has none of the headers that the dumps were made with"
    [[ ! -s wrong ]] || fail "$(cat wrong)"
    ((compared >= 20 * cards)) || fail "only $compared answers of $cards cards were compared"
    echo "$compared answers of $cards cards"
}

run_tests "$@"
