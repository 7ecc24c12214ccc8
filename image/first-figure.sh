#!/bin/bash
# Usage: first-figure.sh IMAGE  What `make run` does with the image: every suite once, then `live`, then the report.
set -euo pipefail

image=$1
found=$("$(dirname "$0")/apptainer-flags.sh" "$image")
read -ra flags <<<"$found"
output=results/first-$(date +%Y%m%d-%H%M%S)
export MITPACK_COMMAND="apptainer run ${found:+$found }$image"

mitpack() {
    apptainer --silent run "${flags[@]}" --bind "$PWD" "$image" "$@"
}

printf '\n== Every suite, once\n'
failed=0
mitpack all --profile smoke --output "$output/smoke" || failed=$?
[ "$failed" -le 1 ] || exit "$failed"

# `live` refuses with status 2, and says why, where the host can't switch.
for toggle in ssbd indirect-branch none; do
    printf '\n== live --toggle %s\n' "$toggle"
    status=0
    mitpack live --toggle "$toggle" --output "$output/live" || status=$?
    [ "$status" = 2 ] || break
done
[ "$status" -le 1 ] || exit "$status"

if [ "$toggle" = none ]; then
    printf '\nNothing can be switched live here, so the table above is the noise floor, not a cost.'
fi
cat <<TEXT

For the cost of all mitigations, compare two boots:
  export PATH="\$PWD/.tools/run/bin:\$PATH"     # unless Apptainer is installed
  $MITPACK_COMMAND all --label protected
  (take the node out of service, and reboot it with mitigations=off; the run prints how)
  $MITPACK_COMMAND all --label unprotected
  $MITPACK_COMMAND compare results

TEXT
mitpack report "$output/live" --output "$output/report"
exit $((failed || status))
