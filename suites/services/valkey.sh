#!/bin/bash
# Usage: valkey.sh serve KEYS | prepare | measure KEYS BENCHMARK-OPTION... | check KEYS REQUESTS
set -euo pipefail
PATH=$SERVERS/bin:$PATH
socket=service/socket

ask() {
    valkey-cli -e -s "$socket" "$@"
}

# Each line has a key, as valkey-benchmark spells them, and its value of 100 bytes.
pairs() {
    awk -v keys="$1" 'BEGIN { for (key = 0; key < keys; key++) printf "key:%012d %0100d\n", key, key }'
}

serve() {
    socket=socket
    # Its only socket is in the service's folder, which no other user can enter.
    valkey-server --port 0 --unixsocket "$socket" --unixsocketperm 700 --save '' --loglevel warning &
    local server=$!
    until ask PING >/dev/null 2>&1; do
        kill -0 "$server"
        sleep 0.05
    done
    pairs "$1" | sed 's/^/SET /' | ask --pipe
    echo "Valkey is ready"
    wait "$server"
}

prepare() {
    ask CONFIG RESETSTAT
}

measure() {
    valkey-benchmark -s "$socket" -t get -r "$@"
}

# valkey-benchmark stops at an error, but takes "no such key" for an answer like any other.
check() {
    ask INFO stats | tr -d '\r' >counts
    if ! grep -qx keyspace_misses:0 counts || [ "$(sed -n 's/^keyspace_hits://p' counts)" -lt "$2" ]; then
        echo "Not every request found its key:" "$(grep ^keyspace_ counts)"
        return 1
    fi
    pairs "$1" | cut -d ' ' -f 1 | xargs valkey-cli -e -s "$socket" MGET >values
    if ! pairs "$1" | cut -d ' ' -f 2 | cmp - values; then
        echo "Valkey does not answer with the values that it was given."
        return 1
    fi
}

"$@"
