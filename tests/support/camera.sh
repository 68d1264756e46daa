# shellcheck shell=bash
# The tools "camera" and "viewer", and what must hold between them. Source it after streams.sh.

# start_camera PORT KEY=VALUE...: the numbers that it sends are added to the file sent. Sets camera.
start_camera() {
    tools_camera "port=$1" "${@:2}" >>sent &
    camera=$!
    wait_until 30 is_bound "$1"
}

stop_camera() {
    kill_and_wait "$camera"
}

# watch FILE: into the file seen.
watch() {
    tools_viewer "$1" >seen || fail "$1 does not decode whole"
}

# expect_steady RATE: each picture that was seen follows the one before in time, and the sound has no hole.
expect_steady() {
    awk -v period="$((1000 / $1))" '
        $1 == "picture" && count++ && ($2 - last < period / 2000 || $2 - last > period * 3.5 / 1000) || $1 == "hole" { if (bad++ < 10) print }
        $1 == "picture" { last = $2 }
        END { exit bad || !count }' seen >&2 || fail "the picture or the sound has a gap"
}

# expect_in_sync RATE BEEPS: at least that many were heard, each within 40 ms of the picture that starts its second.
# Numbers lose their high bits, so the rate must be a power of two. A beep that the sound began or came back in
# starts late, and one before the first picture, after the last, or among B-frames that had not
# come yet has none to go with.
expect_in_sync() {
    awk -v rate="$1" -v least="$2" '
        NR == FNR && $1 == "picture" {
            if ($3 % rate == 0 && $3 != number) second[int($2 * 25)] = $2
            if ($3 != number + 1) for (i = int(($2 - last < 0.2 ? last : $2 - 0.04) * 25); i <= int($2 * 25) + 4; i++) joined[i]
            number = $3
            last = $2
            if (!pictures++) first = $2
        }
        NR == FNR && $1 == "sound" { sounded = $2 + 0.1 }
        NR > FNR && $1 == "beep" && $2 >= first && $2 > sounded && !(int($2 * 25) in joined) {
            near = 0
            for (i = int($2 * 25) - 1; i <= int($2 * 25) + 1; i++) near += i in second && (second[i] - $2) ^ 2 <= 0.04 ^ 2
            if (!near && $2 < pictured) { print; bad = 1 }
            heard += near > 0
        }
        NR == FNR && $1 == "end" { pictured = $2 - 0.1 }
        END { exit bad || heard < least }' seen seen >&2 || fail "the sound is not in sync, or is missing"
}

# scenes: what was seen in turn, of "camera" (rising numbers), "held", "black" and "red"; then "+" if a beep was in it.
scenes() {
    awk 'NR == FNR && $1 == "picture" {
            kind = $5 > 200 ? "red" : $3 == 0 ? "black" : $3 == number ? "held" : $3 == number + 1 || !moving ? "camera" : "jump"
            if (kind != kinds[count]) { kinds[++count] = kind; starts[count] = $2 }
            moving = kind == "camera"
            number = $3
            last = $2
        }
        NR > FNR && $1 == "beep" && $2 < last - 0.2 {
            for (i = count; i > 1 && starts[i] > $2; i--) continue
            if ($2 > starts[i] + (kinds[i] == "camera" ? 0.3 : 1)) beeps[i] = "+" # the sound may outlast the picture
        }
        END { for (i = 1; i <= count; i++) printf "%s%s%s", (i > 1 ? " " : ""), kinds[i], beeps[i] }' seen seen
}

# expect_flat FILE SLACK: the least of its last quarter exceeds the most of its second by no more than that.
expect_flat() {
    expect_lines 8 "$1"
    awk -v slack="$2" '{ value[NR] = $1 }
        END {
            late = value[NR - 1]
            for (i = int(NR / 4); i <= NR / 2; i++) early = value[i] > early ? value[i] : early
            for (i = int(NR * 3 / 4); i < NR; i++) late = value[i] < late ? value[i] : late
            print FILENAME ": " early " early, " late " late"
            exit late > early + slack
        }' "$1" || fail "$1 grows"
}
