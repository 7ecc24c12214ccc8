#!/bin/bash
# Usage: services.sh CPU SECONDS REQUESTS PIPELINED-REQUESTS
# Starts each server and its client on one CPU, as an administrator would, and prints the benchmark's name and its rate.
# It runs in the image as an ordinary user, with nothing of mitpack's: no scripts, library, log or network of its own.
set -euo pipefail
servers=/opt/mitpack/share/mitpack/services
PATH=$servers/bin:$servers/lib/postgresql/17/bin:$PATH
taskset --pid --cpu-list "$1" $$ >/dev/null
cd "$(mktemp --directory --tmpdir=.)"
export LC_ALL=C

# Usage: measure NAME SED-SCRIPT COMMAND...  The first run is a warm-up, as in mitpack.
measure() {
    "${@:3}" >/dev/null
    echo "$1 $("${@:3}" | sed -nE "$2")"
}

stop_server() {
    kill "$!"
    wait
}

initdb --no-sync data >/dev/null 2>&1
postgres -D data -k "$PWD" -h '' --shared_buffers=256MB 2>/dev/null &
export PGHOST=$PWD PGDATABASE=postgres
until pgbench --initialize --scale 5 2>/dev/null; do sleep 0.2; done
psql --quiet --command CHECKPOINT
tps='s/^tps = (\S+).*/\1/p'
measure postgres-read "$tps" pgbench -n -M prepared -c 4 -T "$2" --select-only
measure postgres-write "$tps" pgbench -n -M prepared -c 4 -T "$2"
stop_server

valkey-server --port 0 --unixsocket socket --save '' >/dev/null &
sleep 0.5
valkey-benchmark -s socket -t set -r 10000 -n 200000 -d 100 -P 16 >/dev/null
rps='s/^"GET","([^"]+)".*/\1/p'
measure valkey "$rps" valkey-benchmark -s socket --csv -t get -r 10000 -c 32 -n "$3"
measure valkey-pipelined "$rps" valkey-benchmark -s socket --csv -t get -r 10000 -c 32 -n "$4" -P 16
stop_server

mkdir html
head -c 4096 /dev/urandom >html/page
cat >nginx.conf <<'CONF'
daemon off;
pid nginx.pid;
events {}
http {
    access_log off;
    sendfile on;
    tcp_nopush on;
    open_file_cache max=1000;
    client_body_temp_path .;
    fastcgi_temp_path .;
    proxy_temp_path .;
    scgi_temp_path .;
    uwsgi_temp_path .;
    server { listen 127.0.0.1:18080; }
}
CONF
nginx -p ./ -c nginx.conf -e stderr &
sleep 0.5
rps='s|^Requests/sec: +||p'
measure nginx "$rps" wrk -t 1 -c 32 -d "$2" http://127.0.0.1:18080/page
measure nginx-connect "$rps" wrk -t 1 -c 32 -d "$2" -H 'Connection: close' http://127.0.0.1:18080/page
stop_server
