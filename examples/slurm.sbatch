#!/bin/bash
# One training on eight GPUs in two machines, which must share the folder that --out names:
#
#     sbatch examples/slurm.sbatch train track --num-envs 1024 --out runs/track
#
# Two minutes before the time limit it saves and stops. Submit it again with --resume.
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=32
#SBATCH --time=01:00:00
#SBATCH --signal=INT@120
set -eu

# Torchrun would allow one thread, and the first process also renders and evaluates on the CPU.
export OMP_NUM_THREADS=8
LEADER=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)
export LEADER

srun --cpus-per-task "$SLURM_CPUS_PER_TASK" bash -c 'exec torchrun \
    --nnodes "$SLURM_JOB_NUM_NODES" --node-rank "$SLURM_NODEID" --nproc-per-node gpu \
    --master-addr "$LEADER" --master-port 29500 -m onlooker "$@"' torchrun "$@"
