#!/bin/sh
# Usage: validate.sh RANKS PROGRAM BYTES CPUS
# OSU's -c refills the buffers and adds barriers between the timed messages, so it gets a short run of its own.
set -eu
bytes=$3 ranks=$1
# After a trial across nodes, this is an even number of ranks that fit on one.
[ "$ranks" -le "$4" ] || ranks=$(($4 < 2 ? 2 : $4 / 2 * 2))
set -- -n "$ranks" "$2" -m "$bytes:$bytes" -i 2 -x 1 -c -u 1
# Filling and comparing a whole window of 64 large messages would take longer than the trial.
case $3 in */osu_bw) set -- "$@" -W 4 ;; esac
mpiexec.mpich -launcher fork "$@" >validation 2>&1 && grep -q "^$bytes .* Pass\$" validation && exit 0
cat validation
exit 1
