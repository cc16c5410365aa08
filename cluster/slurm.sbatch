#!/usr/bin/env bash
# Usage: sbatch [--nodes N ...] slurm.sbatch STUDY [OPTION...]
# Makes a cluster of the allocation and runs one study on it. The options are `xmsearch run`'s.
# For GPUs, add --gpus-per-node N. The same command resumes a study that ran out of time.
# Submit from a shell in which `xmsearch` is on the PATH.
#SBATCH --job-name=xmsearch
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --mem=16G
#SBATCH --time=04:00:00
#SBATCH --signal=B:TERM@60
set -euo pipefail
: "${1:?give a study}"

# A token and ports for this job alone. srun hands the environment to the other nodes.
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN
port=$((20000 + SLURM_JOB_ID % 5000 * 2))
address=${HEAD_IP:-$SLURMD_NODENAME}:$port
size=(--cpus "$SLURM_CPUS_PER_TASK" --gpus "${SLURM_GPUS_ON_NODE:-0}" --memory-gb $((SLURM_MEM_PER_NODE / 1024)))

out=xmsearch-runs previous=
for word; do
  if [[ $previous == --out ]]; then out=$word; elif [[ $word == --out=* ]]; then out=${word#*=}; fi
  previous=$word
done
name=$(python -c 'import sys; from xmsearch.study.file import read_study; print(read_study(sys.argv[1]).spec.name)' "$1")
kept=$out/$name claim=$out/.$name.job
if [[ -s $claim && $(<"$claim") != "$SLURM_JOB_ID" && -n $(squeue --noheader --job "$(<"$claim")" 2>/dev/null) ]]; then
  echo "error: $name is already running as job $(<"$claim")" >&2 && exit 1
fi
mkdir -p "$out" && echo "$SLURM_JOB_ID" >"$claim"

# SQLite is not safe on a network disk, so the study runs on this node's own, and is copied back as it goes.
scratch=$(mktemp -d "${SLURM_TMPDIR:-/tmp}/xmsearch.XXXXXX")
working=$scratch/runs/$name
mkdir "$scratch/runs"
if [[ -e $kept ]]; then cp -a "$kept/." "$working"; fi

save() {
  [[ -f $working/ledger.db ]] || return 0
  local copy=$scratch/ledger.$BASHPID.db
  rm -f "$copy"
  python -c 'import sqlite3, sys; sqlite3.connect(sys.argv[1], timeout=60).execute("VACUUM INTO ?", sys.argv[2:])' \
    "$working/ledger.db" "$copy"
  mkdir -p "$kept"
  cp "$copy" "$out/.$name.ledger.$BASHPID"
  find "$working" -mindepth 1 -maxdepth 1 ! -name 'ledger.db*' -exec cp -au -t "$kept" {} + || true
  rm -f "$kept"/ledger.db-{wal,shm}
  mv "$out/.$name.ledger.$BASHPID" "$kept/ledger.db"
}

stop() {  # the study first, while its nodes are still there
  for process in ${study:-} ${saver:-}; do kill "$process" 2>/dev/null && wait "$process" || true; done
  save
  for process in ${workers:-} ${head:-}; do kill "$process" 2>/dev/null && wait "$process" || true; done
  rm -rf "$scratch" "$claim"
  printf 'The study is in %s. To see it in MLflow: xmsearch sync %q\n' "$kept" "$kept"
}
trap stop EXIT
trap 'exit 143' TERM

exec {output}< <(exec xmsearch node --head --address "$address" --jobs "127.0.0.1:$((port + 1))" "${size[@]}")
head=$!
read -r -u "$output" ready  # its first line says that it is up
echo "$ready"
cat <&"$output" &

if ((SLURM_JOB_NUM_NODES > 1)); then
  others=$((SLURM_JOB_NUM_NODES - 1))
  srun --nodes "$others" --ntasks "$others" --cpus-per-task "$SLURM_CPUS_PER_TASK" --exclude "$SLURMD_NODENAME" \
    xmsearch node --address "$address" "${size[@]}" &
  workers=$!
fi

xmsearch run "$@" --out "$scratch/runs" --address "$address" &
study=$!
(while read -r -t 300 <> <(:) || true; do save; done) &  # every five minutes, with no `sleep` to outlive the job
saver=$!
wait "$study"
