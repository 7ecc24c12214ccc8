#!/bin/bash
# Takes the OSU micro-benchmarks out of conda-forge's MVAPICH, and runs them on Debian's MPICH, which has the same ABI.
set -euo pipefail
# shellcheck source=image/steps.sh
source "$SOURCE/image/steps.sh"

mkdir -p "$SHARE/lib"
cc "${STRICT_C[@]}" -std=c11 -O2 -shared -fPIC -s "$SUITE/src/decimals.c" -o "$SHARE/lib/decimals.so"

grep -q "^$(uname -m) " "$SUITE/conda.txt" || exit 0
fetch_conda
# With its libraries gone, the programs bring none along.
rm -r conda/lib
osu=libexec/osu-micro-benchmarks/mpi
take_from_conda $osu/pt2pt/osu_{latency,bw,mbw_mr} $osu/collective/osu_{allreduce,alltoall}
ln -s "/usr/lib/$(cc -print-multiarch)/libmpich.so.12" "$SHARE/lib/libmpi.so.0"
ln -s $osu "$SHARE/osu"
