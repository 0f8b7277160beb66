"""The wake word's network, its batches and its loss."""

import copy
from contextlib import AbstractContextManager

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from seqwise.core.bundle import Bundle
from seqwise.core.clock import Clock
from seqwise.data.splits import LEAST_DEV
from seqwise.features.audio.augmentation import shown_bands
from seqwise.features.audio.spectrogram import MELS
from seqwise.nn.embedders.audio_frontend import AudioFrontend
from seqwise.nn.export import export
from seqwise.nn.layers import Dense, dropout
from seqwise.nn.recurrent.layer import Recurrent
from seqwise.tasks.wake.dataset import WakeDataset
from seqwise.tasks.wake.listener import STRIDE, WIDTH, windows_of
from seqwise.tasks.wake.mixing import MixPlan, MixtureSampler, staged
from seqwise.tasks.wake.settings import WakeSettings
from seqwise.tasks.wake.utterances import PARTS
from seqwise.training.gradient import GradientTrainer, TrainingModule, gradient_trainer, inherit_weights
from seqwise.training.optimizer import OptimizerConfig
from seqwise.training.trainer import KEEP_LAST, TrainingPlan

_RANGE = 14.0  # nats of power, or about 60 dB
_LOUDEST = 10.0  # as loud as training gets

_STEPS_PER_EPOCH = 100
_SECOND = 25  # of the network's steps
_DUE = 20  # frames after the phrase's end, within which it is to be detected
_UNSURE = 12, 50  # frames before and after its end, where either answer will do
_LAG = 6  # frames, by which the network is to know which part was said
_PLACES_WEIGHT = 0.12
_MINED = 0.3  # the share of the other sound that is drawn by how nearly it set the network off
_NEVER = -30.0  # log odds


class WakeNetwork(nn.Module):
    def __init__(self, settings: WakeSettings) -> None:
        super().__init__()
        assert settings.cell and settings.hidden and settings.layers and settings.dropout is not None
        self.size = settings.hidden
        self.dropout = settings.dropout
        self.reader = AudioFrontend(WIDTH, self.size)
        self.level = Dense(1, self.size)
        self.recurrent = Recurrent(settings.cell, self.size, self.size, settings.layers, dropout=self.dropout)
        self.norm = nn.LayerNorm(self.size)
        self.output = Dense(self.size, 1)
        self.places = Dense(self.size, PARTS + 1)

    def read(self, windows: Tensor, state: Tensor, shown: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """(B, T, WIDTH * MELS) log powers to (B * T, H). Training hides the bands that are not `shown` (B, 1, MELS)."""
        rows = windows.reshape(-1, WIDTH * MELS)
        level = rows.amax(1, keepdim=True)
        x = (rows - level).clamp(min=-_RANGE) / 3 + 2  # Each window is heard relative to its own loudest band.
        if shown is not None:
            x = (x.reshape(len(shown), -1, MELS) * shown).reshape(x.shape)
        x = self.norm(self.reader(x)) + self.level(level.clamp(max=_LOUDEST) / 4)
        x = dropout(x, self.dropout, self.training).reshape(windows.shape[0], windows.shape[1], self.size)
        y, after = self.recurrent(x, state=self.recurrent.unpack(state))
        return dropout(y.reshape(-1, self.size), self.dropout, self.training), self.recurrent.pack(after)

    def listen(self, windows: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """The log odds (B * T, 1) that the phrase has just ended."""
        y, state = self.read(windows, state)
        return self.output(y), state


def trainer_for(dataset: WakeDataset, clock: Clock) -> AbstractContextManager[GradientTrainer]:
    return gradient_trainer(lambda: WakeModule(dataset, clock), dataset.settings, clock)


class WakeModule(TrainingModule):
    """A scene starts from the state that an earlier one left, so the network learns to listen without end."""

    network: WakeNetwork

    def __init__(self, dataset: WakeDataset, clock: Clock) -> None:
        self.dataset = dataset
        settings = dataset.settings
        pool = dataset.pool
        assert settings.batch_tokens
        usual = np.median([take.cuts[-1] - take.cuts[0] for kind in pool.takes for take in kind])
        self.heard = np.arange(_SECOND * max(4, round(usual / 30))) * STRIDE + WIDTH  # frames, by each step of a scene
        self.scenes = max(1, settings.batch_tokens // 100)
        self.network = network = WakeNetwork(settings)
        inherit_weights(network, dataset.parent.weights if dataset.parent else {})
        self.earlier = None if dataset.has_new_takes else copy.deepcopy(network).eval().requires_grad_(False)
        self.carried = {"state": network.recurrent.zero_state(self.scenes), "alarms": torch.zeros(len(pool.cells))}
        self.optimizer_config = OptimizerConfig(weight_decay=0.0 if dataset.parent else 0.1, muon=not dataset.parent)
        self.plan = TrainingPlan(
            unit="scenes",
            steps_per_epoch=_STEPS_PER_EPOCH,
            default_epochs=dataset.epochs,
            validation_steps=10 + dataset.validation_seconds / 40,
            fingerprint=dataset.fingerprint,
            most_epochs=dataset.epochs,
            chosen_by=None if dataset.dev_size >= LEAST_DEV else KEEP_LAST,
        )
        with clock.compiling():
            example = torch.zeros(3, 7, WIDTH * MELS), network.recurrent.zero_state(3)
            self.graphs = {"listen": export(network.listen, example, str(network))}

    def batches(self, random: np.random.Generator) -> list[int]:
        return random.integers(2**62, size=_STEPS_PER_EPOCH).tolist()

    def loss(self, seed: int, device: torch.device) -> tuple[Tensor, int]:
        pool = self.dataset.pool
        random = np.random.default_rng(seed)
        alarms = self.carried["alarms"].numpy()
        mined = alarms * pool.shares
        shares = (1 - _MINED) * pool.shares + _MINED * mined / (mined.sum() + 1e-3)
        mix_plan = MixtureSampler(pool, shares, seed).write(self.scenes, int(self.heard[-1]))
        windows, state, shown, since, places = (
            torch.from_numpy(array).to(device)
            for array in (
                windows_of(staged(mix_plan, pool, random)).copy(),
                self.carried["state"].numpy() * (random.random((self.scenes, 1, 1)) > 0.1),
                shown_bands(random, self.scenes)[:, None],
                self.heard - np.array([end for _, end in mix_plan.phrases], int)[:, None],  # (phrases, T)
                _places(mix_plan)[:, self.heard - _LAG].ravel(),
            )
        )
        y, after = self.network.read(windows, state, shown)
        self.carried["state"].copy_(after.detach().nan_to_num())
        odds = self.network.output(y).reshape(self.scenes, -1)
        scenes = [scene for scene, _ in mix_plan.phrases]

        # The likeliest steps answer for a phrase, since its end is known only roughly; and for each second without one.
        is_due = (since >= 0) & (since <= _DUE)
        is_unsure = (since >= -_UNSURE[0]) & (since <= _UNSURE[1])
        due = odds[scenes].where(is_due, _NEVER).topk(2).values
        unsure = torch.zeros_like(odds).index_add(
            0, torch.tensor(scenes, dtype=torch.long, device=device), is_unsure.float()
        )
        quiet = odds.where(unsure == 0, _NEVER)
        _remember(alarms, mix_plan, quiet.detach().sigmoid().numpy(force=True))
        wanted = torch.ones_like(due)
        if self.earlier is not None:  # With few negatives, wanting more than before would let anything through.
            before = self.earlier.to(device).output(self.earlier.read(windows, state, shown)[0]).reshape(odds.shape)
            wanted = before[scenes].where(is_due, _NEVER).topk(2).values.sigmoid()
        misses = functional.binary_cross_entropy_with_logits(due, wanted, reduction="sum") / 2
        false_accepts = functional.softplus(quiet.unflatten(1, (-1, _SECOND)).amax(2)).sum()
        wrong_places = functional.cross_entropy(self.network.places(y), places, reduction="sum")
        return misses + false_accepts + _PLACES_WEIGHT * wrong_places, self.scenes

    def bundle(self, weights: dict[str, np.ndarray]) -> Bundle:
        return self.dataset.finish(weights, self.graphs)

    def review(self, model: Bundle) -> None:
        self.dataset.review(model)


def _places(mix_plan: MixPlan) -> np.ndarray:
    """(scenes, frames) which part of the phrase is being said, if any."""
    places = np.zeros((mix_plan.scenes, mix_plan.frames), np.int64)
    for piece in mix_plan.pieces:
        if piece.part.place:
            places[piece.scene, piece.at : piece.at + piece.length] = piece.part.place
    return places


def _remember(alarms: np.ndarray, mix_plan: MixPlan, chances: np.ndarray) -> None:
    """Note how nearly each drawn cell set the network off."""
    found: dict[int, float] = {}
    for piece in mix_plan.pieces:
        if (cell := piece.part.cell) >= 0:
            steps = chances[piece.scene, piece.at // STRIDE : (piece.at + piece.length + _DUE) // STRIDE]
            found[cell] = max(found.get(cell, 0), steps.max(initial=0))
    for cell, chance in found.items():
        alarms[cell] = max(0.7 * alarms[cell], chance)
