#!/bin/bash
# Takes three programs, the libraries that they load and one example out of Debian's OpenFOAM packages. Installing the
# packages would add 540 MiB.
set -euo pipefail
# shellcheck source=image/steps.sh
source "$SOURCE/image/steps.sh"

for package in openfoam libopenfoam openfoam-examples; do
    apt_get download "$package=1912.200626*"
    dpkg-deb --fsys-tarfile "$package"_*.deb | tar -x --no-same-owner
    note_package "debian/$package" "$(dpkg-deb --field "$package"_*.deb Version)"
    install -D -m 644 "usr/share/doc/$package/copyright" "$SHARE/licences/$package"
done

programs=(usr/bin/{blockMesh,decomposePar,reactingFoam})
install -D -t "$SHARE/bin" "${programs[@]}"
LD_LIBRARY_PATH=usr/lib ldd "${programs[@]}" | awk '$3 ~ /^usr\// { print $3 }' | sort -u |
    xargs install -D -m 644 -t "$SHARE/lib"

install -D -m 644 -t "$SHARE/etc" usr/share/openfoam/etc/{cellModels,controlDict}
# A space or a quote in the name of the working folder is otherwise fatal.
sed -i -E 's/(allowSpaceInFileName +)0;/\11;/; s/^( +fileName +)2;/\10;/' "$SHARE/etc/controlDict"

cp -r usr/share/doc/openfoam-examples/examples/combustion/reactingFoam/laminar/counterFlowFlame2D "$SHARE/example"
