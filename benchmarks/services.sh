#!/bin/bash
# Usage: services.sh CPU SECONDS REQUESTS PIPELINED-REQUESTS
# Starts the servers on one CPU, as an administrator would. For each benchmark's name on its input, it then runs that
# client on the same CPU, and prints the rate. It runs in the image as an ordinary user, with nothing of mitpack's: no
# scripts, library, log or network of its own.
set -euo pipefail
servers=/opt/mitpack/share/mitpack/services
PATH=$servers/bin:$servers/lib/postgresql/17/bin:$PATH
taskset --pid --cpu-list "$1" $$ >/dev/null
cd "$(mktemp --directory --tmpdir=.)"
export LC_ALL=C

trap 'kill $(jobs -p); wait' EXIT

initdb --no-sync data >/dev/null 2>&1
postgres -D data -k "$PWD" -h '' --shared_buffers=256MB 2>/dev/null &
export PGHOST=$PWD PGDATABASE=postgres
until pgbench --initialize --scale 5 2>/dev/null; do sleep 0.2; done
psql --quiet --command CHECKPOINT

valkey-server --port 0 --unixsocket socket --save '' >/dev/null &
sleep 0.5
valkey-benchmark -s socket -t set -r 10000 -n 200000 -d 100 -P 16 >/dev/null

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

tps='s/^tps = (\S+).*/\1/p'
gets='s/^"GET","([^"]+)".*/\1/p'
requests='s|^Requests/sec: +||p'
page=http://127.0.0.1:18080/page
while read -r name; do
    case $name in
    postgres-read) pgbench -n -M prepared -c 4 -T "$2" --select-only | sed -nE "$tps" ;;
    postgres-write) pgbench -n -M prepared -c 4 -T "$2" | sed -nE "$tps" ;;
    valkey) valkey-benchmark -s socket --csv -t get -r 10000 -c 32 -n "$3" | sed -nE "$gets" ;;
    valkey-pipelined) valkey-benchmark -s socket --csv -t get -r 10000 -c 32 -n "$4" -P 16 | sed -nE "$gets" ;;
    nginx) wrk -t 1 -c 32 -d "$2" "$page" | sed -nE "$requests" ;;
    nginx-connect) wrk -t 1 -c 32 -d "$2" -H 'Connection: close' "$page" | sed -nE "$requests" ;;
    esac
done
