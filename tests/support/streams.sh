# shellcheck shell=bash
# Small clips, and servers on loopback, for the tests of inputs and outputs. Source it after test.sh.

ff() {
    ffmpeg -nostdin -v error -y "$@"
}

# Options that keep a run cheap and away from any GPU.
QUICK=(--backend software --decoder software --preset p1 --threads 1)

nvt() {
    nvtranscode "${QUICK[@]}" "$@"
}

# make_clip FILE SECONDS [SIZE [RATE]]: H.264 with a key frame each second, and AAC.
make_clip() {
    ff -f lavfi -i "testsrc2=s=${3:-160x120}:r=${4:-10}:d=$2" -f lavfi -i "sine=r=16000:d=$2" \
        -c:v libx264 -preset ultrafast -qp 16 -force_key_frames 'expr:gte(t,n_forced)' -c:a aac -aac_coder fast "file:$1"
}

# make_y4m FILE FRAMES [WIDTH HEIGHT]: plain grey, with no program to start.
make_y4m() {
    local width=${3:-64} height=${4:-48} picture i
    printf -v picture '%*s' $((width * height * 3 / 2)) ''
    {
        echo "YUV4MPEG2 W$width H$height F10:1 Ip C420"
        for ((i = 0; i < $2; i++)); do printf 'FRAME\n%s' "$picture"; done
    } >"$1"
}

# probe FILE STREAMS ENTRIES [OPTION...]: a line for each stream, packet or frame.
probe() {
    ffprobe -v error -select_streams "$2" -show_entries "$3" -of json "${@:4}" "file:$1" |
        jq -r '(.packets // .frames // .streams)[] | [.[] | scalars] | join(",")'
}

# count_frames FILE: those that decode.
count_frames() {
    probe "$1" v:0 stream=nb_read_frames -count_frames
}

# expect_same_pictures OUTPUT INPUT [MIN_PSNR]: frame by frame, at the output's size.
expect_same_pictures() {
    # The filter repeats the last picture of the shorter side, so each side is counted apart.
    expect_alike "$(count_frames "$1")" "$(count_frames "$2")" "the count of frames in $1"
    ff -i "file:$1" -i "file:$2" -an -f null -lavfi \
        '[0:v:0]settb=1,setpts=N[a];[1:v:0]settb=1,setpts=N[b];[b][a]scale2ref[b][a];[a][b]psnr=psnr.log' - 2>psnr.errors
    expect_equal "$(sed /scale2ref/d psnr.errors)" "" "the decoder's complaint about $1"
    awk -v floor="${3:-30}" '{ split($6, f, ":"); if (f[2] != "inf" && f[2] < floor) bad++ } END { exit bad || !NR }' psnr.log ||
        fail "$1 does not show $2:"$'\n'"$(head psnr.log)"
}

# expect_files FOLDER NAME...: these and no others, hidden ones included.
expect_files() {
    local found wanted
    found=$(find "$1" -mindepth 1 -maxdepth 1 -printf '%P\n' | sort)
    wanted=$(printf '%s\n' "${@:2}" | sort)
    expect_equal "$found" "$wanted" "the content of $1"
}

# expect_exit STATUS PID
expect_exit() {
    local status=0
    wait "$2" || status=$?
    expect_equal "$status" "$1" "the exit status"
}

is_bound() {
    grep -qE "^ *[0-9]+: [0-9A-F]+:$(printf %04X "$1") 0+:0000 " /proc/net/{tcp,udp}
}

# A port that nothing has, below those that the kernel hands out.
free_port() {
    local port
    while port=$((12000 + SRANDOM % 20000)) && is_bound "$port"; do :; done
    echo "$port"
}

RTMP_MODULE=/usr/lib/nginx/modules/ngx_rtmp_module.so

# start_nginx PORT MODULE_LINE SERVER_BLOCK: sets nginx_pid.
start_nginx() {
    cat >nginx.conf <<END
$2
daemon off;
master_process off;
pid $PWD/nginx.pid;
error_log $PWD/nginx.log info;
events {}
$3
END
    nginx -p "$PWD" -e "$PWD/nginx.log" -c "$PWD/nginx.conf" &
    nginx_pid=$!
    wait_until 30 is_bound "$1"
}

stop_nginx() {
    kill_and_wait "$nginx_pid"
}

# serve_files PORT [DIRECTIVES]: the present folder, with requests in access.log.
serve_files() {
    needs nginx
    local paths='' kind
    for kind in client_body proxy fastcgi uwsgi scgi; do paths+="${kind}_temp_path $PWD/.nginx; "; done
    start_nginx "$1" "" "http { $paths access_log $PWD/access.log; types { text/html html; text/javascript js; }
        server { listen 127.0.0.1:$1; root $PWD; ${2:-} } }"
}

# serve_rtmp PORT: relays the applications "in" and "out", and records the latter in recorded/.
serve_rtmp() {
    needs nginx
    [[ -e $RTMP_MODULE ]] || skip "libnginx-mod-rtmp is not installed"
    mkdir -p recorded
    start_nginx "$1" "load_module $RTMP_MODULE;" "rtmp { access_log off; server { listen 127.0.0.1:$1;
        application in { live on; }
        application out { live on; record all; record_path $PWD/recorded; } } }"
}

# has_bytes FILE COUNT
has_bytes() {
    [[ -e $1 ]] && (($(stat -c %s "$1") >= $2))
}
