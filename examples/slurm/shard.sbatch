#!/usr/bin/env bash
# One shard of a campaign; submit.sh starts it. Preempted, or warned of its time limit, it saves
# its report, returns to the queue, and later goes on where it stopped.
#SBATCH --job-name=lockstep
#SBATCH --cpus-per-task=1
#SBATCH --mem-per-cpu=5G
#SBATCH --time=4:00:00
#SBATCH --requeue
#SBATCH --signal=B:USR1@120
#SBATCH --open-mode=append
set -uo pipefail

lockstep=$1 out=$2 shards=$3 shard=$SLURM_ARRAY_TASK_ID

"$lockstep" fuzz --resume --shard "$shard/$shards" --jobs "$SLURM_CPUS_PER_TASK" \
  --out "$out/shard-$shard" "${@:4}" &
campaign=$!

# Requeueing sends SIGTERM to the campaign, and this script must outlive it.
trap 'scontrol requeue "${SLURM_ARRAY_JOB_ID}_$shard"' USR1
trap : TERM
while kill -0 "$campaign" 2>/dev/null; do wait "$campaign"; done # A signal cuts a wait short.
wait "$campaign"
status=$?

# Status 1 means findings, which are for the merge to report. Status 3 means that the shard did not
# finish. If it is being requeued, Slurm ignores the status; otherwise this task must fail.
exit $((status == 1 ? 0 : status))
