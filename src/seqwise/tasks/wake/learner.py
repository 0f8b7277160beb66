"""How a wake word is taught: on new scenes at every step, with more of whatever set it off."""

import copy
from contextlib import AbstractContextManager

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from seqwise.data.augmenting import shown_bands
from seqwise.data.mels import MELS
from seqwise.data.splits import LEAST_DEV
from seqwise.nn.export import export
from seqwise.nn.learner import GradientLearner, Lesson, inherit_weights, teaching
from seqwise.nn.optimizer import Recipe
from seqwise.runtime.bundle import Bundle
from seqwise.tasks.wake.course import WakeCourse
from seqwise.tasks.wake.listener import STRIDE, WIDTH, windows_of
from seqwise.tasks.wake.network import WakeNetwork
from seqwise.tasks.wake.scenes import Playwright, Script
from seqwise.tasks.wake.staging import staged
from seqwise.training.budget import Clock
from seqwise.training.learner import KEEP_LAST, Workload

_STEPS_PER_EPOCH = 100
_SECOND = 25  # of the network's steps
_DUE = 20  # frames after the phrase's end, within which it is to be detected
_UNSURE = 12, 50  # frames before and after its end, where either answer will do
_LAG = 6  # frames, by which the network is to know which part was said
_PLACES_WEIGHT = 0.12
_MINED = 0.3  # the share of the other sound that is drawn by how nearly it set the network off
_NEVER = -30.0  # log odds


def learner_for(course: WakeCourse, clock: Clock) -> AbstractContextManager[GradientLearner]:
    return teaching(lambda: WakeLesson(course, clock), course.settings, clock)


class WakeLesson(Lesson):
    """A scene starts from the state that an earlier one left, so the network learns to listen without end."""

    network: WakeNetwork

    def __init__(self, course: WakeCourse, clock: Clock) -> None:
        self.course, settings, stock = course, course.settings, course.stock
        assert settings.batch_tokens
        usual = np.median([take.cuts[-1] - take.cuts[0] for kind in stock.takes for take in kind])
        self.heard = np.arange(_SECOND * max(4, round(usual / 30))) * STRIDE + WIDTH  # frames, by each step of a scene
        self.scenes = max(1, settings.batch_tokens // 100)
        self.network = network = WakeNetwork(settings)
        inherit_weights(network, course.parent.weights if course.parent else {})
        self.earlier = None if course.has_new_takes else copy.deepcopy(network).eval().requires_grad_(False)
        self.carried = {"state": network.recurrent.zero_state(self.scenes), "alarms": torch.zeros(len(stock.cells))}
        self.recipe = Recipe(weight_decay=0.0 if course.parent else 0.1, muon=not course.parent)
        self.workload = Workload(
            unit="scenes",
            steps_per_epoch=_STEPS_PER_EPOCH,
            default_epochs=course.epochs,
            validation_steps=10 + course.validation_seconds / 40,
            fingerprint=course.fingerprint,
            most_epochs=course.epochs,
            chosen_by=None if course.dev_size >= LEAST_DEV else KEEP_LAST,
        )
        with clock.compiling():
            example = torch.zeros(3, 7, WIDTH * MELS), network.recurrent.zero_state(3)
            self.graphs = {"listen": export(network.listen, example, str(network))}

    def batches(self, random: np.random.Generator) -> list[int]:
        return random.integers(2**62, size=_STEPS_PER_EPOCH).tolist()

    def loss(self, seed: int, device: torch.device) -> tuple[Tensor, int]:
        stock, random, alarms = self.course.stock, np.random.default_rng(seed), self.carried["alarms"].numpy()
        mined = alarms * stock.shares
        shares = (1 - _MINED) * stock.shares + _MINED * mined / (mined.sum() + 1e-3)
        script = Playwright(stock, shares, seed).write(self.scenes, int(self.heard[-1]))
        windows, state, shown, since, places = (
            torch.from_numpy(array).to(device)
            for array in (
                windows_of(staged(script, stock, random)).copy(),
                self.carried["state"].numpy() * (random.random((self.scenes, 1, 1)) > 0.1),
                shown_bands(random, self.scenes)[:, None],
                self.heard - np.array([end for _, end in script.phrases], int)[:, None],  # (phrases, T)
                _places(script)[:, self.heard - _LAG].ravel(),
            )
        )
        y, after = self.network.read(windows, state, shown)
        self.carried["state"].copy_(after.detach().nan_to_num())
        odds, scenes = self.network.output(y).reshape(self.scenes, -1), [scene for scene, _ in script.phrases]

        # The likeliest steps answer for a phrase, since its end is known only roughly; and for each second without one.
        is_due, is_unsure = (since >= 0) & (since <= _DUE), (since >= -_UNSURE[0]) & (since <= _UNSURE[1])
        due = odds[scenes].where(is_due, _NEVER).topk(2).values
        unsure = torch.zeros_like(odds).index_add(
            0, torch.tensor(scenes, dtype=torch.long, device=device), is_unsure.float()
        )
        quiet = odds.where(unsure == 0, _NEVER)
        _remember(alarms, script, quiet.detach().sigmoid().numpy(force=True))
        wanted = torch.ones_like(due)
        if self.earlier is not None:  # With few negatives, wanting more than before would let anything through.
            before = self.earlier.to(device).output(self.earlier.read(windows, state, shown)[0]).reshape(odds.shape)
            wanted = before[scenes].where(is_due, _NEVER).topk(2).values.sigmoid()
        misses = functional.binary_cross_entropy_with_logits(due, wanted, reduction="sum") / 2
        false_accepts = functional.softplus(quiet.unflatten(1, (-1, _SECOND)).amax(2)).sum()
        wrong_places = functional.cross_entropy(self.network.places(y), places, reduction="sum")
        return misses + false_accepts + _PLACES_WEIGHT * wrong_places, self.scenes

    def bundle(self, weights: dict[str, np.ndarray]) -> Bundle:
        return self.course.finish(weights, self.graphs)

    def review(self, model: Bundle) -> None:
        self.course.review(model)


def _places(script: Script) -> np.ndarray:
    """(scenes, frames) which part of the phrase is being said, if any."""
    places = np.zeros((script.scenes, script.frames), np.int64)
    for piece in script.pieces:
        if piece.part.place:
            places[piece.scene, piece.at : piece.at + piece.length] = piece.part.place
    return places


def _remember(alarms: np.ndarray, script: Script, chances: np.ndarray) -> None:
    """Note how nearly each drawn cell set the network off."""
    found: dict[int, float] = {}
    for piece in script.pieces:
        if (cell := piece.part.cell) >= 0:
            steps = chances[piece.scene, piece.at // STRIDE : (piece.at + piece.length + _DUE) // STRIDE]
            found[cell] = max(found.get(cell, 0), steps.max(initial=0))
    for cell, chance in found.items():
        alarms[cell] = max(0.7 * alarms[cell], chance)
