#!/bin/bash
# Installs ACTS and Pythia from their makers' wheels, less what the jobs never open.
set -euo pipefail
# shellcheck source=image/steps.sh
source "$SOURCE/image/steps.sh"

# Neither has a Linux wheel for another architecture.
[ "$(uname -m)" = x86_64 ] || exit 0

install_wheels
cd "$SHARE/python"
# The Arrow plugin, and the libraries that only it loads.
find acts \( -iname '*arrow*' -o -name '*.pyi' \) -delete
rm pyacts.libs/lib{absl_,brotli,re2,snappy,thrift,utf8proc}*
# Pythia's manuals, and every parton distribution but the default tune's.
rm -r share/Pythia8/{htmldoc,pdfdoc}
find share/Pythia8/pdfdata -type f -not -name NNPDF23_lo_as_0130_qed_0000.dat -delete
# Its wheel names the licence and has no copy of it.
cp /usr/share/common-licenses/GPL-2 share/Pythia8/COPYING
python3 -m compileall -q --invalidation-mode unchecked-hash acts
