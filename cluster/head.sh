#!/usr/bin/env bash
# Usage: head.sh IP [OPTION...]
# Runs a cluster's head on this machine's address IP until Ctrl-C or SIGTERM. The options are `xmsearch node`'s.
# If the token file does not exist, it is made; copy it to the workers and to whoever submits.
set -euo pipefail
ip=${1:?give the IP address by which the workers reach this machine}
token=${RAY_AUTH_TOKEN_PATH:?set it to the file for the token, such as ~/cluster.token}

[[ -e $token ]] || (umask 077 && python -c 'import secrets; print(secrets.token_hex(32))' >"$token")
exec xmsearch node --head --address "$ip:6379" "${@:2}"
