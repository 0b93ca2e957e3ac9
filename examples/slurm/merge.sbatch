#!/usr/bin/env bash
# Joins the shards; submit.sh starts it. This job fails if the campaign found something new, or if
# a shard is missing or unfinished.
#SBATCH --job-name=lockstep-merge
#SBATCH --mem=2G
#SBATCH --time=10:00
set -euo pipefail

lockstep=$1 out=$2 shards=$3

folders=()
for ((shard = 0; shard < shards; ++shard)); do folders+=("$out/shard-$shard"); done
exec "$lockstep" merge "${folders[@]}" --out "$out"
