"""One rank of PyTorch's DistributedDataParallel. It prints what driver.cpp does, but for the last
column. Arguments: FOLDER BATCH RANK VARIANT."""

import os
import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import distributed, nn

from ..speed.case import Case
from ..speed.trial import CORES
from ..speed.workloads import BY_NAME, LEARNING_RATE

RANKS, EPOCHS = 2, 4


def main() -> None:
    folder, batch, rank, variant = Path(sys.argv[1]), *map(int, sys.argv[2:4]), sys.argv[4]
    case = Case(replace(BY_NAME["T3"], batch=batch), folder)
    if "pinned" in variant:
        os.sched_setaffinity(0, [CORES[rank]])
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(rank)
    distributed.init_process_group("gloo", f"file://{folder}/store", world_size=RANKS, rank=rank)

    modules: list[nn.Module] = []
    for weights, bias in case.layers():
        linear = nn.Linear(*weights.shape)
        linear.load_state_dict({"weight": torch.tensor(weights.T), "bias": torch.tensor(bias)})
        modules += [linear, nn.ReLU(inplace=True)]
    network: Any = nn.Sequential(*modules[:-1])
    if "compiled" in variant:
        network = torch.compile(network, dynamic=False)
    model = nn.parallel.DistributedDataParallel(
        network, gradient_as_bucket_view=True, static_graph=True
    )
    optimizer = torch.optim.Adam(model.parameters(), lr=LEARNING_RATE, fused=True)
    x = torch.from_numpy(case.inputs()).chunk(RANKS)[rank]
    y = torch.from_numpy(case.targets()).long().chunk(RANKS)[rank]

    for _ in range(EPOCHS):
        start, losses = time.perf_counter(), []
        for rows in torch.randperm(len(x)).split(batch // RANKS):
            optimizer.zero_grad()
            outputs = model(x.index_select(0, rows))
            loss = nn.functional.cross_entropy(outputs, y.index_select(0, rows))
            loss.backward()
            optimizer.step()
            losses.append(loss.detach())
        if rank == 0:
            print(time.perf_counter() - start, float(torch.stack(losses).mean()))
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()
