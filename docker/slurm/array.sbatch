#!/usr/bin/env bash
# One run for each task of an array. A task that is pre-empted, requeued or out of time goes on from its checkpoint.
#
#   sbatch --array=1-5 array.sbatch train OUT JOB...      task N trains seed N into OUT/seed-N
#   sbatch --array=1-N array.sbatch sweep OUT FILE.yaml   task N trains the sweep's Nth job
#
#SBATCH --job-name=fastrl
#SBATCH --cpus-per-task=2
#SBATCH --mem=4G
#SBATCH --time=4:00:00
#SBATCH --requeue
#SBATCH --signal=B:USR1@120
#SBATCH --open-mode=append
set -euo pipefail

if (($# < 3)) || [[ ! $1 =~ ^(train|sweep)$ || ! ${SLURM_ARRAY_TASK_ID:-} ]]; then
    echo "usage: sbatch --array=1-N array.sbatch train OUT JOB... | sweep OUT FILE.yaml" >&2
    exit 2
fi
task=$SLURM_ARRAY_TASK_ID

if [[ $1 == train ]]; then
    fastrl-client train "${@:3}" --seed "$task" --out "$2/seed-$task" &
else
    fastrl-client sweep "${@:3}" --only "$task" --out "$2" &
fi
client=$!

# At a pre-emption Slurm signals the client too, and this script has only to outlast the checkpoint.
# The warning of the time limit comes to the script alone.
trap : TERM
out_of_time=false
trap 'out_of_time=true; kill -TERM "$client" || true; echo "the time limit is near; pausing"' USR1

# A signal cuts `wait` short.
while [[ $(jobs -pr) ]]; do wait "$client" || true; done
status=0
wait "$client" || status=$?

if $out_of_time && ((status != 0)); then
    scontrol requeue "${SLURM_ARRAY_JOB_ID}_$task"
fi
exit "$status"
