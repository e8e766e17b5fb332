"""The one training loop: schedule, checkpoints, resuming."""

import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np

from lungscreen.errors import InputError
from lungscreen.training.optimizers import KernelMuon
from lungscreen.training.run import TrainingRun

Minibatch = tuple[np.ndarray, np.ndarray]
CHECKPOINT_EVERY = 500
FINE_TUNING_RATE = 0.2


def fastest_precision() -> str:
    """bfloat16 where the processor has instructions for it; elsewhere it is emulated, and slow."""
    if keras.backend.backend() == "tensorflow":
        import tensorflow as tf

        if gpus := tf.config.list_physical_devices("GPU"):
            capability = tf.config.experimental.get_device_details(gpus[0]).get("compute_capability", (0, 0))
            return "mixed_bfloat16" if capability >= (8, 0) else "float32"
    cpu = Path("/proc/cpuinfo")
    return "mixed_bfloat16" if cpu.exists() and "avx512_bf16" in cpu.read_text() else "float32"


def warm_hold_decay(progress: float) -> float:
    return min(progress / 0.02 + 0.01, 1.0, (1 - progress) / 0.6 + 0.005)


def cyclic(progress: float, cycles: int) -> float:
    """Triangles that end at a tenth of their peak (Smith, 2017)."""
    return 0.1 + 0.9 * (1 - abs(2 * math.modf(progress * cycles)[0] - 1))


def as_network(model: keras.Model) -> Callable[[np.ndarray], np.ndarray]:
    """A model in training, called as a served one is."""
    return lambda batch: keras.ops.convert_to_numpy(model(batch.astype(np.float32)))


def fit(
    run: TrainingRun,
    name: str,
    build: Callable[[], keras.Model],
    loss: Callable[[Any, Any], Any],
    next_batch: Callable[[np.random.Generator], Minibatch],
    steps: int,
    learning_rate: float = 3e-3,
    optimizer: Callable[[], keras.Optimizer] = lambda: KernelMuon(weight_decay=0.05, global_clipnorm=5.0),
    schedule: Callable[[float], float] = warm_hold_decay,
    after_step: Callable[[keras.Model, int, int], None] = lambda model, step, steps: None,
    precision: str | None = None,
) -> keras.Model:
    """Train, or go on from the checkpoint in the job's work folder. Returns the network in float32."""
    steps = run.steps or steps
    learning_rate *= FINE_TUNING_RATE if run.start_from else 1
    keras.utils.set_random_seed(sum(name.encode()))
    keras.mixed_precision.set_global_policy(precision or fastest_precision())
    model = build()
    keras.mixed_precision.set_global_policy("float32")
    if run.start_from:
        try:
            if run.start_from.suffix == ".npz":
                model.set_weights(list(np.load(run.start_from).values()))
            else:
                model.load_weights(run.start_from)
        except (OSError, ValueError) as error:
            raise InputError(f"{run.start_from} does not hold weights of this {name}") from error
    model.compile(optimizer(), loss, jit_compile=keras.backend.backend() == "jax")
    model.optimizer.build(model.trainable_variables)
    run.work.mkdir(parents=True, exist_ok=True)
    checkpoint = run.checkpoint(name, steps)
    if checkpoint.exists():
        model.load_weights(checkpoint)

    first = int(model.optimizer.iterations.numpy())
    if first:
        run.log(f"{name}: going on from step {first} in {checkpoint}")
    rng = np.random.default_rng([*name.encode(), first])
    losses = []
    started = time.monotonic()
    for step in range(first + 1, steps + 1):
        model.optimizer.learning_rate = learning_rate * schedule((step - 1) / steps)
        losses.append(float(model.train_on_batch(*next_batch(rng))))
        model.reset_metrics()
        after_step(model, step, steps)
        if step % CHECKPOINT_EVERY == 0 or step == steps:
            partial = checkpoint.with_name(f"partial-{checkpoint.name}")
            model.save_weights(partial)
            partial.replace(checkpoint)
            run.log(f"{name}: step {step} of {steps}, loss {np.mean(losses):.4f}, {time.monotonic() - started:.0f} s")
            losses = []

    trained = build()
    trained.set_weights(model.get_weights())
    return trained
