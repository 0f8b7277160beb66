"""The training loop: budget, validation, best weights, checkpoints and interruption."""

import contextlib
import dataclasses
import logging
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from seqwise.core.bundle import Bundle
from seqwise.core.clock import Clock
from seqwise.core.settings import Settings
from seqwise.core.torchrun import rank
from seqwise.errors import InputError, TrainingError
from seqwise.training.budget import Budget
from seqwise.training.checkpoint import Checkpoint
from seqwise.training.interruption import deferred_signals
from seqwise.training.trainer import Loss, Trainer, diverged

VALIDATIONS = 10  # at most, evenly spaced
MOST_FAILED_STEPS = 20  # in a row

_VALIDATION_SHARE = 0.1  # Validating costs at most this share of the steps.

# A checkpoint is due at each milestone, and this often between them. It is skipped if it would cost more than a
# small share of the time since the last.
_CHECKPOINT_SECONDS = 30.0
_CHECKPOINT_SHARE = 0.03
_STATE_BYTES_PER_SECOND = 1.5e8  # A guess at that cost, until one has been timed.

_MOST_ANNOUNCED = 100  # epochs
_EXIT_SECONDS = 0.7  # Starting and ending the interpreter are on the user's clock too.
_PREPARATION_MARGIN = 1.1
_LEAST_TRAINING_SECONDS = 0.2

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Progress:
    """How a run stands after a step."""

    fraction: float
    step: int
    epoch: float
    loss: float  # per item, since the last point of the learning curve
    speed: float  # items a second
    unit: str
    seconds_left: float
    scores: dict[str, float]  # the latest dev scores
    is_milestone: bool  # a point was just added to the learning curve


@dataclass
class _Run:
    """What a checkpoint remembers besides the trainer's state."""

    fingerprint: str
    budget: Budget
    step: int = 0
    fraction: float = 0.0
    seconds: float = 0.0
    items: int = 0
    learned: bool = False
    recent_loss: float = 0.0
    recent_items: int = 0
    epoch_loss: float = 0.0
    epoch_items: int = 0
    validations: int = 0
    epoch_losses: list[float] = field(default_factory=list)
    curve: list[dict[str, Any]] = field(default_factory=list)


class Loop:
    """Steps a trainer until its budget is spent, and keeps the weights that score best on the dev split."""

    def __init__(self, trainer: Trainer, settings: Settings, checkpoint: Checkpoint | None, clock: Clock) -> None:
        self.trainer = trainer
        self.plan = trainer.plan
        self.clock = clock
        self.minutes = settings.minutes
        self.best: Bundle | None = None
        self.scores: dict[str, float] = {}
        if checkpoint and settings.resume:
            self.run = self._resume(checkpoint)
        else:
            self.run = _Run(self.plan.fingerprint, self._new_budget(settings))
            if checkpoint and checkpoint.path.exists():
                log.warning("Starting afresh. To go on from %s instead, stop and add --resume.", checkpoint.path)
        self.is_main_process = rank() == 0
        self.checkpoint = checkpoint if self.is_main_process else None
        size = sum(array.nbytes for array in trainer.state().values())
        self._saved_at = clock()
        self._saving_took = size / _STATE_BYTES_PER_SECOND

    def train(self, report: Callable[[Progress], None], save: Callable[[Bundle, Path], None] = Bundle.save) -> Bundle:
        run = self.run
        failures = 0
        with deferred_signals() as signals:
            while run.fraction < 1:
                result = self.trainer.step(run.step, run.fraction)
                before = run.fraction
                run.step += 1
                fraction = min(1.0, max(before, run.budget.progress(run.step, self.clock())))
                run.fraction, stops = self.trainer.agree(fraction, bool(signals))
                failures = 0 if math.isfinite(result.total) else failures + 1
                has_only_failed = run.fraction == 1 and failures == run.step
                if failures >= MOST_FAILED_STEPS or has_only_failed:
                    raise diverged(run.step)
                self._record_loss(result)
                is_milestone = self.is_main_process and int(run.fraction * VALIDATIONS) > int(before * VALIDATIONS)
                loss = run.recent_loss / max(run.recent_items, 1)
                if is_milestone:
                    self._add_curve_point(loss)
                if run.fraction < 1 and stops:
                    raise KeyboardInterrupt(self._stop())
                report(self._progress(loss, is_milestone))
                if run.fraction < 1 and self._is_checkpoint_due(is_milestone):
                    self._save_checkpoint()
            return self._finish(save)

    def _new_budget(self, settings: Settings) -> Budget:
        now = self.clock()
        if settings.minutes is None:
            epochs = settings.epochs or self.plan.default_epochs
            steps = settings.steps or epochs * self.plan.steps_per_epoch
            return Budget(steps, now)
        needed_seconds = _PREPARATION_MARGIN * now + _EXIT_SECONDS + _LEAST_TRAINING_SECONDS
        if needed_seconds > 60 * settings.minutes:
            advised_minutes = math.ceil(100 * 2 * needed_seconds / 60) / 100  # twice the least, rounded up
            raise InputError(
                f"Preparing took {now:.1f} s, which leaves nothing of --minutes {settings.minutes:g} for training. "
                f"Give at least --minutes {advised_minutes:g}."
            )
        most_steps = None
        if self.plan.most_epochs:
            most_steps = self.plan.most_epochs * self.plan.steps_per_epoch
        return Budget(None, now, 60 * settings.minutes - _EXIT_SECONDS, most_steps)

    def _resume(self, checkpoint: Checkpoint) -> _Run:
        best, saved, state = checkpoint.load()
        run = _Run(budget=Budget(**saved.pop("budget")), **saved)
        if run.fingerprint != self.plan.fingerprint:
            raise InputError(
                f"{checkpoint.path}: the data has changed since this checkpoint. Give the same files, --dev, "
                "--vectors, --pretrained, --encoder and --from as before, or leave out --resume to start afresh."
            )
        if run.validations and rank() == 0:
            self.best = best
        self.trainer.restore(state)
        self.clock.set(run.seconds)
        log.info("Resuming at step %d, %.0f%% of the way.", run.step, 100 * run.fraction)
        return run

    def _record_loss(self, result: Loss) -> None:
        run = self.run
        run.items += result.items if result.read is None else result.read
        if math.isfinite(result.total) and result.items:
            run.learned = True
            run.recent_loss += result.total
            run.recent_items += result.items
            run.epoch_loss += result.total
            run.epoch_items += result.items
        if run.step % self.plan.steps_per_epoch == 0 or run.fraction == 1:
            run.epoch_losses.append(run.epoch_loss / max(run.epoch_items, 1))
            run.epoch_loss = 0.0
            run.epoch_items = 0
            if self.plan.announces_epochs and len(run.epoch_losses) <= _MOST_ANNOUNCED:
                log.info("Epoch %d: loss %.5f", len(run.epoch_losses), run.epoch_losses[-1])

    def _add_curve_point(self, loss: float) -> None:
        run = self.run
        point = {"step": run.step, "epoch": self._epoch(), "seconds": round(self.clock(), 2), "loss": loss}
        # Counting in steps, not seconds, keeps an untimed run repeatable.
        validation_cost = (run.validations + 1) * self.plan.validation_steps
        if run.fraction == 1 or validation_cost <= _VALIDATION_SHARE * run.step:
            before = self.clock()
            model = self.trainer.snapshot()
            model.history["best_step"] = run.step
            if self.best is None or self.plan.is_no_worse(model.scores, self.best.scores):
                self.best = model
            self.scores = model.scores
            run.validations += 1
            point |= model.scores
            self._reserve(self.clock() - before)
        elif not run.validations:
            seconds_per_step = (self.clock() - run.budget.start) / run.step
            self._reserve(self.plan.validation_steps * seconds_per_step)
        run.curve.append(point)
        run.recent_loss = 0.0
        run.recent_items = 0

    def _reserve(self, validation_took: float) -> None:
        """End the steps early enough for the last validation and for saving."""
        if self.minutes is not None:
            self.run.budget.deadline = 60 * self.minutes - _EXIT_SECONDS - validation_took - self._saving_took

    def _progress(self, loss: float, is_milestone: bool) -> Progress:
        run = self.run
        spent = max(self.clock() - run.budget.start, 1e-9)
        left = spent * (1 - run.fraction) / max(run.fraction, 1e-9)
        speed = run.items / spent
        unit = self.plan.unit
        return Progress(run.fraction, run.step, self._epoch(), loss, speed, unit, left, self.scores, is_milestone)

    def _epoch(self) -> float:
        return round(self.run.step / self.plan.steps_per_epoch, 3)

    def _result(self) -> Bundle:
        model = self.best or self.trainer.snapshot()
        history = {"steps": self.run.step, "epochs": self._epoch(), "seconds": round(self.clock(), 2)}
        curves = {"epoch_losses": self.run.epoch_losses, "curve": self.run.curve}
        return dataclasses.replace(model, history=model.history | history | curves)

    def _is_checkpoint_due(self, is_milestone: bool) -> bool:
        since = self.clock() - self._saved_at
        is_cheap = self._saving_took <= _CHECKPOINT_SHARE * since
        return is_cheap and (is_milestone or since > _CHECKPOINT_SECONDS)

    def _save_checkpoint(self) -> None:
        if self.checkpoint:
            self.run.seconds = self.clock()
            with self._explaining_failure(self.checkpoint):
                self.checkpoint.save(self._result(), dataclasses.asdict(self.run), self.trainer.state())
            self._saved_at = self.clock()
            self._saving_took = self.clock() - self.run.seconds

    def _stop(self) -> str:
        """Save a checkpoint, and return the message that tells the user of it."""
        if self.checkpoint is None:
            return "Interrupted."
        self._save_checkpoint()
        return f"Interrupted. The best model so far is {self.checkpoint.best_path}. Add --resume to go on."

    def _finish(self, save: Callable[[Bundle, Path], None]) -> Bundle:
        if not self.run.learned:
            raise TrainingError("Nothing was learned: the settings left no item to train on. Loosen them.")
        if self.run.step == self.run.budget.most_steps:
            log.info("Ended before --minutes ran out, since more passes would overfit. --epochs asks for more.")
        model = self._result()
        if self.checkpoint:
            with self._explaining_failure(self.checkpoint):
                save(model, self.checkpoint.output)
            self.checkpoint.remove()
        if self.is_main_process:
            self.trainer.review(model)
        return model

    @staticmethod
    @contextlib.contextmanager
    def _explaining_failure(checkpoint: Checkpoint) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            remedy = "add --resume to go on from the last checkpoint" if checkpoint.path.exists() else "train again"
            raise TrainingError(f"{error.filename}: {error.strerror}. Make room, then {remedy}.") from None
