"""Prints optimizer_reference.inc: PyTorch's weights after six steps of each optimiser.

python tests/train/optimizer_reference.py > tests/train/optimizer_reference.inc
"""

import torch
from torch.optim import SGD, Adam, AdamW

# Each key is the C++ that makes the same optimiser.
OPTIMIZERS = {
    "SGD(0.1f)": lambda p: SGD(p, 0.1),
    "SGD(0.1f, 0, 0.2f)": lambda p: SGD(p, 0.1, weight_decay=0.2),
    "SGD(0.1f, 0.9f, 0.2f)": lambda p: SGD(p, 0.1, 0.9, weight_decay=0.2),
    "SGD(0.1f, 0.9f, 0.2f, true)": lambda p: SGD(p, 0.1, 0.9, weight_decay=0.2, nesterov=True),
    "Adam()": Adam,
    "Adam(0.1f, 0.8f, 0.9f, 0.05f, 0.2f)": lambda p: Adam(p, 0.1, (0.8, 0.9), 0.05, 0.2),
    "AdamW(0.1f)": lambda p: AdamW(p, 0.1),
    "AdamW(0.1f, 0.8f, 0.9f, 0.05f, 0.2f)": lambda p: AdamW(p, 0.1, (0.8, 0.9), 0.05, 0.2),
}

torch.set_default_dtype(torch.float64)
inputs = torch.tensor([[1, 2], [-1, 0.5], [0.25, -2]])
labels = torch.tensor([0, 1, 1])

print(f"// Made by optimizer_reference.py with PyTorch {torch.__version__.split('+')[0]}.")
for name, make in OPTIMIZERS.items():
    values = (torch.arange(12) * 7 % 12 / 8 - 0.7).requires_grad_()
    optimizer = make([values])
    for _ in range(6):
        optimizer.zero_grad()
        w1, b1, w2, b2 = values.split([4, 2, 4, 2])
        logits = torch.tanh(inputs @ w1.view(2, 2) + b1) @ w2.view(2, 2) + b2
        torch.nn.functional.cross_entropy(logits, labels).backward()
        optimizer.step()
    numbers = [f"{value:.8f}f" for value in values.tolist()]
    print(f"EXPECT_TRUE(steps_to([] {{ return {name}; }},")
    print(f"    {{{', '.join(numbers[:6])},\n     {', '.join(numbers[6:])}}}));")
