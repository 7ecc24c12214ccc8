#!/bin/bash
# Builds the calorimeter against conda-forge's Geant4, and keeps only the libraries and data that FTFP_BERT opens.
set -euo pipefail
# shellcheck source=image/steps.sh
source "$SOURCE/image/steps.sh"

fetch_conda
# shellcheck disable=SC2016 # $ORIGIN is for the loader.
g++ "${STRICT_C[@]}" -std=c++17 -O2 -pthread -isystem conda/include/Geant4 -isystem conda/include "$SUITE"/src/*.cc \
    -Lconda/lib -Wl,-rpath-link,conda/lib -Wl,-rpath,'$ORIGIN/../lib' -s -o conda/bin/mitpack-calorimeter \
    -lG4{physicslists,run,event,tracking,processes_{core,hadronic},track,particles,geometry,materials,global} -lCLHEP

mapfile -t data < <(cd conda && printf '%s\n' share/Geant4/data/{ENSDFSTATE*,PARTICLEXS*,PhotonEvaporation*} \
    share/Geant4/data/EMLOW*/{README,brem_SB,epics2017})
take_from_conda bin/mitpack-calorimeter "${data[@]}"
ln -sf "$SHARE/bin/mitpack-calorimeter" "$PROGRAMS"
