#!/bin/bash
# Usage: check-pull-request.sh BASE  Checks the submissions that the clone's HEAD adds to the commit or branch BASE.
# Run it at the top of the clone, with mitpack and Hugo on PATH. It runs nothing from the clone.
set -euo pipefail
shopt -s lastpipe

base=${1:?Give the branch that the pull request goes to, such as origin/main.}
folder=site/submissions
summary=${GITHUB_STEP_SUMMARY:-/dev/stdout}
data=("$folder" ":!$folder/README.md")

changed() {
    git diff --no-renames --name-only "$base...HEAD" "$@"
}

changed -z -- "${data[@]}" | mapfile -d '' submitted
if [ ${#submitted[@]} = 0 ]; then
    echo "This pull request changes no submission."
    exit 0
fi
# git quotes any name that has a control character, so that none can begin a workflow command.
changed -- ":!$folder" | mapfile -t others
if [ ${#others[@]} -gt 0 ]; then
    printf '::error::A submission may change only %s. Move this to another pull request: %s\n' "$folder" "${others[0]//%/%25}"
    exit 1
fi
if [ -L "$folder" ]; then
    echo "::error::$folder is a symbolic link. Restore the folder."
    exit 1
fi

if ! mitpack validate "$folder" --format github; then
    mitpack validate "$folder" --format markdown >>"$summary"
    exit 1
fi
# All names are plain now, as they passed.
if [ -n "$(changed --diff-filter=a -- "${data[@]}")" ]; then
    echo "::warning::This changes or removes a study that is merged. Check that its own lab asks for that."
fi
printf '%s\n' "${submitted[@]}" | cut -d/ -f1-4 | sort -u | while read -r study; do
    [ ! -d "$study" ] || mitpack validate "$study" --format markdown
done >>"$summary"

site=$(mktemp -d)
trap 'rm -rf "$site"' EXIT
mitpack site --submissions "$folder" --output "$site"
