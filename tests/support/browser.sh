# shellcheck shell=bash
# Chromium on the present folder. Source it after streams.sh.

# open_browser URL: in the background.
open_browser() {
    rm -f commands
    mkfifo commands # it stays open for as long as a debugger might send some
    chromium --headless --no-sandbox --disable-gpu --user-data-dir="$PWD/profile" --no-proxy-server --mute-audio \
        --disable-background-networking --host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' \
        --autoplay-policy=no-user-gesture-required --remote-debugging-pipe "$1" \
        >chromium.log 2>&1 3<>commands 4>/dev/null &
}

# browse PAGE: until it has asked for its result, which is then in access.log.
browse() {
    local port
    port=$(free_port)
    rm -f access.log
    serve_files "$port"
    open_browser "http://127.0.0.1:$port/$1"
    (wait_until 180 grep -q 'GET /result' access.log) ||
        fail "$1 gave no result. Its last requests:"$'\n'"$(tail access.log | cut -d ' ' -f 4,7,9)"
    kill $!
    wait $! || true
    stop_nginx
}
