#!/bin/sh
# Usage, on each rank: hpcg.sh N
set -eu
# With --rt=0 it times one set of iterations. Any other run time would make the work depend on the host's speed.
xhpcg --nx="$1" --ny="$1" --nz="$1" --rt=0
# The report goes to a file, which rank 0 writes.
[ "$PMIX_RANK" != 0 ] || cat HPCG-Benchmark*
