#!/usr/bin/env bash
# Train under Slurm in GPUS processes, GPUS_PER_NODE on each node. GRES=none trains on CPUs.
source "$(dirname "$0")/_common.sh"
(($# >= 3)) || usage 'PARTITION JOB_NAME CONFIG [train.py options]'
GPUS=${GPUS:-2}
GPUS_PER_NODE=${GPUS_PER_NODE:-$((GPUS < 8 ? GPUS : 8))}
# Each task finds the port from the numbers of its job and step, so jobs on one node differ.
with_port='MASTER_PORT=${PORT:-$((12000 + (SLURM_JOB_ID + 997 * SLURM_STEP_ID) % 20000))} exec "$@"'
# SRUN_ARGS is a list of words, so it is not quoted.
exec srun --partition="$1" --job-name="$2" --kill-on-bad-exit=1 \
    --ntasks="$GPUS" --ntasks-per-node="$GPUS_PER_NODE" --cpus-per-task="${CPUS_PER_TASK:-5}" \
    --gres="${GRES:-gpu:$GPUS_PER_NODE}" ${SRUN_ARGS:-} \
    bash -c "$with_port" task "$PYTHON" -u "$TOOLS/train.py" "$3" --launcher slurm "${@:4}"
