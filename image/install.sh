#!/bin/bash
# Turns a bare Debian 13 into the pack. Both recipes run this and nothing else.
set -euo pipefail
umask 022

SOURCE=$(cd "$(dirname "$0")/.." && pwd)
PREFIX=/opt/mitpack
WORK=$PREFIX/work
export SOURCE PROGRAMS=$PREFIX/libexec/mitpack SOURCES_FETCHED=$WORK/sources LC_ALL=C.UTF-8 TMPDIR=$WORK HOME=$WORK
# shellcheck source=image/steps.sh
source "$SOURCE/image/steps.sh"
mkdir -p "$WORK" "$PROGRAMS" /work
touch "$SOURCES_FETCHED"

# A site whose proxy re-signs HTTPS lends its CA bundle to the build. It is mounted, and so never stored.
if [ -s /mnt/ca.crt ]; then
    export SSL_CERT_FILE=/mnt/ca.crt PIP_CERT=/mnt/ca.crt
fi

install_debian_packages() {
    local packages
    cp "$SOURCE/image/dpkg-excludes" /etc/dpkg/dpkg.cfg.d/mitpack
    sed -i 's/^Types: deb$/Types: deb deb-src/' /etc/apt/sources.list.d/*.sources
    apt_get update
    # Under both recipes, so that both images hold the same packages.
    apt_get install fakeroot
    if in_one_id_namespace; then
        as_root=(env FAKEROOTDONTTRYCHOWN=1 fakeroot)
    fi
    # Debian drops superseded revisions, so the pins name upstream versions and the manifest has the exact ones.
    mapfile -t packages < <(cat "$SOURCE/image/pins/debian.txt" "$SOURCE"/suites/*/packages.txt)
    apt_get upgrade
    apt_get install "${packages[@]}"
}

install_runner() {
    local pip=("$PREFIX/bin/python" -m pip install --quiet --no-cache-dir --disable-pip-version-check --no-compile)
    python3 -m venv "$PREFIX"
    "${pip[@]}" --require-hashes --only-binary :all: -r "$SOURCE/image/pins/python.txt"
    "${pip[@]}" --no-deps "$SOURCE"
    rm -r "$PREFIX"/lib/python*/site-packages/pip{,-*} "$PREFIX"/bin/pip*
    find "$PREFIX"/lib/python*/site-packages/{numpy,scipy} -type d -name tests -prune -exec rm -r {} +
    # The image is read-only, so what isn't compiled now is compiled at every start.
    "$PREFIX/bin/python" -m compileall -q -j 0 --invalidation-mode unchecked-hash "$PREFIX/lib"
    install "$SOURCE/image/mitpack" /usr/local/bin
    install "$SOURCE/image/as-caller" "$PREFIX/bin"
    install -m 644 "$SOURCE/LICENSE" "$SOURCE/NOTICE" "$PREFIX"
}

install_suites() {
    local step name
    for step in "$SOURCE"/suites/*/install.sh; do
        name=$(basename "$(dirname "$step")")
        mkdir "$WORK/$name"
        (cd "$WORK/$name" && SUITE=$SOURCE/suites/$name SHARE=$PREFIX/share/mitpack/$name bash "$step")
    done
    "$PREFIX/bin/python" -I "$SOURCE/image/build_programs.py" "${STRICT_C[@]}" -s
}

install_debian_packages
install_runner
install_suites
"$PREFIX/bin/python" -I "$SOURCE/image/seal.py" "$SOURCES_FETCHED"
chmod -R a+rX "$PREFIX"
rm -rf "$WORK" /var/lib/apt/lists/* /var/cache/apt/*.bin /var/cache/apt/archives/*.deb /var/log/{apt,dpkg.log}
