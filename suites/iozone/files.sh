#!/bin/bash
# Usage: files.sh run|check WORKERS MIB RECORD_KIB DISKS
# Runs IOzone with one file for each worker, dealt out over the disks, or checks the files that it left.
set -euo pipefail
step=$1 workers=$2 mib=$3 record_kib=$4 disks=$5
files=()
for ((worker = 0; worker < workers; worker++)); do
    files+=("disks/$((worker % disks))/worker-$worker")
done

run() {
    local options=(
        -i 0 -i 1 -+n # Write once, then read once.
        -I            # Direct I/O: IOzone can't empty the page cache between the two.
        -e -c         # Time fsync and close too.
        -x -C         # Let every worker finish, not only the first, and say how much each one moved.
        -w            # Keep the files.
    )
    exec iozone "${options[@]}" -t "$workers" -s "${mib}m" -r "${record_kib}k" -F "${files[@]}"
}

# IOzone 3.507 begins every 4 KiB with eight spaces, and leaves the rest zero. As it reads it looks only at those eight
# bytes, and with -V, which looks at all, it declares its figures invalid.
check() {
    local file count
    { printf '%8s' '' && head -c 4088 /dev/zero; } >page
    for _ in {1..256}; do echo page; done | xargs cat >mebibyte
    for file in "${files[@]}"; do
        for ((count = 0; count < mib; count++)); do echo mebibyte; done | xargs cat | cmp - "$file"
    done
}

case $step in
run) run ;;
check) check ;;
*) echo "there is no step $step" >&2 && exit 2 ;;
esac
