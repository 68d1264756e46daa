# shellcheck shell=bash
# For the tests of tracks: recordings with a steady tone, and what is heard in an output.

# shellcheck source=jobs.sh
source "$(dirname "${BASH_SOURCE[0]}")/jobs.sh"

# recording FILE SECONDS HZ [FFMPEG_OPTION...]
recording() {
    ff -f lavfi -i "$(picture "$2" 25 64x48)" -f lavfi -i "sine=$3:d=$2:r=48000,volume=3" "${x264[@]}" -g 10 \
        -c:a aac -aac_coder fast -ac 2 "${@:4}" "$1"
}

# samples FILE [TRACK [FILTER]]: one to a line, at 8 kHz from the file's time 0. All must decode.
samples() {
    ff -xerror -i "$1" -map "0:a:${2:-0}" -af "aresample=async=1:first_pts=0,${3:-anull}" -ac 1 -ar 8000 -f s16le samples.raw
    od -An -v -td2 -w2 samples.raw
}

# heard FILE [TRACK [FILTER]]: the pitch in the middle of each second, in hundreds of Hz; 0 is silence.
heard() {
    samples "$@" | awk '{ second = int(NR / 8000); part = NR % 8000 }
        part > 2000 && part <= 6000 && $1 > 300 && low { rises[second]++ }
        $1 > 300 || $1 < -300 { low = $1 < 0 }
        END { for (i = 0; i < int(NR / 8000 + 0.25); i++) printf "%s%d", i ? " " : "", rises[i] / 50 + 0.5 }'
}

# dropouts FILE: the silences of 5 ms or more, but for those at its ends, as START+LENGTH in tenths of a second.
dropouts() {
    samples "$1" | awk '$1 > 600 || $1 < -600 {
        if (last && NR - last > 40) printf "%s%d+%d", count++ ? " " : "", last / 800 + 0.5, (NR - last) / 800 + 0.5
        last = NR }'
}

# streams FILE TYPE ENTRIES: the values of each stream, as "aac,2 ac3,6".
streams() {
    ffprobe -v error -select_streams "$2" -show_entries "$3" -of csv=p=0:nk=1 "$1" | sed 's/,*$//; /^$/d' | xargs
}
