#!/bin/bash
# Usage: postgres.sh serve SCALE | prepare | measure PGBENCH-OPTION... | check SCALE ROWS-A-TRANSACTION
set -euo pipefail
PATH=$SERVERS/lib/postgresql/17/bin:$PATH
export PGUSER=mitpack PGDATABASE=postgres
# A socket's path has at most 107 bytes, and the scratch folder's may be longer.
export PGHOST=/proc/self/cwd/service/data

ask() {
    psql --no-psqlrc --quiet --tuples-only --no-align --set ON_ERROR_STOP=1 "$@"
}

serve() {
    local settings=(
        # Its only socket is in the data folder, which no other user can enter.
        --listen_addresses= --unix_socket_directories=.
        --shared_buffers=256MB --max_connections=20 --jit=off
        # Nothing runs in the background of one trial and not of another. `prepare` does this work.
        --autovacuum=off --checkpoint_timeout=1d --log_checkpoints=off
        # A container's /dev/shm is small, and would keep the files of a server that was killed.
        --dynamic_shared_memory_type=mmap
    )
    LD_PRELOAD=$SERVERS/lib/plain-user.so initdb --no-sync --auth=trust --locale=C --encoding=UTF8 data >/dev/null
    LD_PRELOAD=$SERVERS/lib/plain-user.so postgres -D data "${settings[@]}" &
    server=$!
    # After SIGQUIT it ends at once, and still frees its shared memory. After SIGTERM it would first write its buffers.
    trap 'kill -QUIT "$server"; wait' TERM

    PGHOST=/proc/self/cwd/data
    until ask --command 'SELECT 1' >/dev/null 2>&1; do
        kill -0 "$server"
        sleep 0.05
    done
    pgbench --initialize --quiet --scale "$1"
    ask --command CHECKPOINT
    echo "PostgreSQL is ready"
    wait "$server"
}

prepare() {
    ask --command 'VACUUM pgbench_branches, pgbench_tellers' --command CHECKPOINT
    ask --command 'SELECT count(*) FROM pgbench_history' >rows-before
}

# pgbench prints no percentile. The third field of its log is each transaction's time in microseconds.
measure() {
    pgbench --no-vacuum --protocol=prepared --log "$@"
    cut -d ' ' -f 3 pgbench_log.* | sort --numeric-sort --parallel=1 >latencies
    local rank=$((($(wc -l <latencies) * 99 + 99) / 100))
    awk -v rank="$rank" 'NR == rank { printf "99th percentile of latency = %.3f ms\n", $1 / 1000 }' latencies
}

# The consistency conditions of TPC-B, and that every transaction which pgbench counted has left its row.
check() {
    local rows=$(($(<rows-before) + $2 * $(wc -l <latencies)))
    ask --set accounts=$(($1 * 100000)) --set rows="$rows" >verdict <<'SQL'
SELECT CASE
    WHEN accounts.number <> :accounts THEN 'accounts are missing'
    WHEN history.number <> :rows THEN 'the history does not have the transactions that were counted'
    WHEN accounts.total <> history.total OR tellers.total <> history.total OR branches.total <> history.total
        THEN 'the balances do not add up'
    ELSE 'consistent'
END
FROM (SELECT count(*) AS number, sum(abalance) AS total FROM pgbench_accounts) AS accounts,
     (SELECT sum(tbalance) AS total FROM pgbench_tellers) AS tellers,
     (SELECT sum(bbalance) AS total FROM pgbench_branches) AS branches,
     (SELECT count(*) AS number, coalesce(sum(delta), 0) AS total FROM pgbench_history) AS history
SQL
    cat verdict
    [ "$(<verdict)" = consistent ]
}

"$@"
