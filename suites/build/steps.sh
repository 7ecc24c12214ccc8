#!/bin/sh
# Usage: steps.sh COPIES JOBS STEP...
# Takes each of several copies of dash's source through the given steps.
set -eu
# dash's own scripts don't quote their temporary files, and the scratch folder's path may have spaces.
export TMPDIR=.

unpack() {
    tar -xzf ../dash.tar.gz --no-same-owner --strip-components=1
}

check_unpacked() {
    sum=$(find . -type f | sort | xargs cat | sha256sum)
    [ "$sum" = "30d964fcb4d22b76cbf49ae1c756872f0ae711ce3c2dd0c740684f5eb3d90905  -" ]
}

configure() {
    ./configure --quiet
}

# A configure whose test programs all failed would still write its files.
check_configured() {
    grep -q '^#define HAVE_STRTOD 1$' config.h
    grep -q '^#define SIZEOF_LONG_LONG_INT 8$' config.h
    grep -q '^dash_OBJECTS' src/Makefile
}

# By default make shares its jobs through a file in TMPDIR, which a sub-make would not find, and then runs serially.
compile() {
    make --silent --jobserver-style=pipe --jobs="$jobs"
}

link() {
    cc -o src/dash src/*.o src/bltin/*.o
}

# The new shell must work out the sum of the first 100 squares.
check_shell() {
    # shellcheck disable=SC2016 # The new shell expands these.
    sum=$(src/dash -c 's=0; i=1; while [ $i -le 100 ]; do s=$((s + i * i)); i=$((i + 1)); done; echo $s')
    [ "$sum" = 338350 ]
}

copy_configured() {
    cp -a ../shared/1/. .
}

copy_objects() {
    mkdir -p src/bltin
    cp ../shared/1/src/*.o src
    cp ../shared/1/src/bltin/*.o src/bltin
}

copies=$1 jobs=$2
shift 2
top=$PWD
for copy in $(seq "$copies"); do
    [ -d "$top/$copy" ] || mkdir "$top/$copy"
    cd "$top/$copy"
    for step; do
        case $step in
        unpack) unpack ;;
        configure) configure ;;
        compile) compile ;;
        link) link ;;
        copy-configured) copy_configured ;;
        copy-objects) copy_objects ;;
        check-unpacked) check_unpacked ;;
        check-configured) check_configured ;;
        check-shell) check_shell ;;
        *) echo "there is no step $step" >&2 && exit 2 ;;
        esac
    done
done
