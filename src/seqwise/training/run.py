"""One training run, from checking the output path to the finished model."""

import gc
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

from seqwise.core.bundle import Bundle
from seqwise.core.clock import Clock
from seqwise.core.model import Model
from seqwise.core.settings import Settings
from seqwise.core.threads import blas_threads
from seqwise.core.torchrun import rank
from seqwise.data.examples import Example
from seqwise.errors import InputError, TrainingError
from seqwise.flags import for_caller
from seqwise.io.sources import Data, as_list, is_path
from seqwise.io.text import Source
from seqwise.training.checkpoint import Checkpoint
from seqwise.training.loop import Loop, Progress

_NEVER = 1 << 30  # as a threshold of the garbage collector

_threads_started_in: set[int] = set()  # the ids of processes; a forked child inherits its parent's


def train_model(
    model_class: type[Model[Any]],
    data: Data,
    dev: Data | None,
    from_model: Source | None,
    output: Source | None,
    progress: Callable[[Progress], Any] | None,
    clock: Clock,
    settings: Settings,
) -> Model[Any]:
    """Train a model. The arguments are those of its class's `train`."""
    _check_not_forked()
    data = as_list(data)
    dev = None if dev is None else as_list(dev)
    if not model_class.takes_examples and any(isinstance(item, Example) for item in chain(data, dev or ())):
        raise InputError(
            f"Only a Classifier learns from `Example`s. For what to give, see help({model_class.__name__})."
        )
    checkpoint = None
    if output is not None:
        inputs: list[Any] = [*data, *(dev or ()), *settings.paths()]
        model_class.check_destination(output, filter(is_path, inputs), force=settings.force)
        checkpoint = Checkpoint(Path(output))
        checkpoint.check(filter(is_path, [*inputs, from_model]), force=settings.force)
    if settings.resume:
        if checkpoint is None:
            raise InputError("To resume, give the `output` path of the interrupted run.")
        interrupted = checkpoint.load()[0]
        interrupted.check_task(model_class.task, checkpoint.path)
        settings = settings.resuming(interrupted.settings)
    parent = None
    if from_model is not None:
        parent = model_class.load(from_model).bundle.with_voice_from(from_model)
        settings = settings.continuing(parent).remembering(parent.settings)

    def save(finished: Bundle, path: Path) -> None:
        model_class(finished).save(path, force=settings.force)

    # NumPy's own threads would spin on the cores that the kernels need.
    with blas_threads(1), _interruption_for_caller(), ExitStack() as stack:
        if checkpoint and rank() == 0:
            stack.enter_context(checkpoint.claimed())
        with _without_full_collections():
            trainer = stack.enter_context(model_class._trainer(data, dev, settings, parent, clock))
        if "torch" in sys.modules and settings.threads != 1:
            _threads_started_in.add(os.getpid())
        loop = Loop(trainer, settings, checkpoint, clock)
        bundle = loop.train(progress or (lambda _: None), save)
    return model_class(bundle, settings.threads)


def _check_not_forked() -> None:
    """Refuse to train where OpenMP would wait for ever, for threads that only the parent process has."""
    if _threads_started_in - {os.getpid()}:
        raise TrainingError(
            "This process was forked from one that has trained, so it cannot train. "
            'Start it with multiprocessing.get_context("spawn"), or with joblib.'
        )


def _after_fork() -> None:
    """Make PyTorch drop its parent's thread pool, or the child would crash on exit as it joins those threads."""
    if _threads_started_in:
        sys.modules["torch"].set_num_threads(1)


if hasattr(os, "register_at_fork"):  # Windows has no fork.
    os.register_at_fork(after_in_child=_after_fork)


@contextmanager
def _interruption_for_caller() -> Iterator[None]:
    """Name the keyword or the flag that resumes, in the message that the loop gives to a Ctrl-C."""
    try:
        yield
    except KeyboardInterrupt as interrupt:
        if interrupt.args:
            interrupt.args = (for_caller(str(interrupt)),)
        raise


@contextmanager
def _without_full_collections() -> Iterator[None]:
    """Put off full collections. Reading data makes millions of lasting objects, and searching them doubles its time."""
    thresholds = gc.get_threshold()
    gc.set_threshold(*thresholds[:2], _NEVER)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
