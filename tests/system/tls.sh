#!/usr/bin/env bash
# Certificates are checked on every connection, before anything is sent.
# shellcheck source=../support/test.sh
source "$(dirname "$0")/../support/test.sh"
# shellcheck source=../support/streams.sh
source "$(dirname "$0")/../support/streams.sh"
# shellcheck source=../support/servers.sh
source "$(dirname "$0")/../support/servers.sh"

prepare() {
    needs ffmpeg jq
    make_certificates
    make_clip in.ts 0.5 64x48
    plain=$(free_port) secure=$(free_port)
}

# check_certificates CAUSE COMMAND...: the command succeeds only if the server on $secure is trusted, or need not be.
check_certificates() {
    local name way_out
    for name in self-signed expired other; do
        rm -f sent
        serve_tls "$secure" $name "$plain"
        expect_status 1 "${@:2}" --tls-ca ca.crt
        expect_match "$1.*--tls-ca.*--no-tls-verify" stderr
        expect_equal "$(wc -c <sent)" 0 "the count of bytes that the $name server got"
        way_out=--no-tls-verify
        [[ $name != self-signed ]] || way_out=--tls-ca=self-signed.crt
        expect_status 0 "${@:2}" $way_out
        expect_match secret sent
        stop_server
    done
    serve_tls "$secure" good "$plain"
    expect_status 1 "${@:2}"
    expect_status 0 "${@:2}" --tls-ca ca.crt
    expect_no_match 'not verified' stderr
}

test_https() {
    prepare
    serve_files "$plain"
    check_certificates 'certificate is not trusted' nvt -i "https://localhost:$secure/in.ts?secret" -o out.mp4 -y
    expect_same_pictures out.mp4 in.ts
}

test_a_segment_of_hls() {
    prepare
    serve_files "$plain"
    cp in.ts secret.ts
    { playlist "https://localhost:$secure/secret.ts" && echo '#EXT-X-ENDLIST'; } >in.m3u8
    check_certificates 'certificate is not trusted' nvt -i "http://127.0.0.1:$plain/in.m3u8" -o out.mp4 -y
    expect_same_pictures out.mp4 in.ts
}

test_a_redirect() {
    prepare
    serve_files "$plain" "location /moved { return 302 https://localhost:$secure/in.ts?secret; }"
    check_certificates certificate nvt -i "http://127.0.0.1:$plain/moved" -o out.mp4 -y
}

test_rtmps() {
    prepare
    serve_rtmp "$plain"
    check_certificates 'certificate is not trusted' nvt -i in.ts --duration 0.2 -o "rtmps://localhost:$secure/out/secret"
    expect_equal "$(count_frames recorded/secret.flv)" 2

    rm sent
    stop_server
    serve_tls "$secure" expired "$plain"
    expect_status 1 nvt -i "rtmps://localhost:$secure/in/secret" -o out.mp4 --tls-ca ca.crt
    expect_match 'certificate is not trusted' stderr
    expect_equal "$(wc -c <sent)" 0 "the count of bytes that the server got"
}

# Which of the two it is depends on the FFmpeg.
expect_refusal_or_warning() {
    "$@" 2>stderr || true
    expect_match 'certificate is not trusted|is not verified' stderr
}

test_what_cannot_be_checked_is_told() {
    prepare
    serve_files "$plain"
    serve_tls "$secure" other "$plain"
    expect_refusal_or_warning nvt -i "https://127.0.0.1:$secure/in.ts" -o out.mp4 --tls-ca ca.crt
    expect_refusal_or_warning nvt -i "rtsps://localhost:$secure/a" -o out.mkv --tls-ca ca.crt
    expect_refusal_or_warning nvt -i in.ts -o "rtsps://localhost:$secure/a" --tls-ca ca.crt
}

test_rtmps_and_rtsps_work_where_a_proxy_is_set() {
    prepare
    local proxy camera
    proxy=$(free_port) camera=$(free_port)
    serve_proxy "$proxy"
    serve_rtmp "$plain"
    serve_tls "$secure" good "$plain"
    http_proxy=http://127.0.0.1:$proxy nvt -i in.ts -o "rtmps://localhost:$secure/out/a" --tls-ca ca.crt
    expect_same_pictures recorded/a.flv in.ts
    stop_server

    ff -rtsp_flags listen -listen_timeout 120 -i "rtsp://127.0.0.1:$camera/a" -c copy received.ts 2>receiver.log &
    local receiver=$!
    wait_until 30 is_bound "$camera"
    serve_tls "$secure" good "$camera"
    # FFmpeg 5.1 leaks what it has read of a proxy's reply.
    ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0 http_proxy=http://127.0.0.1:$proxy \
        nvt -i in.ts -o "rtsps://localhost:$secure/a" --tls-ca ca.crt
    wait $receiver
    expect_same_pictures received.ts in.ts
    expect_equal "$(xargs <tunnels)" "$secure" "where the proxy was asked to go"
}

test_the_file_of_certificates_as_people_save_it() {
    prepare
    serve_files "$plain"
    serve_tls "$secure" good "$plain"
    local job=(nvt -i "https://localhost:$secure/in.ts" -o out.mp4 -y --tls-ca)
    { printf '\357\273\277' && sed 's/$/\r/' ca.crt self-signed.crt; } >notepad.crt
    expect_status 0 "${job[@]}" notepad.crt
    openssl x509 -in ca.crt -outform der -out binary.cer
    expect_status 2 "${job[@]}" binary.cer
    expect_match 'holds no certificate.*openssl x509' stderr
    expect_status 2 "${job[@]}" missing.crt
    expect_match 'missing.crt: No such file' stderr
}

run_tests "$@"
