# shellcheck shell=bash
# Chromium on the present folder. Source it after streams.sh.

# browse PAGE: until it has asked for its result, which is then in access.log.
browse() {
    local port
    port=$(free_port)
    rm -f access.log
    serve_files "$port"
    open_browser "http://127.0.0.1:$port/$1"
    wait_until 180 grep -q 'GET /result' access.log
    kill $!
    wait $! || true
    stop_nginx
}
