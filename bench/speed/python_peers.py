"""Which configurations each Python library has, and the process that runs them."""

import pickle
import subprocess
import sys
from dataclasses import dataclass
from functools import cached_property

from .peers import CHUNK_ROWS
from .trial import Timing, Trial, environment, thread_counts
from .workloads import Weights, Workload


@dataclass
class PythonPeer:
    name: str
    training: tuple[str, ...]
    inference: tuple[str, ...]
    weights: tuple[Weights, ...] = ("float32",)
    has_gelu: bool = True

    def configurations(self, workload: Workload) -> list[tuple[str, int]]:
        if workload.weights not in self.weights or (
            workload.activation == "gelu" and not self.has_gelu
        ):
            return []
        return [
            (variant, threads)
            for variant in (self.training if workload.trains else self.inference)
            if variant != "chunked" or workload.rows > CHUNK_ROWS
            if variant != "compiled" or workload.weights != "int8"
            if variant != "fused-loop" or workload.flops / workload.steps < 2e7  # for small steps
            for threads in thread_counts()
        ]

    def run(self, trial: Trial) -> Timing:
        assert self._worker.stdin and self._worker.stdout
        pickle.dump(trial, self._worker.stdin)
        self._worker.stdin.flush()
        try:
            timing: Timing = pickle.load(self._worker.stdout)
        except EOFError:
            sys.exit(f"{self.name} failed on {trial.case.workload.name}; its error is above.")
        return timing

    @cached_property
    def _worker(self) -> subprocess.Popen[bytes]:
        """Ends by itself when our end of the pipe closes."""
        command = [sys.executable, "-m", f"{__package__}.worker", self.name]
        pipe = subprocess.PIPE
        return subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment())


ONNX_RUNTIME = PythonPeer("onnxruntime", (), ("chunked", "default"), ("float32", "int8"))
JAX = PythonPeer("jax", ("scan", "fused-loop"), ("chunked", "jit"), ("float32", "bfloat16"))
TORCH = PythonPeer(
    "torch",
    ("eager", "compiled"),
    ("chunked", "eager", "compiled"),
    ("float32", "bfloat16", "int8"),
)
SKLEARN = PythonPeer("sklearn", ("default",), ("chunked", "default"), has_gelu=False)
