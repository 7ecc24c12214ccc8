#!/bin/sh
# Usage: dimer.sh BASIS TASKS   Writes dimer.nw, which finds the B3LYP energy of two water molecules TASKS times.
set -eu
{
    cat <<INPUT
start dimer
memory heap 50 mb stack 100 mb global 50 mb

geometry units angstrom noautoz
  symmetry c1
  O   0.00   0.00   0.00
  H   0.96   0.00   0.00
  H  -0.24   0.93   0.00
  O   2.91   0.00   0.00
  H   3.24  -0.48   0.76
  H   3.24  -0.48  -0.76
end

basis spherical
  * library $1
end

# Each task starts afresh, and computes its integrals instead of keeping them in as much memory or disk as it finds.
dft
  xc b3lyp
  vectors input atomic
  direct
end

INPUT
    # Unless it is made to forget, NWChem answers every task but the first from its database.
    for _ in $(seq "$2"); do
        printf 'unset dft:converged\ntask dft energy\n'
    done
} >dimer.nw
