# shellcheck shell=bash
# Checks outputs against the rules of their formats, which players forgive. Source it after streams.sh.

# expect_valid_media_playlist FILE: RFC 8216, 4.3.2 and 4.3.3.
expect_valid_media_playlist() {
    local name
    expect_equal "$(awk -F '[:,]' '
        NR == 1 && $0 != "#EXTM3U" { print "no first line" }
        /^#EXT-X-(VERSION|TARGETDURATION|MEDIA-SEQUENCE|DISCONTINUITY-SEQUENCE|PLAYLIST-TYPE):/ {
            if (seen[$1]++ || count) print $1 " is repeated or late"
            value[$1] = $2
        }
        /^#EXT-X-MAP:/ { mapped = 1; if (value["#EXT-X-VERSION"] < 6) print "a map needs version 6" }
        /^#EXTINF:/ { timed = 1; if ($2 <= 0 || int($2 + 0.5) > value["#EXT-X-TARGETDURATION"]) print "a segment of " $2 }
        /^[^#]/ { if (!timed || (/m4s$/ && !mapped) || seen[$0]++) print "bad segment " $0; timed = 0; count++ }
        END { if (!count || value["#EXT-X-TARGETDURATION"] !~ /^[1-9][0-9]*$/) print "no segments or target" }' "$1")" \
        "" "what is wrong with $1"
    while read -r name; do
        [[ -s $(dirname "$1")/$name ]] || fail "$1 names $name, which is not there"
    done < <(sed -nE 's/^#EXT-X-MAP:URI="(.*)"/\1/p; /^[^#]/p' "$1")
}

# expect_valid_hls MASTER: RFC 8216, 4.1, 4.2, 4.3.4 and 6.2.4.
expect_valid_hls() {
    local name names pair='[A-Z0-9-]+=("[^"]*"|[^", ]+)'
    iconv -f UTF-8 -t UTF-16 "$1" >/dev/null || fail "$1 is not UTF-8"
    LC_ALL=C expect_no_match '[[:cntrl:]]' "$1"
    expect_equal "$(grep -E '^#EXT-X-(MEDIA|STREAM-INF):' "$1" | sed -E "/^[^:]*:$pair(,$pair)*\$/d")" "" \
        "what is malformed"
    expect_equal "$(awk '
        function get(name) {
            if (!match($0, "[:,]" name "=(\"[^\"]*\"|[^,]*)")) return ""
            return substr($0, RSTART + length(name) + 2, RLENGTH - length(name) - 2)
        }
        /^#EXT-X-MEDIA:/ {
            group = get("TYPE") get("GROUP-ID")
            groups[group]
            if (get("NAME") == "" || names[group get("NAME")]++) print "a name is missing or repeated"
            if (get("DEFAULT") == "YES" && (defaults[group]++ || get("AUTOSELECT") == "NO")) print "a bad default"
            if (get("AUTOSELECT") == "YES" && automatic[group get("LANGUAGE") get("CHARACTERISTICS") get("FORCED")]++)
                print "two tracks to select alike"
            if ((get("TYPE") == "CLOSED-CAPTIONS") != (get("URI") == "")) print "a URI is missing or forbidden"
        }
        /^#EXT-X-STREAM-INF:/ {
            rungs++
            if (get("BANDWIDTH") + 0 < get("AVERAGE-BANDWIDTH") * 0.99 || get("CODECS") !~ /^"[a-z][^"]*[^,]"$/) print "bad " $0
            split("AUDIO SUBTITLES CLOSED-CAPTIONS", kinds)
            for (i in kinds) if (get(kinds[i]) ~ /"/ && !((kinds[i] get(kinds[i])) in groups)) print "no group " kinds[i]
        }
        END { if (!rungs) print "no rung" }' "$1")" "" "what is wrong with $1"
    mapfile -t names < <(sed -nE 's/^#EXT-X-MEDIA:.*URI="(.*)"/\1/p; /^[^#]/p' "$1")
    for name in "${names[@]}"; do expect_valid_media_playlist "$(dirname "$1")/$name"; done
    expect_equal "$(cd "$(dirname "$1")" && awk '/TARGET/ { t = $0 } /\.(ts|m4s)$/ { print t }' "${names[@]}" | uniq | wc -l)" 1 \
        "the count of different target durations"
}

# mpd FILE XPATH: as a string, with no namespace to name.
mpd() {
    needs xmllint
    sed 's/ xmlns="[^"]*"//' "$1" | xmllint --xpath "string($2)" -
}

# expect_valid_dash MANIFEST: it is XML, and its timelines tell the segments' own times.
expect_valid_dash() {
    needs xmllint
    xmllint --noout "$1"
    local i template folder number start name
    folder=$(dirname "$1")
    expect_equal "$(mpd "$1" 'count(//AdaptationSet[not(Role)] | //Representation[not(@bandwidth > 0)])')" 0
    for ((i = 1; i <= $(mpd "$1" 'count(//SegmentTemplate)'); i++)); do
        template="(//SegmentTemplate)[$i]"
        number=$(mpd "$1" "$template/@startNumber")
        sed 's/ xmlns="[^"]*"//' "$1" | xmllint --xpath "$template//S" - | awk -F '"' '{
            repeats = 0
            for (i = 1; i < NF; i += 2)
                if ($i ~ /t=$/) t = $(i + 1); else if ($i ~ /d=$/) d = $(i + 1); else repeats = $(i + 1)
            for (k = 0; k <= repeats; k++) { printf "%.0f\n", t; t += d }
        }' >starts
        expect_lines 1 starts
        while read -r start; do
            name=$(mpd "$1" "$template/@media")
            cat "$folder/$(mpd "$1" "$template/@initialization")" \
                "$folder/${name/\$Number%05d\$/$(printf %05d "$number")}" >segment.mp4
            expect_equal "$(probe segment.mp4 0 packet=pts,flags | sed -n 's/,\(.\).*/\1/; 1p')" "${start}K" \
                "the start of segment $number of $template"
            number=$((number + 1))
        done <starts
    done
    ((i > 1)) || fail "$1 has no segments"
}

# count_in_band FILE: the key frames whose samples hold parameter sets.
count_in_band() {
    ffmpeg -nostdin -hide_banner -nostats -i "file:$1" -map 0:v:0 -c copy -bsf:v trace_headers -f null - 2>&1 |
        awk '/Packet: / { counted = 0; packets++ } packets && /Sequence Parameter Set/ && !counted++ { n++ } END { print n + 0 }'
}

# expect_sample_entry FILE TYPE: ISO/IEC 14496-15. Under avc3 and hev1, ours are in every key frame.
expect_sample_entry() {
    local wanted=0
    expect_equal "$(probe "$1" v:0 stream=codec_tag_string)" "$2" "the sample entry of $1"
    [[ $2 != avc3 && $2 != hev1 ]] || wanted=$(probe "$1" v:0 packet=flags | grep -c K)
    expect_equal "$(count_in_band "$1")" "$wanted" "the count of samples with parameter sets in $1"
}

# boxes FILE: the types of those at the top.
boxes() {
    local at=0 size total
    total=$(stat -c %s "$1")
    while ((at < total)); do
        size=$(od -An -tu4 --endian=big -j $at -N 4 "$1")
        ((size >= 8)) || fail "$1 has a box of $size bytes at $at"
        dd if="$1" bs=1 skip=$((at + 4)) count=4 status=none
        echo
        at=$((at + size))
    done | xargs
}
