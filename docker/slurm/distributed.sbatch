#!/usr/bin/env bash
# One learner on the first node, and an actor for each task on the others, over TLS.
# A job that is pre-empted, requeued or out of time goes on from its checkpoint.
#
#   sbatch --nodes=3 distributed.sbatch OUT JOB...        OUT is the run directory
#
#SBATCH --job-name=fastrl
#SBATCH --nodes=3
#SBATCH --ntasks-per-node=4
#SBATCH --mem=8G
#SBATCH --time=4:00:00
#SBATCH --requeue
#SBATCH --signal=B:USR1@120
#SBATCH --open-mode=append
set -euo pipefail

if (($# < 2 || ${SLURM_JOB_NUM_NODES:-0} < 2)); then
    echo "usage: sbatch --nodes=N distributed.sbatch OUT JOB..., with N at least 2" >&2
    exit 2
fi
out=$1
actor_nodes=$((SLURM_JOB_NUM_NODES - 1))
actors=$((actor_nodes * SLURM_NTASKS_PER_NODE))
host=$(scontrol show node "$SLURMD_NODENAME" | sed -n 's/.*NodeAddr=\([^ ]*\).*/\1/p')

# The daemon's own files and the credentials stay on this node's disk, and last for this attempt only.
data=$(mktemp -d)
# shellcheck disable=SC2317
finish() {
    local running
    mapfile -t running < <(jobs -pr)
    ((${#running[@]} == 0)) || kill -TERM "${running[@]}" || true
    wait
    rm -rf "$data"
}
trap finish EXIT
trap : TERM # Slurm signals the daemon too, and this script has only to outlast the checkpoint
out_of_time=false
trap 'out_of_time=true' USR1

fastrl-client credentials --out "$data/credentials" --host "$host" >/dev/null
fastrld --data-dir "$data" --listen 0.0.0.0:0 &
daemon=$!
until [[ -s $data/addresses ]]; do
    kill -0 "$daemon"
    sleep 0.1
done
port=$(sed -n '1s/.*://p' "$data/addresses")

export FASTRL_ADDRESS=unix:$data/fastrld.sock
job=$(fastrl-client submit "${@:2}" --set actors=0 --set remote_actors="$actors" --out "$out")

# The certificate is no secret, and only its owner can read a process's environment.
cp "$data/credentials/tls.crt" "$out/tls.crt"
FASTRL_TOKEN=$(<"$data/credentials/actor.token") \
    srun --nodes="$actor_nodes" --ntasks="$actors" --exclude="$SLURMD_NODENAME" --kill-on-bad-exit=0 --wait=0 \
    fastrl-actor --connect "$host:$port" --tls-ca "$out/tls.crt" --job "$job" &
step=$!

fastrl-client watch "$job" &
watcher=$!

is_running() { jobs -pr | grep -qx "$1"; }
while is_running "$watcher" && is_running "$step" && ! $out_of_time; do
    sleep 0.5 || true
done

# With no actors left, or no time, the job can only be paused. One that has ended stays as it is.
fastrl-client pause "$job" >/dev/null || true
while is_running "$watcher"; do wait "$watcher" || true; done
status=0
wait "$watcher" || status=$?

if $out_of_time && ((status != 0)); then
    scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
