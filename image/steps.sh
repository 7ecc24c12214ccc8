# shellcheck shell=bash
# What install.sh and the suites' install steps share. A suite's step runs in an empty folder, with SOURCE (the
# checkout), SUITE (its own folder), PROGRAMS (on benchmarks' PATH) and SHARE (its {share}) set.

# shellcheck disable=SC2034 # For those who source this.
STRICT_C=(-Wall -Wextra -Wpedantic -Wshadow -Werror)

# In a user namespace with a single id, apt can't drop to its own user and packages can't chown.
in_one_id_namespace() {
    [ "$(awk '{ ids += $3 } END { print ids == 1 }' /proc/self/uid_map)" = 1 ]
}

apt_get() {
    DEBIAN_FRONTEND=noninteractive "${as_root[@]}" apt-get -q -y -o APT::Sandbox::User=root -o Acquire::Retries=3 \
        -o Dpkg::Use-Pty=0 -o Dpkg::Options::=--force-unsafe-io --no-install-recommends "$@"
}
as_root=()

# Usage: fetch_source PACKAGE UPSTREAM-VERSION SHA256. Leaves PACKAGE_VERSION.orig.tar.gz in the current folder.
fetch_source() {
    apt_get source --tar-only --download-only "$1"
    echo "$3  $1_$2.orig.tar.gz" | sha256sum --check
    note_package "source/$1" "$2"
}

# Usage: note_package REGISTRY/NAME VERSION. For the manifest, which finds Debian's and the runner's packages itself.
note_package() {
    echo "$1 $2" >>"$SOURCES_FETCHED"
}

pip_install() {
    "$WORK/fetch/bin/pip" install --quiet --no-cache-dir --disable-pip-version-check --no-compile --require-hashes \
        --only-binary :all: "$@"
}

# Installs the wheels in the suite's python.txt into $SHARE/python, for its PYTHONPATH.
install_wheels() {
    pip_install --no-deps --target "$SHARE/python" -r "$SUITE/python.txt"
    rm -rf "$SHARE/python/bin"
    sed -nE "s|^([[:alnum:]_.-]+)==([^ ]+).*|python/${SUITE##*/}/\1 \2|p" "$SUITE/python.txt" >>"$SOURCES_FETCHED"
}

# Installs the suite's conda.txt into ./conda. That goes with the build's other files, except what take_from_conda takes.
fetch_conda() {
    RATTLER_CACHE_DIR=$WORK/repodata "$WORK/fetch/bin/python" -I "$SOURCE/image/tools/conda.py" "$SUITE/conda.txt" conda
}

# Usage: take_from_conda PATH...  Copies these parts of ./conda, and the libraries that they load, into $SHARE.
take_from_conda() {
    python3 -I "$SOURCE/image/take_from_conda.py" conda "$SHARE" "$@" >>"$SOURCES_FETCHED"
}

# Usage: unpack_debian PACKAGE=VERSION...  Unpacks these packages into ./debian, and runs none of their scripts.
# Their licence texts go into $SHARE.
unpack_debian() {
    local file name
    apt_get download "$@"
    for file in *.deb; do
        name=$(dpkg-deb --field "$file" Package)
        dpkg-deb --extract "$file" debian
        install -D -m 644 -t "$SHARE/licences/$name" "debian/usr/share/doc/$name/copyright"
        note_package "debian/$name" "$(dpkg-deb --field "$file" Version)"
    done
}
