#!/bin/bash
# A campaign as one job over several nodes. Further options go to `hpcblr batch`.
#   sbatch slurm/campaign.sbatch CAMPAIGN.toml DIR
#SBATCH --job-name=hpcblr-campaign
#SBATCH --time=04:00:00
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=16
#SBATCH --signal=USR1@120
#SBATCH --open-mode=append
#SBATCH --requeue

# Load your modules and activate your environment here, or before you submit.
# For Open MPI, change pmi2 to pmix below. `hpcblr doctor` says which you need.
# Rank 0 hands out the tasks and sleeps, so there is one rank more than cores.
ranks=$((SLURM_NTASKS + 1))
unset SLURM_NTASKS_PER_NODE
srun --mpi=pmi2 --ntasks="$ranks" --overcommit --distribution=block \
    --cpu-bind=none --kill-on-bad-exit \
    hpcblr batch "${1:?name a campaign file}" -o "${2:?name a folder}" --strict "${@:3}"
status=$?

# 75: stopped with the work saved. Above 128: killed, so the last checkpoints stand.
if (( status == 75 || status > 128 )) && (( ${SLURM_RESTART_COUNT:-0} < 10 )); then
    scontrol requeue "$SLURM_JOB_ID"
fi
exit $status
