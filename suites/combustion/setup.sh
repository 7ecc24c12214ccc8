#!/bin/bash
# Usage: setup.sh SHARE RANKS CELLS STEPS. Turns the counter-flow flame example into a meshed and decomposed case, here.
set -euo pipefail
share=$1 ranks=$2 cells=$3 steps=$4
cp -r --no-preserve=mode "$share/example/." .

# The mesh is one layer of the example's plane deep for each rank, between two mirrors. So each rank has the same work,
# and the flame is the same at any rank count.
sed -i -E "s/\(100 40 1\)/($cells $((cells * 2 / 5)) $ranks)/; s/ 0\.01\)/ $((2 * ranks - 1))e-2)/" system/blockMeshDict
sed -i -E 's/(type +)empty;/\1symmetry;/' system/blockMeshDict 0/*

# The example starts from hot nitrogen, and takes hundreds of steps to ignite. In hot air the fuel burns as it enters.
sed -i -E 's/^internalField .*/internalField uniform 0.23;/' 0/O2
sed -i -E 's/^internalField .*/internalField uniform 0.77;/' 0/N2

# The last entry of a name counts. Steps are fixed and nothing is written, so that all trials can share this folder.
cat >>system/controlDict <<END
deltaT 1e-4;
endTime ${steps}e-4;
adjustTimeStep no;
writeControl timeStep;
writeInterval $((steps + 1));
writeFormat binary;
runTimeModifiable false;
END

cat >system/decomposeParDict <<END
FoamFile { version 2.0; format ascii; class dictionary; object decomposeParDict; }
numberOfSubdomains $ranks;
method simple;
coeffs { n (1 1 $ranks); delta 1e-9; }
END

"$share/bin/blockMesh" -case /proc/self/cwd
[ "$ranks" = 1 ] || "$share/bin/decomposePar" -case /proc/self/cwd
