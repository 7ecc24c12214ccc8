#!/bin/bash
# Takes the three-dimensional WarpX and its libraries. conda-forge builds it for x86-64 only, with OpenMP and no MPI.
set -euo pipefail
# shellcheck source=image/steps.sh
source "$SOURCE/image/steps.sh"

[ "$(uname -m)" = x86_64 ] || exit 0
fetch_conda
take_from_conda bin/warpx.3d
