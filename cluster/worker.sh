#!/usr/bin/env bash
# Usage: worker.sh HEAD [OPTION...]
# Lends this machine to the cluster whose head is at HEAD, until Ctrl-C or SIGTERM. The options are `xmsearch node`'s.
set -euo pipefail
head=${1:?give the IP address or name of the head}
: "${RAY_AUTH_TOKEN_PATH:?set it to a copy of the token file on the head}"

exec xmsearch node --address "$head:6379" --wait 120 "${@:2}"
