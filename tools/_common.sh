# Sourced by the launch scripts.
set -euo pipefail
TOOLS=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)

# The interpreter: $PYTHON, else the active one if it has MMAction2, else the checkout's .venv.
if [[ -z ${PYTHON:-} ]]; then
    PYTHON=python
    has_mmaction='import importlib.util as u; raise SystemExit(not u.find_spec("mmaction"))'
    if [[ -x $TOOLS/../.venv/bin/python ]] && ! python -c "$has_mmaction" 2>/dev/null; then
        PYTHON=$TOOLS/../.venv/bin/python
    fi
fi

usage() {
    echo "usage: $0 $1" >&2
    exit 2
}

# launch PROCESSES SCRIPT ARGUMENT...
launch() {
    [[ $1 =~ ^[1-9][0-9]*$ ]] || { echo "error: '$1' is not a number of processes" >&2; exit 2; }
    local meeting=() # on one machine the system picks a free port
    if [[ ${NNODES:-1} != 1 || -n ${PORT:-} ]]; then
        meeting=(--nnodes="${NNODES:-1}" --node-rank="${NODE_RANK:-0}"
            --master-addr="${MASTER_ADDR:-127.0.0.1}" --master-port="${PORT:-29500}")
    fi
    exec "$PYTHON" -m mmaff_ext.cli.torchrun --nproc-per-node="$1" ${meeting[@]+"${meeting[@]}"} \
        -- "$TOOLS/$2" --launcher pytorch "${@:3}"
}
