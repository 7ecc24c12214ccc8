#!/bin/bash
# Fetches the source that the suite builds: the Debian Almquist shell, as its authors released it.
set -euo pipefail
# shellcheck source=image/steps.sh
source "$SOURCE/image/steps.sh"

fetch_source dash 0.5.12 6a474ac46e8b0b32916c4c60df694c82058d3297d8b385b74508030ca4a8f28a
install -D -m 644 dash_0.5.12.orig.tar.gz "$SHARE/dash.tar.gz"
