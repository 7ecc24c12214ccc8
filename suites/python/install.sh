#!/bin/bash
# The package tree that is imported is the runner's own, so the image grows by nothing but links.
set -euo pipefail
# shellcheck source=image/steps.sh
source "$SOURCE/image/steps.sh"

installed=$(echo /opt/mitpack/lib/python*/site-packages)
mkdir -p "$SHARE/packages"
ln -s -t "$SHARE/packages" "$installed"/{numpy,numpy.libs,scipy,scipy.libs,rich}

# Their versions then count in the identity of these benchmarks.
for name in numpy scipy rich; do
    note_package "python/$name" "$(sed -n 's/^Version: //p' "$installed/$name"-*.dist-info/METADATA)"
done
