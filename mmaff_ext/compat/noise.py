"""Libraries' warnings about things that a user has not done, and cannot change."""

import logging
import warnings

_WARNINGS = (
    # MMCV's lite build lacks an operator which nothing here uses.
    'Fail to import ``MultiScaleDeformableAttention',
    # MMEngine warns of, or is warned of, what it has chosen itself.
    'Setting (OMP|MKL)_NUM_THREADS',
    'Multi-processing start method',
    '`broadcast_buffers` is deprecated',
    '`torch.cuda.amp.GradScaler',
    # The configs have two workers, also on one core. No result depends on their number.
    'This DataLoader will create 2 worker processes',
    # MMEngine looks for a GPU as it is imported. Work that needs one reports these as errors.
    'CUDA initialization',
    "Can't initialize NVML",
)
#: MMEngine's checkpoint hook uses both.
_LOG_LINES = ('"FileClient" will be deprecated', '"HardDiskBackend" is the alias')


def silence_libraries() -> None:
    for message in _WARNINGS:
        warnings.filterwarnings('ignore', message)
    # MMAction2's metrics have invalid escapes, of which Python warns whenever it compiles them.
    warnings.filterwarnings('ignore', category=SyntaxWarning, module='.*multimodal_metric')


def is_worth_logging(record: logging.LogRecord) -> bool:
    return not str(record.msg).startswith(_LOG_LINES)
