#!/bin/bash
# Takes the servers out of Debian's packages without installing those. Their scripts would add users, a database
# cluster and a private TLS key to the image. packages.txt has the libraries that the programs load.
set -euo pipefail
# shellcheck source=image/steps.sh
source "$SOURCE/image/steps.sh"

unpack_debian 'postgresql-17=17.*' 'postgresql-client-17=17.*' 'valkey-tools=8.1.*' 'nginx=1.26.*'

# PostgreSQL finds its other files from where its programs are, so the layout below usr is kept.
cd debian/usr
cp --parents -t "$SHARE" lib/postgresql/17/bin/{initdb,pgbench,postgres,psql} \
    lib/postgresql/17/lib/{dict_snowball,plpgsql}.so share/postgresql/17/extension/plpgsql*
rm -r share/postgresql/17/{contrib,extension,man}
cp --parents --recursive -t "$SHARE" share/postgresql

install -D -t "$SHARE/bin" bin/valkey-{benchmark,cli} sbin/nginx
# One program is the server and both checkers, and goes by the name that it is started with.
install bin/valkey-check-rdb "$SHARE/bin/valkey-server"

cc "${STRICT_C[@]}" -O2 -shared -fPIC -s "$SUITE/src/plain_user.c" -o "$SHARE/lib/plain-user.so"
