#!/usr/bin/env bash
# Usage: sbatch [--nodes N ...] slurm.sbatch STUDY [OPTION...]
# Makes a cluster of the allocation and runs one study on it. The options are `xmsearch run`'s.
# The same command resumes a study that ran out of time. Submit from a shell in which `xmsearch` is on the PATH.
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
size=(--cpus "$SLURM_CPUS_PER_TASK" --memory-gb $((SLURM_MEM_PER_NODE / 1024)))

stop() {  # the study first, while its nodes are still there
  for process in ${study:-} ${workers:-} ${head:-}; do kill "$process" 2>/dev/null && wait "$process" || true; done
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

xmsearch run "$@" --address "$address" &
study=$!
wait "$study"
