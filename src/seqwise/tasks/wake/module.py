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
from seqwise.features.audio.augmentation import band_masks
from seqwise.features.audio.spectrogram import MELS
from seqwise.nn.embedders.audio_frontend import AudioFrontend
from seqwise.nn.export import export
from seqwise.nn.layers import Dense, dropout
from seqwise.nn.recurrent.layer import Recurrent
from seqwise.tasks.wake.audio_pool import AudioPool
from seqwise.tasks.wake.dataset import WakeDataset
from seqwise.tasks.wake.listener import STRIDE, WIDTH, windows_of
from seqwise.tasks.wake.mixing import NO_BLOCK, NO_PART, MixPlan, MixtureSampler
from seqwise.tasks.wake.rendering import render
from seqwise.tasks.wake.utterances import PARTS
from seqwise.training.gradient import GradientTrainer, TrainingModule, gradient_trainer, inherit_weights
from seqwise.training.optimizer import OptimizerConfig
from seqwise.training.trainer import KEEP_LAST, TrainingPlan

_DYNAMIC_RANGE = 14.0  # nats of power, or about 60 dB
_LOUDEST = 10.0  # as loud as training gets

_STEPS_PER_EPOCH = 100
_SECOND = 25  # of the network's time steps
_MIN_MIXTURE_SECONDS = 4
_PHRASE_FRAMES_PER_SECOND = 30  # A mixture lasts a second for each so many frames of the usual utterance.
_TOKENS_PER_MIXTURE = 100
_STATE_RESET_SHARE = 0.1  # of the mixtures

# In frames from the phrase's end
_TARGET_WINDOW = 20  # It is to be detected within this many.
_IGNORED_BEFORE = 12  # From here
_IGNORED_AFTER = 50  # to here, a detection is no false accept.

_TARGET_STEPS = 2  # The likeliest steps answer for a phrase, since its end is known only roughly.
_MASKED_LOGIT = -30.0

# An auxiliary loss asks which part of the phrase was said, this many frames ago.
_PART_LAG = 6
_PART_LOSS_WEIGHT = 0.12

# Hard negative mining: this share of the negative sound is drawn by how nearly it set the network off.
_MINED_SHARE = 0.3
_HARDNESS_DECAY = 0.7  # each time that a block is drawn


class WakeNetwork(nn.Module):
    """Scores each window of a stream. The `embedder` maps (N, WIDTH * MELS) to (N, hidden)."""

    def __init__(self, embedder: nn.Module, *, cell: str, hidden: int, layers: int, dropout: float) -> None:
        super().__init__()
        self.size = hidden
        self.dropout = dropout
        # These attributes name the weights in saved files.
        self.reader = embedder
        self.level = Dense(1, hidden)
        self.recurrent = Recurrent(cell, hidden, hidden, layers, dropout=dropout)
        self.norm = nn.LayerNorm(hidden)
        self.output = Dense(hidden, 1)
        self.places = Dense(hidden, PARTS + 1)  # the auxiliary head: which part of the phrase, if any

    def encode(self, windows: Tensor, state: Tensor, band_mask: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Map log powers (B, T, WIDTH * MELS) to (B * T, H) and a new state. Training masks bands (B, 1, MELS)."""
        rows = windows.reshape(-1, WIDTH * MELS)
        level = rows.amax(1, keepdim=True)
        # Each window is relative to its own loudest band, and scaled to lie around 0.
        x = (rows - level).clamp(min=-_DYNAMIC_RANGE) / 3 + 2
        if band_mask is not None:
            x = (x.reshape(len(band_mask), -1, MELS) * band_mask).reshape(x.shape)
        x = self.norm(self.reader(x)) + self.level(level.clamp(max=_LOUDEST) / 4)
        x = dropout(x, self.dropout, self.training).reshape(windows.shape[0], windows.shape[1], self.size)
        y, new_state = self.recurrent(x, state=self.recurrent.unpack(state))
        y = dropout(y.reshape(-1, self.size), self.dropout, self.training)
        return y, self.recurrent.pack(new_state)

    def listen(self, windows: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Return the logits (B * T, 1) that the phrase has just ended, and the new state."""
        y, state = self.encode(windows, state)
        return self.output(y), state


def trainer_for(dataset: WakeDataset, clock: Clock) -> AbstractContextManager[GradientTrainer]:
    return gradient_trainer(lambda: WakeModule(dataset, clock), dataset.settings, clock)


class WakeModule(TrainingModule):
    """A mixture starts from the state that an earlier one left, so the network learns to listen without end."""

    network: WakeNetwork

    def __init__(self, dataset: WakeDataset, clock: Clock) -> None:
        self.dataset = dataset
        settings = dataset.settings
        assert settings.cell and settings.hidden and settings.layers and settings.dropout is not None
        assert settings.batch_tokens
        self.batch_size = max(1, settings.batch_tokens // _TOKENS_PER_MIXTURE)
        steps = _SECOND * _mixture_seconds(dataset.pool)
        self.step_ends = np.arange(steps) * STRIDE + WIDTH  # (T,) the frame at which each step's window ends

        embedder = AudioFrontend(WIDTH, settings.hidden)
        network = WakeNetwork(
            embedder, cell=settings.cell, hidden=settings.hidden, layers=settings.layers, dropout=settings.dropout
        )
        inherit_weights(network, dataset.parent.weights if dataset.parent else {})
        self.network = network
        self.teacher = None if dataset.has_new_utterances else copy.deepcopy(network).eval().requires_grad_(False)
        self.carried = {
            "state": network.recurrent.zero_state(self.batch_size),
            "alarms": torch.zeros(len(dataset.pool.blocks)),  # each block's hardness, as checkpoints name it
        }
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
        """Return a seed for each batch, from which `loss` mixes it."""
        return random.integers(2**62, size=_STEPS_PER_EPOCH).tolist()

    def loss(self, seed: int, device: torch.device) -> tuple[Tensor, int]:
        def tensor(array: np.ndarray) -> Tensor:
            return torch.from_numpy(array).to(device)

        pool = self.dataset.pool
        random = np.random.default_rng(seed)
        hardness = self.carried["alarms"].numpy()
        sampler = MixtureSampler(pool, _favour_hard_blocks(pool.block_probabilities, hardness), seed)
        plan = sampler.sample(self.batch_size, int(self.step_ends[-1]))
        windows = tensor(windows_of(render(plan, pool, random)).copy())
        keeps_state = random.random((self.batch_size, 1, 1)) > _STATE_RESET_SHARE
        state = tensor(self.carried["state"].numpy() * keeps_state)
        band_mask = tensor(band_masks(random, self.batch_size)[:, None])

        y, new_state = self.network.encode(windows, state, band_mask)
        self.carried["state"].copy_(new_state.detach().nan_to_num())
        logits = self.network.output(y).reshape(self.batch_size, -1)  # (B, T)

        phrase_rows = tensor(np.array([mixture for mixture, _ in plan.phrases], np.int64))
        phrase_ends = np.array([end for _, end in plan.phrases], np.int64)
        since_end = tensor(self.step_ends - phrase_ends[:, None])  # (phrases, T)
        positive_logits = _positive_logits(logits, phrase_rows, since_end)
        negative_logits = _negative_logits(logits, phrase_rows, since_end)
        _update_hardness(hardness, plan, negative_logits.detach().sigmoid().numpy(force=True))

        if self.teacher is None:
            targets = torch.ones_like(positive_logits)
        else:  # With few negatives, wanting more confidence than before would let anything through.
            teacher_y, _ = self.teacher.to(device).encode(windows, state, band_mask)
            teacher_logits = self.teacher.output(teacher_y).reshape(logits.shape)
            targets = _positive_logits(teacher_logits, phrase_rows, since_end).sigmoid()
        miss_loss = functional.binary_cross_entropy_with_logits(positive_logits, targets, reduction="sum")
        miss_loss = miss_loss / _TARGET_STEPS
        worst_of_each_second = negative_logits.unflatten(1, (-1, _SECOND)).amax(2)
        false_accept_loss = functional.softplus(worst_of_each_second).sum()
        parts = tensor(_part_labels(plan)[:, self.step_ends - _PART_LAG].ravel())
        part_loss = functional.cross_entropy(self.network.places(y), parts, reduction="sum")
        return miss_loss + false_accept_loss + _PART_LOSS_WEIGHT * part_loss, self.batch_size

    def bundle(self, weights: dict[str, np.ndarray]) -> Bundle:
        return self.dataset.finish(weights, self.graphs)

    def review(self, model: Bundle) -> None:
        self.dataset.review(model)


def _mixture_seconds(pool: AudioPool) -> int:
    lengths = [utterance.boundaries[-1] - utterance.boundaries[0] for kind in pool.utterances for utterance in kind]
    return max(_MIN_MIXTURE_SECONDS, round(float(np.median(lengths)) / _PHRASE_FRAMES_PER_SECOND))


def _positive_logits(logits: Tensor, phrase_rows: Tensor, since_end: Tensor) -> Tensor:
    """Return the highest logits (phrases, _TARGET_STEPS) just after each phrase."""
    is_target = (since_end >= 0) & (since_end <= _TARGET_WINDOW)
    return logits[phrase_rows].where(is_target, _MASKED_LOGIT).topk(_TARGET_STEPS).values


def _negative_logits(logits: Tensor, phrase_rows: Tensor, since_end: Tensor) -> Tensor:
    """Return the logits (B, T), masked near the end of each phrase."""
    is_near = (since_end >= -_IGNORED_BEFORE) & (since_end <= _IGNORED_AFTER)
    phrases_near = torch.zeros_like(logits).index_add(0, phrase_rows, is_near.float())
    return logits.where(phrases_near == 0, _MASKED_LOGIT)


def _part_labels(plan: MixPlan) -> np.ndarray:
    """Return which part of the phrase is being said in each frame (B, frames), if any."""
    labels = np.full((plan.batch_size, plan.frames), NO_PART, np.int64)
    for excerpt, mixture, start, length, *_ in plan.placements:
        if excerpt.part != NO_PART:
            labels[mixture, start : start + length] = excerpt.part
    return labels


def _favour_hard_blocks(probabilities: np.ndarray, hardness: np.ndarray) -> np.ndarray:
    mined = hardness * probabilities
    return (1 - _MINED_SHARE) * probabilities + _MINED_SHARE * mined / (mined.sum() + 1e-3)


def _update_hardness(hardness: np.ndarray, plan: MixPlan, probabilities: np.ndarray) -> None:
    """Note how nearly each block in the plan set the network off, given each step's probability (B, T)."""
    highest: dict[int, float] = {}
    for excerpt, mixture, start, length, *_ in plan.placements:
        if excerpt.block != NO_BLOCK:
            steps = probabilities[mixture, start // STRIDE : (start + length + _TARGET_WINDOW) // STRIDE]
            highest[excerpt.block] = max(highest.get(excerpt.block, 0), steps.max(initial=0))
    for block, probability in highest.items():
        hardness[block] = max(_HARDNESS_DECAY * hardness[block], probability)
