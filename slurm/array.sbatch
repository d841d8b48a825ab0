#!/bin/bash
# A campaign as an array, which needs no MPI. Further options go to `hpcblr batch`.
#   sbatch --array=0-99 slurm/array.sbatch CAMPAIGN.toml DIR
# Number the elements from 0. They share the tasks, and the last to end gathers them.
#SBATCH --job-name=hpcblr-array
#SBATCH --time=04:00:00
#SBATCH --array=0-9
#SBATCH --cpus-per-task=1
#SBATCH --signal=USR1@120
#SBATCH --open-mode=append
#SBATCH --requeue

# Load your modules and activate your environment here, or before you submit.
part=$SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_COUNT
srun --ntasks=1 --cpus-per-task="$SLURM_CPUS_PER_TASK" \
    hpcblr batch "${1:?name a campaign file}" -o "${2:?name a folder}" --strict "${@:3}" \
    --part "$part" --workers "$SLURM_CPUS_PER_TASK"
status=$?

# 75: stopped with the work saved. Above 128: killed, so the last checkpoints stand.
# 0 and 2: finished, or refused. Otherwise ask the campaign: once any process has run out of
# memory, srun exits with 1 whatever else happens.
if (( status == 75 || status > 128 )) || { (( status != 0 && status != 2 )) &&
    hpcblr status "$2" --unfinished --part "$part"; }
then
    (( ${SLURM_RESTART_COUNT:-0} < 10 )) && scontrol requeue "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID"
fi
exit $status
