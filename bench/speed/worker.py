"""Times one Python library. It imports once, then forks for each trial that it is sent, because
thread pools and XLA's flags are fixed on first use."""

import importlib
import os
import pickle
import re
import sys
import time
import traceback
import warnings
from pathlib import Path

import numpy as np

from .peers import Job
from .trial import CORES, Timing, Trial

SAMPLE_SECONDS = 0.01


def measure(job: Job, trial: Trial) -> Timing:
    """Follows the same rules as `Sampler` in native/harness.hpp."""

    def sample(runs: int) -> float:
        start = time.perf_counter()
        for _ in range(runs):
            job.run()
        return (time.perf_counter() - start) / runs

    w = trial.case.workload
    warm_up = [sample(1) for _ in range(w.checked_epochs // job.repeats if w.trains else 3)]
    outputs = job.outputs(trial.case.inputs(w.checked_rows))
    outputs.astype(np.float32).tofile(trial.case.outputs_path)

    runs = max(1, round(SAMPLE_SECONDS / min(warm_up)))
    samples = warm_up[1:] if runs == 1 else []
    start = time.perf_counter()
    while True:
        elapsed = time.perf_counter() - start
        long_enough = sum(samples) * runs > trial.seconds / 10
        if long_enough and min(samples) / job.repeats > trial.hopeless:
            break
        if len(samples) >= 3 and elapsed > trial.seconds:
            break
        samples.append(sample(runs))
    peak = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    repeats = len(samples) * runs * job.repeats
    return Timing([seconds / job.repeats for seconds in samples], repeats, int(peak) * 1024)


def main() -> None:
    replies = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)  # what a library prints must not mix with the replies
    warnings.simplefilter("ignore")
    peer = importlib.import_module(f"{__package__}.peers.{sys.argv[1]}")
    while True:
        try:
            trial = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        if os.fork() == 0:
            try:
                warnings.simplefilter("ignore")
                os.sched_setaffinity(0, CORES[-trial.threads :])  # XLA sizes its pool from this
                pickle.dump(measure(peer.prepare(trial), trial), replies)
                os._exit(0)
            except Exception:
                traceback.print_exc()
            finally:
                os._exit(1)
        if os.wait()[1] != 0:
            sys.exit(1)


if __name__ == "__main__":
    main()
