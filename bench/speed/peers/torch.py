from typing import Any

import numpy as np
import torch
import torch._dynamo  # the optimisers load this on first use; here, all trials share the cost
from torch import nn

from ..case import Array
from ..trial import Trial
from ..workloads import LEARNING_RATE
from . import Job, chunks


class Gated(nn.Module):
    def __init__(self, gate: nn.Module, up: nn.Module) -> None:
        super().__init__()
        self.gate, self.up = gate, up

    def forward(self, x: Any) -> Any:
        return self.gate(x).mul_(self.up(x))


def prepare(trial: Trial) -> Job:
    w = trial.case.workload
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    torch.set_num_threads(trial.threads)
    torch.set_grad_enabled(w.trains)
    activation = {"relu": nn.ReLU(inplace=True), "tanh": nn.Tanh(), "gelu": nn.GELU("tanh")}
    modules: list[nn.Module] = []
    for weights, bias in trial.case.layers():
        linear = nn.Linear(weights.shape[0], weights.shape[1], device="meta")
        linear.weight = nn.Parameter(torch.from_numpy(weights).T.contiguous())
        linear.bias = nn.Parameter(torch.from_numpy(bias))
        modules += [linear, activation[w.activation]]
    if w.gated:
        modules[:4] = [Gated(nn.Sequential(*modules[:2]), modules[2])]
    dtype = torch.bfloat16 if w.weights == "bfloat16" else torch.float32
    model: Any = nn.Sequential(*modules[:-1]).to(dtype)
    if w.weights == "int8":
        model = torch.ao.quantization.quantize_dynamic(model, inplace=True)
    x = torch.from_numpy(trial.case.inputs()).to(dtype)

    def outputs(rows: Array) -> Array:
        return np.asarray(model(torch.from_numpy(rows).to(dtype)).detach().float())

    if not w.trains:
        pieces = chunks(x, trial.variant)
        model.eval()
        if trial.variant == "compiled":
            model = torch.compile(model, dynamic=False, options={"freezing": True})
        return Job(lambda: [model(piece) for piece in pieces], outputs)

    y = torch.from_numpy(trial.case.targets())
    y = y if w.loss == "mse" else y.long()
    criterion = nn.functional.mse_loss if w.loss == "mse" else nn.functional.cross_entropy
    optimizer = torch.optim.Adam(model.parameters(), lr=LEARNING_RATE, fused=True)

    def eager_loss(inputs: Any, targets: Any) -> Any:
        return criterion(model(inputs), targets)

    compiles = trial.variant == "compiled"
    full_batch_loss = torch.compile(eager_loss, dynamic=False) if compiles else eager_loss

    def epoch() -> None:
        for rows in torch.randperm(w.rows).split(w.batch):
            optimizer.zero_grad()
            loss = full_batch_loss if len(rows) == w.batch else eager_loss
            loss(x.index_select(0, rows), y.index_select(0, rows)).backward()
            optimizer.step()

    return Job(epoch, outputs)
