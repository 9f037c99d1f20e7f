"""Layers and losses through the C++ library, beside JAX with each epoch compiled as one program.

JAX is the fastest Python peer in bench/speed at these sizes. Its time leaves out compiling, while
ours is of a whole process, which also reads the rows.
"""

import os
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from .data import numbers, targets
from .race import Race, as_low, case, run, scratch

# As in driver.cpp.
COLUMNS, HIDDEN, BATCH, EPOCHS = 21, 150, 160, 4
CATEGORIES, EMBEDDED = 500, 6
ROWS = 100 * BATCH

jax.config.update("jax_cpu_enable_async_dispatch", False)

LOSSES: dict[str, tuple[str, Any]] = {
    "cross_entropy": ("classes", optax.softmax_cross_entropy_with_integer_labels),
    "binary_ce": ("labels", optax.sigmoid_binary_cross_entropy),
    "mae": ("values", lambda out, y: jnp.abs(out - y)),
    "huber": ("values", optax.huber_loss),
    "quantile": ("values", lambda out, y: jnp.maximum(0.5 * (y - out), -0.5 * (y - out))),
}


def first_weights(feature: str, outputs: int) -> dict[str, Any]:
    normal = np.random.default_rng(0).standard_normal
    embeds = feature in ("categories", "numbers")
    sizes = [COLUMNS * (EMBEDDED if embeds else 1), HIDDEN, HIDDEN, outputs]
    weights: dict[str, Any] = {}
    for i in range(3):
        weights[f"matrix{i}"] = normal(sizes[i : i + 2]) * np.sqrt(2 / sizes[i])
        weights[f"bias{i}"] = np.zeros(sizes[i + 1])
        if feature.endswith("norm") and i < 2:
            weights |= {f"scale{i}": np.ones(HIDDEN), f"shift{i}": np.zeros(HIDDEN)}
    if feature == "categories":
        weights["vectors"] = normal((COLUMNS * CATEGORIES, EMBEDDED))
    if feature == "numbers":
        weights |= {"frequencies": normal(sizes[0]), "phases": 2 * normal(sizes[0])}
    return {name: jnp.asarray(values, jnp.float32) for name, values in weights.items()}


def forward(feature: str, weights: dict[str, Any], x: Any, key: Any) -> Any:
    if feature == "categories":
        x = weights["vectors"][x.astype(int) + CATEGORIES * jnp.arange(COLUMNS)].reshape(BATCH, -1)
    if feature == "numbers":
        x = jnp.cos(jnp.tile(x, EMBEDDED) * weights["frequencies"] + weights["phases"])
    for i in range(2):
        x = x @ weights[f"matrix{i}"] + weights[f"bias{i}"]
        if feature.endswith("norm"):
            x = jax.nn.standardize(x, axis=1 if feature == "layer-norm" else 0)
            x = x * weights[f"scale{i}"] + weights[f"shift{i}"]
        x = jax.nn.relu(x)
        if feature == "dropout":
            x *= jax.random.bernoulli(jax.random.fold_in(key, i), 0.8, x.shape) / 0.8
    return x @ weights["matrix2"] + weights["bias2"]


@case("cpp-adam", "4 epochs of 16,000 rows, 21-150-150-7", "none")
@case("cpp-dropout", "With dropout", "dropout")
@case("cpp-layer-norm", "With layer norm", "layer-norm")
@case("cpp-batch-norm", "With batch norm", "batch-norm")
@case("cpp-categories", "With category embeddings", "categories")
@case("cpp-numbers", "With number embeddings", "numbers")
@case("cpp-clipping", "With clipped gradients", "clipping")
@case("cpp-loss-binary", "Binary cross-entropy", "none", "binary_ce")
@case("cpp-loss-mae", "Absolute error", "none", "mae")
@case("cpp-loss-huber", "Huber's loss", "none", "huber")
@case("cpp-loss-quantile", "The quantile loss", "none", "quantile")
def train(feature: str, loss: str = "cross_entropy", outputs: int = 7) -> Race:
    kind, formula = LOSSES[loss]
    X = numbers(ROWS, COLUMNS)
    y = targets(X, kind, outputs).astype(np.int32 if kind == "classes" else np.float32)
    if feature == "categories":
        X = np.clip((X + 3) / 6 * CATEGORIES, 0, CATEGORIES - 1).round()
    X.tofile(scratch("inputs"))
    y.tofile(scratch("targets"))

    optimizer = optax.adam(1e-3)
    if feature == "clipping":
        optimizer = optax.chain(optax.clip_by_global_norm(0.5), optimizer)

    def step(state: Any, batch: Any) -> tuple[Any, Any]:
        (weights, moments), (x, truth, key) = state, batch
        value, gradient = jax.value_and_grad(
            lambda w: formula(forward(feature, w, x, key), truth).mean()
        )(weights)
        updates, moments = optimizer.update(gradient, moments)
        return (optax.apply_updates(weights, updates), moments), value

    def epoch(state: Any, order: Any, key: Any, x: Any, truth: Any) -> Any:
        return jax.lax.scan(
            step, state, (x[order], truth[order], jax.random.split(key, len(order)))
        )

    weights, random = first_weights(feature, outputs), np.random.default_rng(0)
    start, rows = (weights, optimizer.init(weights)), (jnp.asarray(X), jnp.asarray(y))
    keys = list(jax.random.split(jax.random.key(0, impl="rbg"), EPOCHS))

    def order() -> Any:
        return random.permutation(ROWS).astype(np.int32).reshape(-1, BATCH)

    compiled = jax.jit(epoch).lower(start, order(), keys[0], *rows).compile()

    def peer(_: int) -> float:
        state = start
        for key in keys:
            state, losses = compiled(state, order(), key, *rows)
        return float(np.mean(np.asarray(losses)))

    driver = Path(os.environ["MOONLET_BUILD"], "bench/features_driver")
    return Race(
        lambda: float(run(driver, scratch(""), feature, loss, outputs)),
        {"JAX": peer},
        lambda ours, theirs: as_low("loss", ours, theirs),
    )
