#!/bin/bash
#SBATCH --job-name=count
#SBATCH --time=5
#SBATCH --cpus-per-task=2
#SBATCH --gres=gpu:1
#SBATCH --output=logs/%x-%j.out
set -euo pipefail

cd "$SLURM_SUBMIT_DIR"
echo "CPUs: $SLURM_CPUS_PER_TASK, GPUs: $SLURM_GPUS_ON_NODE"
srun wc -w "$1" >words.txt
