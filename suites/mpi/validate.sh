#!/bin/sh
# Usage: validate.sh RANKS PROGRAM BYTES
# OSU's -c refills the buffers and adds barriers between the timed messages, so it gets a short run of its own.
set -eu
status=0
mpiexec.mpich -launcher fork -n "$1" "$2" -m "$3:$3" -i 2 -x 1 -c -u 1 >validation 2>&1 || status=$?
[ "$status" = 0 ] && grep -q "^$3 .* Pass\$" validation && exit 0
cat validation
exit 1
