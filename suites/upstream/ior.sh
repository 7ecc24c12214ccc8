#!/bin/sh
# Usage: ior.sh write|read PATTERN TRANSFER BLOCK SEGMENTS            on each rank, timed
#        ior.sh lay-out|verify PATTERN TRANSFER BLOCK SEGMENTS RANKS  once, before and after
#
# On one node, IOR reads what it has just written from the page cache, in spite of -C. Direct I/O is no way out, for
# MPI-IO and unaligned transfers. So writing and reading are separate runs, with the files evicted in between.
set -eu
step=$1 pattern=$2 ranks=${6-}
# -G fixes the data, which otherwise follows the clock, so that a later run can verify it.
set -- -t "$3" -b "$4" -s "$5" -C -G 27 -k -o data
case $pattern in
posix-per-rank) set -- -a POSIX -F "$@" ;;
posix-shared-small) set -- -a POSIX "$@" ;;
mpiio) set -- -a MPIIO -c "$@" ;;
*) echo "there is no pattern $pattern" >&2 && exit 2 ;;
esac

untimed() {
    mpirun -n "$ranks" --host "localhost:$ranks" --bind-to none ior "$@"
}

case $step in
write) exec ior "$@" -w -e ;;
read) exec ior "$@" -r ;;
lay-out)
    untimed "$@" -w -e
    sync data*
    for file in data*; do
        dd if="$file" iflag=nocache count=0 status=none
    done
    ;;
verify)
    # -R compares inside IOR's timing. IOR exits with its count of errors, which may be 0 modulo 256.
    untimed "$@" -r -R >verification 2>&1 && grep -q '^Finished' verification &&
        ! grep -qiE 'incorrect data|Expected aggregate file size' verification && exit 0
    tail -n 40 verification
    exit 1
    ;;
*) echo "there is no step $step" >&2 && exit 2 ;;
esac
