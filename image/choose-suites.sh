#!/bin/bash
# Usage: choose-suites.sh WORDS  Prints the suites that the words choose, in order. Words are separated by commas or
# spaces: a suite's name, "core" or "all" adds, and one with "-" before it takes away, as in "all,-geant4".
# On another CPU than x86-64, it leaves out the suites that exist only for that, and says so.
set -euo pipefail
cd "$(dirname "$0")/../suites"

every=(*/suite.toml)
every=("${every[@]%/*}")
declare -A chosen=()
IFS=', ' read -ra words <<<"${1,,}"
for word in "${words[@]}"; do
    case ${word#-} in
    '') continue ;;
    all) names=("${every[@]}") ;;
    core) names=(build fio hpc kernel python) ;;
    *) names=("${word#-}") ;;
    esac
    for name in "${names[@]}"; do
        if [[ $name == *[./]* || ! -f $name/suite.toml ]]; then
            echo "There is no suite '$name'. Choose from: all core ${every[*]}" >&2
            exit 2
        fi
        if [[ $word == -* ]]; then unset 'chosen[$name]'; else chosen[$name]=1; fi
    done
done
if [ "$(uname -m)" != x86_64 ]; then
    while read -r name; do
        [ -n "${chosen[$name]-}" ] || continue
        echo "The suite $name is left out, as its programs exist only for x86-64." >&2
        unset 'chosen[$name]'
    done <../image/x86-only-suites.txt
fi
if [ "${#chosen[@]}" = 0 ]; then
    echo "'$1' chooses no suite. To leave one out, write it as in all,-geant4" >&2
    exit 2
fi
printf '%s\n' "${!chosen[@]}" | LC_ALL=C sort | paste -s -d ' '
