#!/bin/sh
# Usage: solve.sh SHARE RANKS. One rank of the flame in `shared`. OpenFOAM refuses -parallel for a single rank.
# It also drops quotes from paths and expands $ in them, so the case is named without the scratch folder's path.
set -eu
cd shared
if [ "$2" = 1 ]; then
    exec "$1/bin/reactingFoam" -case /proc/self/cwd
fi
exec "$1/bin/reactingFoam" -case /proc/self/cwd -parallel
