"""Runs a language model with moonlet's feed-forward blocks in place of its own.

It shows the generated text with each type of weights. Given a text file, it also measures the
blocks' error and the model's perplexity on it. It needs `pip install transformers torch`.
"""

import argparse
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import torch
from huggingface_hub import snapshot_download
from transformers import AutoModelForCausalLM, AutoTokenizer

import moonlet

WeightType = Literal["float32", "bfloat16", "int8"]
TYPES: tuple[WeightType, ...] = ("float32", "bfloat16", "int8")
WINDOW = 512


class Block(torch.nn.Module):
    """Stands in for one of the model's MLPs, and can compare itself with it."""

    def __init__(self, ours: moonlet.FeedForward, theirs: Any) -> None:
        super().__init__()
        self.ours, self.theirs = ours, theirs
        self.errors: list[float] | None = None

    def forward(self, x: Any) -> Any:
        y = torch.from_numpy(self.ours(x.numpy()))
        if self.errors is not None:
            expected = self.theirs(x)
            self.errors += ((y - expected).norm(dim=-1) / expected.norm(dim=-1)).flatten().tolist()
        return y


@contextmanager
def our_blocks(model: Any, folder: str, weights: WeightType) -> Iterator[list[Block]]:
    blocks = {
        name: Block(moonlet.FeedForward.from_safetensors(folder, name, weights=weights), module)
        for name, module in model.named_modules()
        if name.endswith(".mlp")
    }
    for name, block in blocks.items():
        model.set_submodule(name, block)
    try:
        yield list(blocks.values())
    finally:
        for name, block in blocks.items():
            model.set_submodule(name, block.theirs)


def generate(model: Any, tokenizer: Any, prompt: str, tokens: int) -> str:
    output = model.generate(
        **tokenizer(prompt, return_tensors="pt"),
        max_new_tokens=tokens,
        do_sample=False,
        no_repeat_ngram_size=2,
        pad_token_id=tokenizer.eos_token_id,
    )
    return str(tokenizer.decode(output[0]))


def perplexity(model: Any, windows: Any) -> float:
    losses = [model(window[None], labels=window[None]).loss.item() for window in windows]
    return math.exp(sum(losses) / len(losses))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", nargs="?", type=Path, help="for the error and the perplexity")
    parser.add_argument("--model", default="distilbert/distilgpt2", help="a name or a folder")
    parser.add_argument("--prompt", default="The moon is small, but")
    parser.add_argument("--tokens", type=int, default=24, help="to generate")
    parser.add_argument("--windows", type=int, default=8, help=f"of {WINDOW} tokens, to score")
    arguments = parser.parse_args()

    folder = arguments.model
    if not Path(folder).is_dir():
        folder = snapshot_download(folder, allow_patterns=["*.json", "*.txt", "model*.safetensors"])
    tokenizer = AutoTokenizer.from_pretrained(folder)
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    torch.set_grad_enabled(False)
    torch.set_num_threads(1)  # Two pools of threads would take turns to spin on the same cores.

    windows = []
    if arguments.text:
        words = " ".join(arguments.text.read_text(encoding="utf-8").split())
        ids = tokenizer(words, return_tensors="pt", verbose=False).input_ids[0]
        windows = [w for w in ids.split(WINDOW)[: arguments.windows] if len(w) == WINDOW]
        if not windows:
            parser.error(f"{arguments.text} has fewer than {WINDOW} tokens")

    original = generate(model, tokenizer, arguments.prompt, arguments.tokens)
    print(f"transformers: {original!r}")
    if windows:
        print(f"  perplexity {perplexity(model, windows):.3f}")
    for weights in TYPES:
        with our_blocks(model, folder, weights) as blocks:
            text = generate(model, tokenizer, arguments.prompt, arguments.tokens)
            megabytes = sum(block.ours.nbytes for block in blocks) / 1e6
            outcome = "the same text" if text == original else repr(text)
            print(f"{weights}, {megabytes:.1f} MB: {outcome}")
            if windows:
                errors: list[float] = []
                for block in blocks:
                    block.errors = errors
                score = perplexity(model, windows)
                print(f"  perplexity {score:.3f}, error {sum(errors) / len(errors):.1e}")


if __name__ == "__main__":
    main()
