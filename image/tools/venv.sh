#!/bin/bash
# Usage: venv.sh FOLDER PINS  Makes a virtual environment with exactly the pinned packages.
set -euo pipefail

python=${PYTHON:-python3}
"$python" -c 'import ensurepip' 2>/dev/null || "$(dirname "$0")/host-packages.sh" python3-venv
"$python" -m venv --clear "$1"
"$1/bin/python" -m pip install --quiet --disable-pip-version-check --require-hashes -r "$2"
