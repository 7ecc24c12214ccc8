#!/bin/bash
# Usage: apptainer-flags.sh IMAGE  Prints the fewest flags with which `apptainer run` works for this user here.
# A root that lacks a capability needs --no-privs, and a user who may not open /dev/fuse needs --unsquash.
set -euo pipefail

for flags in "" --no-privs --unsquash "--no-privs --unsquash"; do
    # shellcheck disable=SC2086 # The flags are separate words.
    if complaint=$(apptainer exec $flags "$1" true 2>&1); then
        echo "$flags"
        exit
    fi
done
printf 'Apptainer cannot run %s here, with any of the usual flags:\n%s\n' "$1" "$complaint" >&2
exit 2
