#!/bin/bash
# Takes the parallel h5perf from conda-forge, since Debian's is serial. conda.txt pins HDF5 alone, so that it loads
# Debian's Open MPI and other libraries.
set -euo pipefail
# shellcheck source=image/steps.sh
source "$SOURCE/image/steps.sh"

fetch_conda
take_from_conda bin/h5perf bin/h5dump
mpicc "${STRICT_C[@]}" -O2 -shared -fPIC -s "$SUITE/src/sync_on_close.c" -o "$SHARE/lib/sync-on-close.so"
