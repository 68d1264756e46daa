#!/usr/bin/env bash
# The manual's examples run as they stand, and what it quotes exists. tests/gstreamer runs its own page's pipelines.
# shellcheck source=../support/test.sh
source "$(dirname "$0")/../support/test.sh"
PAGES=("$NVT_SOURCE"/README.md "$NVT_SOURCE"/docs/*.md)

# blocks LANGUAGE FILE...
blocks() {
    awk -v start="\`\`\`$1" '$0 == "```" { inside = 0 } inside { print } $0 == start { inside = 1 }' "${@:2}"
}

# expect_output COMMAND-LINE: what its -o names is there, and shows the clip.
expect_output() {
    local name file files=()
    name=$(sed -nE "s/.* -o '?([^ ']+).*/\1/p" <<<"$1" | sed -E 's/\{[a-z]+\}/*/g; s|/$|/*|')
    [[ -n $name && $name != - && $1 != *--dry-run* ]] || return 0
    mapfile -t files < <(compgen -G "$name" || true)
    ((${#files[@]})) || fail "no $name came of: $1"
    for file in "${files[@]}"; do
        case $file in
        *.m3u8 | *.mpd) tools_compare --video-only ../clip.mp4 "$PWD/$file" ;;
        *) tools_compare ../clip.mp4 "$file" ;;
        esac >/dev/null
    done
}

# Those that change the tracks need inputs of their own, and run in the tests of their options.
test_commands_on_files() {
    ffmpeg -v error -f lavfi -i testsrc2=s=256x144:d=0.2 -f lavfi -i sine=d=0.2 -pix_fmt yuv420p clip.mp4
    local line count=0
    while read -r line; do
        mkdir -p "example$((++count))/videos"
        (
            cd "example$count"
            for name in in.mp4 in.mov in.mkv film.mov videos/a.mp4; do ln ../clip.mp4 $name; done
            nvtranscode presets fast >mine.ini
            simulate bash -ec "$line" </dev/null >stdout 2>stderr || fail "$line"$'\n'"$(cat stderr)"
            expect_output "$line"
        )
    done < <(sed -n 's/ *#.*//; /^nvtranscode /p' "${PAGES[@]}" | grep -vE '://|--work-dir|--shard|--audio-tracks|--loudness|[A-Z]{3}|\[|^nvtranscode [a-z]+ [a-z]{2,} [a-z]')
    ((count >= 8)) || fail "only $count examples were found"
}

test_the_readme_program() {
    blocks c "$NVT_SOURCE/README.md" >app.c
    cc -Wall -Wextra -Werror ${NVT_SANITIZE:+"-fsanitize=$NVT_SANITIZE"} -I"$NVT_SOURCE/include" app.c -o app \
        -L"$NVT_BUILD" -lnvtranscode -Wl,-rpath,"$NVT_BUILD" -Wl,--allow-shlib-undefined
    simulate ./app >out.h264
    ffmpeg -v error -xerror -i out.h264 -f rawvideo out.yuv
    expect_equal "$(stat -c %s out.yuv)" $((1280 * 720 * 3 / 2)) "the size of the decoded picture"
    expect_equal "$(tr -d '\0-\2' <out.yuv | wc -c)" 0 "the count of samples that are not near zero"
}

test_the_readme_pipeline() {
    needs gst-launch-1.0
    [[ -e $NVT_BUILD/gst/libgstnvtranscode.so ]] || skip "the plugin was not built"
    [[ -z ${NVT_SANITIZE:-} ]] || skip "gst-launch-1.0 cannot load a sanitized plugin by itself"
    GST_PLUGIN_PATH=$NVT_BUILD/gst GST_REGISTRY=$NVT_BUILD/tests/manual-registry.bin \
        bash -ec "$(blocks sh "$NVT_SOURCE/README.md" | grep '^gst-launch')" >stdout 2>&1 || fail "$(cat stdout)"
    tools_compare test.mp4 >facts
    expect_match '^frames=60$' facts
}

test_every_flag_that_is_named_exists() {
    nvtranscode --help all >help
    cut -d'|' -f3 "$NVT_SOURCE/docs/from-ffmpeg.md" | grep -oE -- '--[a-z][a-z-]+' | cut -c3- | sort -u >flags
    expect_lines 30 flags
    local flag
    while read -r flag; do
        grep -qE -- "--(\[no-\])?${flag#no-}\b" help || fail "the manual names --$flag, which the command lacks"
    done <flags
}

test_every_message_that_is_explained_exists() {
    find "$NVT_SOURCE/src" -name '*.c' -exec cat {} + | tr -d '\n' | sed 's/" *"//g' >messages
    # shellcheck disable=SC2016 # the backquotes are Markdown's
    grep '^| `' "$NVT_SOURCE/docs/troubleshooting.md" | cut -d'|' -f2 | grep -oP '`\K[^`=]+(?=`[ ,])' | grep -v '^, $' >quoted
    expect_lines 10 quoted
    local message
    while read -r message; do
        grep -qF -- "$message" messages || fail "the library never says '$message'"
    done <quoted
}

test_every_link_leads_somewhere() {
    local page link count=0
    for page in "${PAGES[@]}"; do
        while read -r link; do
            [[ -e $(dirname "$page")/$link ]] || fail "$page links to $link, which does not exist"
            count=$((count + 1))
        done < <(grep -oP '\]\(\K[^):#]+(?=[)#])' "$page" || true)
    done
    ((count >= 20)) || fail "only $count links were found"
}

run_tests "$@"
