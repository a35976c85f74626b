#!/usr/bin/env bash
# Runs one command of Residuum as a Slurm job, and requeues it until it is done:
#
#     sbatch [OPTION...] job.sbatch COMMAND [ARGUMENT...]
#
# In a job array, an argument `%a` or `%a/N` gets the task's index for `%a`. RESIDUUM names the
# program, if it is not on the path.
#
#SBATCH --job-name=residuum
#SBATCH --nodes=1
#SBATCH --ntasks=1
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=USR1@120
set -euo pipefail

cores=${SLURM_CPUS_PER_TASK:-$SLURM_CPUS_ON_NODE}
arguments=()
names_device=false names_threads=false
for argument in "$@"; do
    case $argument in
    %a | %a/*) argument=${SLURM_ARRAY_TASK_ID:?is set only in a job array}${argument#%a} ;;
    --device | --device=*) names_device=true ;;
    --threads | --threads=*) names_threads=true ;;
    esac
    arguments+=("$argument")
done

# Slurm hides the other cards from a job that was granted some. It need not hide any from a job
# that was granted none, nor bind a job to its cores.
if [[ -n ${SLURM_JOB_GPUS:-} ]]; then device=all; else device=cpu; fi
$names_device || arguments+=(--device "$device")
$names_threads || arguments+=(--threads "$cores")

# The signal before the time limit goes to the program, and not to this shell. Cancelling the job
# ends this shell as well, so that job saves but is not requeued.
status=0
srun --cpus-per-task="$cores" "${RESIDUUM:-residuum}" "${arguments[@]}" || status=$?
if ((status == 75)); then
    echo "stopped and saved with status 75; requeueing" >&2
    scontrol requeue "${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}"
fi
exit "$status"
