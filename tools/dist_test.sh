#!/usr/bin/env bash
# Test in several processes. NNODES, NODE_RANK, MASTER_ADDR and PORT span machines.
source "$(dirname "$0")/_common.sh"
(($# >= 3)) || usage 'CONFIG CHECKPOINT PROCESSES [test.py options]'
launch "$3" test.py "$1" "$2" "${@:4}"
