#!/bin/bash
# Usage: check-hdf5.sh H5DUMP RANKS DATASETS MIB
# Reads the file back through HDF5. In each dataset, each rank in turn has MIB MiB of bytes that hold its number + 1.
set -euo pipefail
h5dump=$1 ranks=$2 datasets=$3 mib=$4

expected=$(for rank in $(seq "$ranks"); do
    head --bytes="${mib}M" /dev/zero | tr '\0' "$(printf '\\%03o' $((rank % 256)))"
done | cksum)

for dataset in $(seq "$datasets"); do
    found=$("$h5dump" --dataset="Dataset_$dataset" --binary=NATIVE --output=/dev/fd/3 \
        '#pio_tmp_1.h5' 3>&1 >/dev/null | cksum)
    if [ "$found" != "$expected" ]; then
        echo "dataset $dataset has the checksum and size $found, not $expected" >&2
        exit 1
    fi
done
