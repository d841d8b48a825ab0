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
# Open MPI, Intel MPI and Cray need more than --mpi=pmi2 below: `hpcblr doctor` says what.
# Some releases of SLURM 23.02 do not set SLURM_NTASKS.
cores=${SLURM_NTASKS:-$((SLURM_JOB_NUM_NODES * SLURM_NTASKS_PER_NODE))}
# Rank 0 hands out the tasks and sleeps, so there is one rank more than cores.
ranks=$((cores + 1))
unset SLURM_NTASKS_PER_NODE
srun --mpi=pmi2 --ntasks="$ranks" --overcommit --distribution=block \
    --cpu-bind=none --kill-on-bad-exit \
    hpcblr batch "${1:?name a campaign file}" -o "${2:?name a folder}" --strict "${@:3}"
status=$?

# 75: stopped with the work saved. Above 128: killed, so the last checkpoints stand.
# 0 and 2: finished, or refused. Otherwise ask the campaign: once any process has run out of
# memory, srun exits with 1 whatever else happens.
if (( status == 75 || status > 128 )) || { (( status != 0 && status != 2 )) &&
    hpcblr status "$2" --unfinished; }
then
    (( ${SLURM_RESTART_COUNT:-0} < 10 )) && scontrol requeue "$SLURM_JOB_ID"
fi
exit $status
