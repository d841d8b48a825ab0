#!/bin/bash
# One fit, spread over the whole allocation. Further options go to `hpcblr fit`.
#   sbatch slurm/fit.sbatch JOB.toml RESULT.h5
# Ranks beyond sampler.particles (64 by default) have nothing to do.
#SBATCH --job-name=hpcblr-fit
#SBATCH --time=04:00:00
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=16
#SBATCH --signal=USR1@120
#SBATCH --open-mode=append
#SBATCH --requeue

# Load your modules and activate your environment here, or before you submit.
# Open MPI, Intel MPI and Cray need more than --mpi=pmi2 below: `hpcblr doctor` says what.
srun --mpi=pmi2 --kill-on-bad-exit \
    hpcblr fit --strict "${1:?name a job file}" -o "${2:?name a result file}" "${@:3}"
status=$?

# 75: stopped with the work saved. Above 128: killed, so the last checkpoints stand.
# A fit that runs out of memory gives 1, and is not requeued: it would only run out again.
if (( status == 75 || status > 128 )) && (( ${SLURM_RESTART_COUNT:-0} < 10 )); then
    scontrol requeue "$SLURM_JOB_ID"
fi
exit $status
