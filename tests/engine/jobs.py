"""Real training processes that start quickly: they are forked from one that has the imports."""

import multiprocessing
import os
import resource
import signal
import time

import torch
from mmengine.hooks import Hook

from mmaff_ext.checkpoints import last_checkpoint, read_checkpoint
from mmaff_ext.cli.exits import clean_exit

from ..helpers import build_runner, free_port

CONTEXT = multiprocessing.get_context('forkserver')
CONTEXT.set_forkserver_preload(['mmaff_ext', 'torch._dynamo', 'torch.distributed.run'])


class Mishap(Hook):
    """At the start of ``step``, counted from 0, something happens to process 0."""

    def __init__(self, what, step):
        self.what, self.step = what, step

    def before_train_iter(self, runner, *args, **kwargs):
        if (runner.iter, runner.rank) != (self.step, 0):
            return
        if self.what == 'kill':
            os.kill(os.getpid(), signal.SIGKILL)
        if self.what == 'kill in write':  # by the system, when the file passes the limit
            signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (90_000, 90_000))


def in_job(log, env, function, *args):
    """What a command does around its work, with the output in the file ``log``."""
    os.setsid()
    os.environ.update(env)
    torch.set_num_threads(1)
    with open(log, 'a') as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    with clean_exit():
        function(*args)


def start(log, function, *args, **env):
    env = {'CUDA_VISIBLE_DEVICES': '', **env}
    process = CONTEXT.Process(target=in_job, args=(log, env, function, *args))
    process.start()
    return process


def _work(method, folder, options, mishap):
    runner = build_runner(folder, **options)
    if mishap:
        runner.register_hook(Mishap(*mishap))
    result = getattr(runner, method)()
    if method == 'test' and runner.rank == 0:
        print('metrics', result, flush=True)


def run_job(folder, options, processes=1, mishap=None, method='train'):
    """Train or test until all processes have ended; returns their exit codes and their output."""
    log = folder.with_name(f'{folder.name}-{time.time_ns()}.txt')
    options = {**options, 'launcher': 'pytorch' if processes > 1 else 'none'}
    env = dict(WORLD_SIZE=str(processes), MASTER_ADDR='127.0.0.1', MASTER_PORT=free_port())
    ranks = [
        start(log, _work, method, folder, options, mishap, RANK=rank, LOCAL_RANK=rank, **env)
        for rank in map(str, range(processes))
    ]
    for rank in ranks:
        rank.join()
    output = log.read_text()
    assert 'Traceback' not in output, output
    return [rank.exitcode for rank in ranks], output


def last_weights(folder):
    return read_checkpoint(last_checkpoint(folder)).weights


def wait_until(condition, tries=6000):
    for _ in range(tries):
        if found := condition():
            return found
        time.sleep(0.05)
    raise TimeoutError(condition)
