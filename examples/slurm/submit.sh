#!/usr/bin/env bash
# Submits a campaign as a job array, and a job that merges its shards into OUT.
# LOCKSTEP names the program. Give your site's settings as SBATCH_PARTITION, SBATCH_TIMELIMIT and
# so on, or in the two .sbatch files.
set -euo pipefail

if (($# < 2)) || [[ ! $2 =~ ^[1-9][0-9]*$ ]]; then
  echo "usage: $0 OUT SHARDS [FUZZ FLAGS]" >&2
  exit 2
fi
here=$(dirname "${BASH_SOURCE[0]}")
lockstep=$(realpath --canonicalize-existing "${LOCKSTEP:-$here/../../build/bin/lockstep}")
out=$1 shards=$2
mkdir -p "$out"
logs=${out//%/%%} # Slurm expands % in the name of a log.

array=$(sbatch --parsable --array="0-$((shards - 1))" --output="$logs/shard-%a.log" \
  "$here/shard.sbatch" "$lockstep" "$out" "$shards" "${@:3}")
array=${array%;*} # The cluster's name may follow.
echo "Shards: job $array"

# After any ending, so that the merge can name a shard that failed.
merge=$(sbatch --parsable --dependency="afterany:$array" --output="$logs/merge.log" \
  "$here/merge.sbatch" "$lockstep" "$out" "$shards")
echo "Merge: job ${merge%;*}"
