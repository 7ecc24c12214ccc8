#!/bin/sh
# Usage: iron.sh input MESH   Writes elk.in, for MESH^3 k-points.
#        iron.sh check MESH   Compares the energy after each loop with iron.energies.
# Elk exits with 0 after an error, and after a wrong result.
set -eu
here=$(dirname "$0")

case $1 in
input)
    { cat "$here/iron.in" && printf '\nngridk\n  %s %s %s\n' "$2" "$2" "$2"; } >elk.in
    ;;
check)
    # Elk sums the density in single precision, so the order of the k-points shows at about 1e-6 hartree.
    awk -v mesh="$2" -v tolerance=2e-5 '
        function fail(why) { print why; failed = 1; exit 1 }
        NR == FNR { if ($1 == mesh) { loops = NF - 1; split($0, reference) } next }
        {
            expected = reference[++done + 1]
            if ($1 !~ /^-[0-9]+\.[0-9]+$/ || ($1 - expected)^2 > tolerance^2)
                fail("the energy after loop " done " is " $1 ", not " expected)
        }
        END { if (!failed && (!done || done != loops)) fail("Elk finished " done + 0 " of " loops + 0 " loops") }
    ' "$here/iron.energies" TOTENERGY.OUT
    ;;
*)
    echo "usage: iron.sh input|check MESH" >&2
    exit 2
    ;;
esac
