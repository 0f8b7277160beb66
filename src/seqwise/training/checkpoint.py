"""The files that sit beside the output while a run is unfinished."""

import contextlib
import dataclasses
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from seqwise.core.bundle import Bundle, voice_path
from seqwise.core.outputs import check_output
from seqwise.errors import InputError
from seqwise.io.files import remove_partials
from seqwise.io.text import Source

# Keys in a checkpoint file.
_TRAINER = "learner/"
_VOICE = "voice/"
_RUN = "run"


class Checkpoint:
    """`best_path` is a usable model. `path` is that model again with the run's state, so one write commits both."""

    def __init__(self, output: Path) -> None:
        self.output = output
        self.path = output.with_name(f"{output.name}.checkpoint")
        self.best_path = output.with_name(f"{output.name.removesuffix('.seqwise')}.best-so-far.seqwise")

    def check(self, inputs: Iterable[Source], force: bool) -> None:
        """Refuse a run whose checkpoint would replace one of its inputs, or a file that is not a model."""
        own = {self.path.resolve(), self.best_path.resolve()}
        for source in inputs:
            if Path(source).resolve() in own:
                raise InputError(
                    f"{source}: this run would overwrite it, then remove it. Use --resume, or rename the file."
                )
        check_output(self.path, force=force, is_model=True)
        check_output(self.best_path, force=force, is_model=True)

    @contextlib.contextmanager
    def claimed(self) -> Iterator[None]:
        """Keep other runs off these files. The lock ends with the process, however that ends."""
        import portalocker

        lock = portalocker.TemporaryFileLock(str(self.best_path.with_suffix(".lock")), timeout=0)
        with contextlib.ExitStack() as stack:
            try:
                stack.enter_context(lock)
            except portalocker.AlreadyLocked:
                raise InputError(
                    f"{self.output}: another run is training a model of this name. Wait for it, or change -o."
                ) from None
            except portalocker.LockException:  # Some network file systems have no locks.
                pass
            yield

    def save(self, best: Bundle, run: dict[str, Any], trainer: dict[str, np.ndarray]) -> None:
        best.save(self.best_path)
        weights = best.weights | {_TRAINER + name: array for name, array in trainer.items()}
        weights |= {_VOICE + name: array for name, array in best.voice.items()}
        dataclasses.replace(best, weights=weights, voice={}, history=best.history | {_RUN: run}).save(self.path)

    def load(self) -> tuple[Bundle, dict[str, Any], dict[str, np.ndarray]]:
        """Return the best model, the run's counters and the trainer's state."""
        if not self.path.exists():
            raise InputError(f"{self.path}: there is no checkpoint to resume. Leave out --resume to start afresh.")
        best = Bundle.load(self.path)
        if _RUN not in best.history:
            raise InputError(f"{self.path}: this is a model, not a checkpoint. Start from it with --from.")
        best.voice |= _pop_prefixed(best.weights, _VOICE)
        return best, best.history.pop(_RUN), _pop_prefixed(best.weights, _TRAINER)

    def remove(self) -> None:
        for path in (self.path, self.best_path, voice_path(self.best_path)):
            path.unlink(missing_ok=True)
        for path in (self.path, self.best_path, self.output):
            remove_partials(path)


def _pop_prefixed(arrays: dict[str, np.ndarray], prefix: str) -> dict[str, np.ndarray]:
    names = [name for name in arrays if name.startswith(prefix)]
    return {name.removeprefix(prefix): arrays.pop(name) for name in names}
