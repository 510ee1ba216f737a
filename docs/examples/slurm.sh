#!/bin/bash
# A Slurm job. Not run: adapt the sizes to your cluster. It expects discotune on PATH, and a home
# folder that all nodes share, with a token from `ray get-auth-token --generate`.
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=4
#SBATCH --gpus-per-node=1
#SBATCH --time=12:00:00
set -euo pipefail

head=$(hostname)
sizes=(--num-cpus "$SLURM_CPUS_PER_TASK" --num-gpus 1 --disable-usage-stats)

ray start --head --port 6379 "${sizes[@]}"
others=$((SLURM_JOB_NUM_NODES - 1))
if ((others)); then
    srun --nodes="$others" --ntasks="$others" --exclude="$head" \
        ray start --address "$head:6379" "${sizes[@]}" --block &
fi

# Nodes that join later are picked up as they come.
discotune run study.yaml --out runs/study --address "$head:6379" --gpus-per-trial 0.25
