import os
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from ..case import Array, forward
from ..trial import Trial
from ..workloads import LEARNING_RATE
from . import Job, chunks


def prepare(trial: Trial) -> Job:
    w = trial.case.workload
    if trial.variant == "fused-loop":  # XLA emits the whole scan as one kernel
        os.environ["XLA_FLAGS"] = (
            "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=1000000000"
        )
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    activation = getattr(jax.nn, w.activation)
    dtype = jnp.dtype(w.weights)
    layers = jax.tree.map(lambda values: jnp.asarray(values, dtype), trial.case.layers())
    x, y = jnp.asarray(trial.case.inputs(), dtype), jnp.asarray(trial.case.targets())
    network = partial(forward, w, activation)
    call = jax.jit(network)

    def outputs(rows: Array) -> Array:
        return np.asarray(call(layers, jnp.asarray(rows, dtype)))

    if not w.trains:
        pieces = chunks(x, trial.variant)
        return Job(lambda: [call(layers, piece).block_until_ready() for piece in pieces], outputs)

    optimizer = optax.adam(LEARNING_RATE)
    moments = jax.jit(optimizer.init)(layers)
    in_full_batches = w.rows - w.rows % w.batch

    def loss(parameters: Any, inputs: Any, targets: Any) -> Any:
        predicted = network(parameters, inputs)
        if w.loss == "mse":
            return jnp.mean((predicted - targets) ** 2)
        return optax.softmax_cross_entropy(predicted, jax.nn.one_hot(targets, w.dims[-1])).mean()

    def scan_epoch(state: Any, order: Any, inputs: Any, targets: Any) -> Any:
        def step(before: Any, rows: Any) -> tuple[Any, None]:
            gradient = jax.grad(loss)(before[0], inputs[rows], targets[rows])
            updates, new_moments = optimizer.update(gradient, before[1])
            return (optax.apply_updates(before[0], updates), new_moments), None

        state, _ = jax.lax.scan(step, state, order[:in_full_batches].reshape(-1, w.batch))
        return step(state, order[in_full_batches:])[0] if in_full_batches < w.rows else state

    compiled = jax.jit(scan_epoch, donate_argnums=0)
    rng = np.random.default_rng(0)  # faster than jax.random.permutation, which sorts

    def epoch() -> None:
        nonlocal layers, moments
        order = rng.permutation(w.rows).astype(np.int32)
        layers, moments = compiled((layers, moments), order, x, y)
        layers[0][0].block_until_ready()

    return Job(epoch, outputs)
