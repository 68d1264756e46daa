# shellcheck shell=bash
# Lists all that users may rely on, one fact to a line, for tests/system/compat.sh and scripts/update-baselines.
# The functions run in an empty folder, after tests/support/test.sh.

COMPAT=$NVT_SOURCE/tests/compat

# abidw tells private headers by their base names, which some share with public ones; so the opaque structs are emptied
# here. A suppression would drop the parameters that point to them as well.
dump_abi() {
    local opaque
    opaque=$(sed -nE 's/^typedef struct (\w+) \w+;/\1/p' "$NVT_SOURCE"/include/nvtranscode/*.h | paste -sd '|')
    abidw --headers-dir "$NVT_SOURCE/include/nvtranscode" --drop-private-types --exported-interfaces-only \
        --drop-undefined-syms --no-corpus-path --no-comp-dir-path --no-show-locs --no-elf-needed --no-parameter-names \
        --no-architecture --type-id-style hash "$NVT_BUILD/libnvtranscode.so" |
        sed -E "s| path='[^']*/src/| path='src/|
            /<class-decl name='($opaque)' size-in-bits/,/^    <\/class-decl>/ {
                s|size-in-bits='[0-9]+' (.*)>$|is-declaration-only='yes' \1/>|p
                d
            }"
}

# compare_abi OLD NEW: fails, and says why, unless NEW only adds.
compare_abi() {
    abidiff --no-added-syms --no-default-suppression --suppressions "$COMPAT/abi.ignore" "$1" "$2"
}

# Every spelling of every choice, the ends of every range, and each form of the other types.
candidate_values() {
    local name type values value
    declare -A forms=([TIME]='90|1.5s|200ms|2m|1h|1:02:03.5|none' [RATE]='0|64000|2500k|5M|1.5M' [SIZE]='1280x720|720p'
        [RATIO]='25|29.97|30000/1001|4:3' [SPAN]='60|2s|infinite' [QPS]='0|255|20,22,24' [TEXT]='auto|p1|p7')
    cat "$NVT_SOURCE"/src/core/options_*.def | sed -nE 's/^OPTION\(\w+, "([^"]+)", (\w+), "([^"]*)".*/\1 \2 \3/p' |
        while read -r name type values; do
            values=${values/../|}
            values=${forms[$type]:-${values//\//|}}
            [[ $type != TEXT || $name == preset ]] || continue
            for value in ${values//|/ } auto; do
                echo "option $name takes $value"
            done
        done
}

# Constants are in no function's type, and abidiff overlooks some changes to a struct that may grow.
list_declarations() {
    local headers=("$NVT_SOURCE"/include/nvtranscode/*.h "$NVT_SOURCE/src/cli/arguments.h")
    {
        printf '#include "%s"\n' "${headers[@]}"
        echo '#include <stdio.h>'
        printf '%s\n' '#define FIELD(T, f) printf("field " #T "." #f " at %zu, size %zu\n", offsetof(T, f), sizeof ((T *)0)->f)'
        printf '%s\n' '#define FORMAT(C) _Generic(C, char *: "constant %s %s\n", default: "constant %s %lld\n")' \
            '#define CONSTANT(C) printf(FORMAT(C), #C, _Generic(C, char *: C, default: (long long)C))'
        echo 'int main(void) {'
        { grep -ohE '^(#define|   ) NVT_[A-Z0-9_]+' "${headers[@]}" && grep -ohE '\bEXIT_\w+' "${headers[@]}"; } |
            awk '$NF != "NVT_API" { printf "CONSTANT(%s);\n", $NF }'
        cc -E -P -I "$NVT_SOURCE/include" "$NVT_SOURCE/include/nvtranscode/nvtranscode.h" | awk '
            /^typedef struct nvt_.*\{/ { type = $3; next }
            /^}/ { type = "" }
            type {
                gsub(/\[[0-9]*\]/, "")
                for (count = split($0, words, /[,;]/); --count > 0;) {
                    sub(/.*[ *]/, "", words[count])
                    printf "FIELD(%s, %s);\n", type, words[count]
                }
            }'
        echo '}'
    } | cc -x c -I "$NVT_SOURCE/include" -o declarations -
    ./declarations
    grep -rohE 'getenv\("NVT_\w+' "$NVT_SOURCE/src" | sed 's/.*"/variable /'
}

list_flags() {
    local command
    nvtranscode --help all | grep -E '^  -' | sed -E 's/^  ((-., )?[^ ]+).*/\1/' | tr -s ', ' '\n' | sed 's/^/flag /'
    for command in $(nvtranscode --help | sed -nE 's/^  nvtranscode ([a-z].*)/\1/p' | tr '|' '\n' | awk '{ print $1 }'); do
        echo "command $command"
        nvtranscode "$command" --help | grep -oE -- '--[a-z][a-z-]+' | sed "s/^/command $command /"
    done
}

# json_keys NAME: of the JSON on standard input.
json_keys() {
    jq -r --arg name "$1" 'paths | map(if type == "number" then "[]" else "." + . end) | "json \($name) " + join("")' |
        grep -v '\[\]$' | sed -E 's/\.(hevc|av1)\./.h264./; /\.av1$/d' # AV1 depends on the build's headers
}

# Starts a job that holds the machine's one session, and one that waits for it. Closing descriptor 7 ends both.
occupy_machine() {
    export NVSIM_MACHINE=$PWD/machine NVT_SESSION_LIMIT=1
    local job=(simulate nvtranscode --backend nvenc --quiet --codec hevc --input-size 160x96 --frame-rate 25)
    head -c $((160 * 144 * 4)) /dev/zero >four.yuv
    mkfifo feed
    "${job[@]}" -i - -o holder.mp4 --json <feed >job.json &
    exec 7>feed
    cat four.yuv >&7
    wait_until 120 machine_has sessions
    "${job[@]}" -i four.yuv -o waiter.mp4 7>&- &
    wait_until 120 machine_has queue
}

machine_has() {
    simulate nvtranscode status --json | jq -e ".$1 | length > 0" >/dev/null
}

list_outputs() {
    occupy_machine
    simulate nvtranscode devices --json | json_keys devices
    simulate nvtranscode status --json | json_keys status
    simulate nvtranscode status --prometheus | sed -nE '/^[a-z]/ { s/="[^"]*"//g; s/ [^ ]*$//; s/^/metric /p }' |
        awk -F '[{,}]' '{ print $1; for (i = 2; i < NF; i++) print $1, $i }'
    nvtranscode presets --json | json_keys presets
    { simulate nvtranscode selftest --json --codec h264 2>/dev/null || (($? == 75)); } | json_keys selftest
    exec 7>&-
    wait
    json_keys job <job.json
}

# list_surface BASELINE: all but the elements.
list_surface() {
    {
        cat "$1" <(candidate_values) | tools_surface
        list_declarations
        list_flags
        list_outputs
    } | LC_ALL=C sort -u
}

list_elements() {
    local element
    for element in nvth264enc nvth265enc nvtav1enc; do
        GST_PLUGIN_SYSTEM_PATH_1_0='' GST_PLUGIN_PATH_1_0=$NVT_BUILD/gst GST_REGISTRY_1_0=$PWD/registry \
            gst-inspect-1.0 $element | sed -n '/^Element Properties/,$p' | awk -v element=$element '
                NR == 1 { next }
                /^  [a-z][a-z0-9-]* *:/ { name = $1; sub(/:.*/, "", name); print "element", element, name; next }
                /^ +flags: / { typed = 0; if (/writable/) print "element", element, name, "is writable"; next }
                !typed++ && match($0, /[A-Z][A-Za-z0-9 ]*[A-Za-z0-9]/) {
                    print "element", element, name, "is", substr($0, RSTART, RLENGTH)
                }
                /^ +\(-?[0-9x]+\): / { print "element", element, name, "takes", $2, "as", substr($1, 2, length($1) - 3) }'
    done | grep -vE '^element \w+ (name|parent|qos|min-force-key-unit-interval)\b' | LC_ALL=C sort -u
}

# compare_lists OLD NEW: fails, and names them, if lines are gone.
compare_lists() {
    ! LC_ALL=C comm -23 "$1" "$2" | sed 's/^/gone or changed: /' | grep .
}
