#!/usr/bin/env bash
# Usage: mlflow.sh FOLDER [HOST:PORT]
# Runs an MLflow server on PostgreSQL until Ctrl-C or SIGTERM. FOLDER holds the database and the artifacts, which
# clients send through the server. MLflow has no login, so it listens on 127.0.0.1:5000 unless told otherwise.
# With MLFLOW_BACKEND_STORE_URI set, that database is used, and none is started.
# MLFLOW_WORKERS is the number of server processes: by default half the cores, up to 8.
set -euo pipefail
umask 077
mkdir -p "${1:?give a folder for the database and the artifacts}"
cd "$1"
address=${2:-127.0.0.1:5000}

stop() {
  if [[ -n ${server:-} ]]; then kill "$server" 2>/dev/null && wait "$server" || true; fi
  if [[ -n ${started:-} ]]; then pg_ctl stop --silent -D postgres -m fast; fi
}
trap stop EXIT
trap 'exit 0' INT TERM

if [[ -z ${MLFLOW_BACKEND_STORE_URI:-} ]]; then
  PATH=$PATH:$(pg_config --bindir)
  if [[ ! -d postgres ]]; then
    python -c 'import secrets; print(secrets.token_hex(32))' >password
    initdb -D postgres -U mlflow -E UTF8 --auth scram-sha-256 --pwfile password >/dev/null
    echo "*:*:*:mlflow:$(<password)" >pgpass
    rm password
    # No network port: only a socket, in the private data folder.
    printf "listen_addresses = ''\nunix_socket_directories = '.'\n" >>postgres/postgresql.conf
  fi
  pg_ctl start --silent -D postgres -l postgres.log
  started=yes
  export PGHOST=$PWD/postgres PGPASSFILE=$PWD/pgpass MLFLOW_BACKEND_STORE_URI=postgresql+psycopg://mlflow@/postgres
fi

export MLFLOW_DISABLE_TELEMETRY=true DO_NOT_TRACK=true MLFLOW_MODEL_CATALOG_URI='' MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false
workers=${MLFLOW_WORKERS:-$(python -c 'from xmsearch.execution.machine import usable_cores; print(min(8, usable_cores() // 2 or 1))')}

# A browser's searches are refused unless the name by which it reached the server is allowed, as host and as origin.
host=${address%:*} port=${address##*:}
names=("$host")
if [[ $host == 0.0.0.0 ]]; then read -ra names <<<"$(hostname) $(hostname -I 2>/dev/null || true)"; fi
hosts='localhost:*,127.0.0.1:*' origins=''
for name in "${names[@]}"; do
  if [[ $port != 80 ]]; then name=$name:$port; fi
  hosts+=,$name origins+=${origins:+,}http://$name
done

mlflow server --host "$host" --port "$port" --workers "$workers" --artifacts-destination "$PWD/artifacts" \
  --allowed-hosts "$hosts" --cors-allowed-origins "$origins" --app-name xmsearch --uvicorn-opts=--no-access-log &
server=$!
wait "$server"
