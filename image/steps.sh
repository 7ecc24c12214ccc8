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
    echo "source/$1 $2" >>"$SOURCES_FETCHED"
}
