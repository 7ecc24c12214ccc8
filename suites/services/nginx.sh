#!/bin/bash
# Usage: nginx.sh serve FILES BYTES | measure FILES WRK-OPTION... | check FILES
set -euo pipefail

serve() {
    mkdir pages
    for number in $(seq "$1"); do
        head -c "$2" /dev/urandom >"pages/$number"
    done
    # nginx can't leave the port to the kernel, and both sides of a live run may share a network.
    python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])' >port
    echo "listen 127.0.0.1:$(<port);" >listen.conf
    LD_PRELOAD=$SERVERS/lib/plain-user.so "$SERVERS/bin/nginx" -p ./ -c nginx.conf -e stderr &
    local server=$!
    until (: <>"/dev/tcp/127.0.0.1/$(<port)") 2>/dev/null; do
        kill -0 "$server"
        sleep 0.05
    done
    echo "nginx is ready"
    wait "$server"
}

measure() {
    wrk --threads 1 --latency --script requests.lua "${@:2}" "http://127.0.0.1:$(<service/port)/" -- "$1"
}

# Reading each answer during the trial would make wrk, and not nginx, the larger part of the work.
check() {
    python3 - "$(<service/port)" "$1" <<'PYTHON'
import http.client, pathlib, sys

connection = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]))
for number in range(1, int(sys.argv[2]) + 1):
    connection.request("GET", f"/{number}")
    if connection.getresponse().read() != pathlib.Path(f"service/pages/{number}").read_bytes():
        sys.exit(f"nginx does not answer with the file {number}.")
PYTHON
}

"$@"
