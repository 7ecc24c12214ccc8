#!/bin/bash
# Builds HPL from Debian's hpcc source package, with the pack's own main: the hpcc program always runs its whole suite.
set -euo pipefail
# shellcheck source=image/steps.sh
source "$SOURCE/image/steps.sh"

fetch_source hpcc 1.5.0 0a6fef7ab9f3347e549fed65ebb98234feea9ee18aea0c8f59baefbe3cf7ffb8
tar -xf hpcc_1.5.0.orig.tar.gz --no-same-owner --strip-components=1
install -D -m 644 hpl/COPYRIGHT "$SHARE/HPL-COPYRIGHT"

# HPL's derived datatypes need calls that MPI 3 removed; its own switch makes it pack panels instead.
flags=(-O2 -DHPL_CALL_CBLAS -DHPL_NO_MPI_DATATYPE -isystem "$PWD/include" -isystem "$PWD/hpl/include")
mkdir objects
# HPL finds the machine's precision by arithmetic that an optimiser would fold away, so that file gets -O0.
find "$PWD"/hpl/{src,testing} -name '*.c' -not -name HPL_dlamch.c -print0 |
    (cd objects && xargs -0 -n 20 -P "$(nproc)" mpicc -w "${flags[@]}" -c)
mpicc -w "${flags[@]}" -O0 -c hpl/src/auxil/HPL_dlamch.c -o objects/HPL_dlamch.o
ar rcs libhpl.a objects/*.o
mpicc "${STRICT_C[@]}" "${flags[@]}" "$SUITE/src/hpl_main.c" libhpl.a -Wl,--defsym=HPCC_Defaults=refuse_input \
    -l:libopenblas.so.0 -lm -s -o "$PROGRAMS/mitpack-hpl"
