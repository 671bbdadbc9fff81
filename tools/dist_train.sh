#!/usr/bin/env bash
# Train in several processes. NNODES, NODE_RANK, MASTER_ADDR and PORT span machines.
source "$(dirname "$0")/_common.sh"
(($# >= 2)) || usage 'CONFIG PROCESSES [train.py options]'
launch "$2" train.py "$1" "${@:3}"
