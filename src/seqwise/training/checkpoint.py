"""The two files that sit beside the output while a run is unfinished."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from seqwise.data.text import Source
from seqwise.errors import InputError
from seqwise.runtime.bundle import Bundle
from seqwise.runtime.files import check_output, remove_partials

_LEARNER, _RUN = "learner/", "run"


class Checkpoint:
    """`best_path` is a usable model. `path` is that model again with the run's state, so one write commits both."""

    def __init__(self, output: Path) -> None:
        self.output = output
        self.path = output.with_name(f"{output.name}.checkpoint")
        self.best_path = output.with_name(f"{output.name.removesuffix('.seqwise')}.best-so-far.seqwise")

    def check(self, inputs: Iterable[Source]) -> None:
        own = {self.path.resolve(), self.best_path.resolve()}
        if clash := next((source for source in inputs if Path(source).resolve() in own), None):
            raise InputError(f"{clash}: this run would overwrite it, then remove it. Use --resume, or rename the file.")
        check_output(self.path)
        check_output(self.best_path)

    def save(self, best: Bundle, run: dict[str, Any], learner: dict[str, np.ndarray]) -> None:
        best.save(self.best_path)
        weights = best.weights | {_LEARNER + name: array for name, array in learner.items()}
        dataclasses.replace(best, weights=weights, history=best.history | {_RUN: run}).save(self.path)

    def load(self) -> tuple[Bundle, dict[str, Any], dict[str, np.ndarray]]:
        if not self.path.exists():
            raise InputError(f"{self.path}: there is no checkpoint to resume. Leave out --resume to start afresh.")
        best = Bundle.load(self.path)
        if _RUN not in best.history:
            raise InputError(f"{self.path}: this is a model, not a checkpoint. Start from it with --from.")
        names = [name for name in best.weights if name.startswith(_LEARNER)]
        return best, best.history.pop(_RUN), {name.removeprefix(_LEARNER): best.weights.pop(name) for name in names}

    def remove(self) -> None:
        for path in (self.path, self.best_path):
            path.unlink(missing_ok=True)
        for path in (self.path, self.best_path, self.output):
            remove_partials(path)
