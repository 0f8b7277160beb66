"""The loop alone, driving a trainer that only counts, on a clock that only it advances."""

import math

import numpy as np
import pytest

from seqwise import InputError, TrainingError
from seqwise.core.bundle import Bundle
from seqwise.core.clock import Clock
from seqwise.core.settings import NetworkSettings, Settings
from seqwise.training.budget import rate_factor
from seqwise.training.checkpoint import Checkpoint
from seqwise.training.loop import Loop
from seqwise.training.trainer import Loss, Trainer, TrainingPlan


class StepClock(Clock):
    now = 1.0

    def __call__(self):
        return self.now


class Counter(Trainer):
    plan = TrainingPlan("items", steps_per_epoch=100, default_epochs=3, validation_steps=1, fingerprint="")

    def __init__(self, cost=lambda index: 0.01, score=None, loss=1.0):
        self.clock = StepClock()
        self.cost = cost
        self.score = score
        self.loss = loss
        self.rates = []

    def step(self, index, progress):
        self.rates.append(rate_factor(progress))
        self.clock.now += self.cost(index)
        return Loss(self.loss * 8, 8)

    def snapshot(self):
        steps = len(self.rates)
        return Bundle(
            "count", {}, {}, {"steps": np.array(steps)}, scores={"f": self.score(steps)} if self.score else {}
        )

    def state(self):
        return {}

    def train(self, checkpoint=None, **settings):
        return Loop(self, Settings(**settings), checkpoint, self.clock).train(lambda _: None)


@pytest.mark.parametrize(("budget", "steps"), [({}, 300), ({"epochs": 2}, 200), ({"steps": 7}, 7), ({"steps": 1}, 1)])
def test_budgets_in_steps_keep_the_last_weights_without_a_dev_split(budget, steps):
    model = Counter(loss=2.5).train(**budget)
    assert model.weights["steps"] == model.history["steps"] == steps
    assert {point["loss"] for point in model.history["curve"]} == {2.5}


def test_the_best_weights_are_kept():
    model = Counter(score=lambda steps: -abs(steps - 120)).train()
    assert (model.weights["steps"], model.history["best_step"], model.scores) == (120, 120, {"f": 0})


def test_steps_replay_a_timed_run():
    timed = Counter()
    replay = Counter()
    replay.train(steps=timed.train(minutes=1).history["steps"])
    assert replay.rates == timed.rates
    assert 57 < timed.clock() < 60


@pytest.mark.parametrize("later_cost", [0.002, 0.05])
def test_a_timed_run_ends_on_time_when_the_machine_changes_speed(later_cost):
    trainer = Counter(cost=lambda index: 0.01 if index < 2500 else later_cost)
    trainer.train(minutes=1)
    assert 55 < trainer.clock() < 60
    assert trainer.rates[-1] < 0.01


def test_too_few_minutes_says_how_many_are_needed():
    with pytest.raises(InputError, match=r"at least `minutes=0\.07`"):
        Counter().train(minutes=0.01)


@pytest.mark.parametrize("steps", [5, 500])
def test_failed_steps_leave_an_earlier_file_alone(write, steps):
    output = write("earlier", "model.seqwise")
    with pytest.raises(TrainingError, match="not finite"):
        Counter(loss=math.nan).train(Checkpoint(output), steps=steps)
    assert output.read_text() == "earlier"


@pytest.mark.parametrize(
    "options",
    [{"epochs": 0}, {"steps": 1.5}, {"minutes": math.nan}, {"epochs": 1, "steps": 1}, {"cell": "lsmt"}, {"dropout": 1}],
)
def test_settings_that_train_nothing_are_refused(options):
    with pytest.raises(InputError, match=f"`{next(iter(options))}`"):
        NetworkSettings(**options)
