# shellcheck shell=bash
# Servers on loopback that misbehave on request, and certificates. Source it after streams.sh.

unset http_proxy https_proxy no_proxy

# listen PORT COMMAND: runs the command for each connection, with that as its input and output. Sets server.
listen() {
    needs socat
    socat "TCP-LISTEN:$1,bind=127.0.0.1,reuseaddr,fork" "EXEC:$2" 2>>socat.log &
    server=$!
    wait_until 30 is_bound "$1"
}

stop_server() {
    kill "$server"
    wait "$server" || true
}

# serve_replies PORT: answers the Nth request for /NAME with the bytes of the file NAME.N.reply, else of NAME.reply, else
# with the file NAME. The requests go to the file requests.
serve_replies() {
    cat >answer <<'END'
read -r _ path _
while read -r line && [[ $line != $'\r' ]]; do :; done
name=${path#/}
echo "$name" >>requests
for reply in "$name.$(grep -cxF "$name" requests).reply" "$name.reply"; do
    [[ ! -e $reply ]] || exec cat "$reply"
done
printf 'HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n' "$(stat -c %s "$name")"
exec cat "$name"
END
    listen "$1" "bash answer"
}

# reply STATUS [HEADER...]: up to the body.
reply() {
    printf '%s\r\n' "HTTP/1.1 $1" "${@:2}" ''
}

# chunk FILE BYTES: the file's start as one chunk.
chunk() {
    printf '%x\r\n' "$2"
    head -c "$2" "$1"
    printf '\r\n'
}

# serve_proxy PORT: tunnels to ports of 127.0.0.1, and lists them in the file tunnels.
serve_proxy() {
    cat >tunnel <<'END'
read -r _ target _
while read -r line && [[ $line != $'\r' ]]; do :; done
echo "${target##*:}" >>tunnels
printf 'HTTP/1.1 200 OK\r\n\r\n'
exec socat - "TCP:127.0.0.1:${target##*:}"
END
    listen "$1" "bash tunnel"
}

# Makes ca.crt, and for localhost good, expired and self-signed, each as NAME.crt and with its key as NAME.pem. The
# certificate "other" is for another name.
make_certificates() {
    needs openssl
    local key=(-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes) name host end
    printf '%s\n' '[ca]' default_ca=own '[own]' database=index serial=serial new_certs_dir=. default_md=sha256 \
        policy=any unique_subject=no copy_extensions=copy '[any]' commonName=supplied >ca.cnf
    : >index
    echo 01 >serial
    {
        openssl req -x509 "${key[@]}" -subj /CN=tests -keyout ca.key -out ca.crt
        openssl req -x509 "${key[@]}" -subj /CN=localhost -addext subjectAltName=DNS:localhost \
            -keyout self-signed.key -out self-signed.crt
        for name in good:localhost:2099 expired:localhost:2021 other:other.invalid:2099; do
            IFS=: read -r name host end <<<"$name"
            openssl req "${key[@]}" -subj "/CN=$host" -addext "subjectAltName=DNS:$host" -keyout "$name.key" -out request
            openssl ca -batch -notext -config ca.cnf -cert ca.crt -keyfile ca.key -in request -out "$name.crt" \
                -startdate 20200101000000Z -enddate "${end}0101000000Z"
        done
    } 2>openssl.log
    for name in good expired other self-signed; do cat "$name".{crt,key} >"$name.pem"; done
}

# serve_tls PORT CERTIFICATE PLAIN_PORT: what clients send is added to the file sent.
serve_tls() {
    needs socat
    : >>sent
    socat -r sent "OPENSSL-LISTEN:$1,bind=127.0.0.1,reuseaddr,fork,verify=0,cert=$2.pem" "TCP:127.0.0.1:$3" 2>>socat.log &
    server=$!
    wait_until 30 is_bound "$1"
}

# playlist SEGMENT...: each of a second, and without an end.
playlist() {
    printf '#EXTM3U\n#EXT-X-TARGETDURATION:1\n'
    printf '#EXTINF:1,\n%s\n' "$@"
}
