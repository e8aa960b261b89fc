#!/usr/bin/env bash
#SBATCH --job-name=shortlist-collect
#SBATCH --requeue
#
# Runs one part of a sweep in each task of a Slurm job array. The arguments are those of
# `shortlist collect`:
#
#   export SHORTLIST_STORE=postgresql://db.example.org/shortlist
#   sbatch --array=0-15 --gpus=1 collect.sbatch gemm --samples 2000 --problem m=1024,n=1024,k=1024
#
# Submit it again to finish what is left. To run only some tasks again, set SHORTLIST_SHARDS to the
# size of the whole array.
set -euo pipefail
: "${SHORTLIST_STORE:?set it to the URL of the database, with any password in ~/.pgpass}"
: "${SLURM_ARRAY_TASK_ID:?submit this with --array=0-LAST}"

# A daemon of the task's own sees just the GPU that Slurm gave the task. Its home outlasts it, since
# that is where trials wait while the database is away.
unset SHORTLIST_SERVER
export SHORTLIST_HOME=${SHORTLIST_TASK_HOMES:-$SLURM_SUBMIT_DIR/shortlist-tasks}/$SLURM_ARRAY_TASK_ID
mkdir -p "$SHORTLIST_HOME"
printf "format = 1\nstore = '''%s'''\n" "$SHORTLIST_STORE" |
  install -m 600 /dev/stdin "$SHORTLIST_HOME/shortlistd.toml"
exec shortlist collect "$@" --shard "$SLURM_ARRAY_TASK_ID/${SHORTLIST_SHARDS:-$SLURM_ARRAY_TASK_COUNT}"
