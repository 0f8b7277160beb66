"""The classifier's network, its batches and its loss."""

import dataclasses
import math
from contextlib import AbstractContextManager

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from seqwise.core.bundle import Bundle
from seqwise.core.clock import Clock
from seqwise.core.settings import NetworkSizes
from seqwise.data.batches import Ragged, shuffled_batches, starts_of
from seqwise.features.audio.featurizer import WIDTH, AudioFeaturizer
from seqwise.features.text.featurizer import FROZEN, STEM, VECTOR, WORD, TextFeaturizer
from seqwise.features.text.words import WordFeaturizer
from seqwise.kernels.shuffling import shuffle_keeping_pairs
from seqwise.nn.embedders.audio_frontend import AudioFrontend
from seqwise.nn.embedders.frames import FrameEmbedder
from seqwise.nn.embedders.words import FeatureCounts, WordEmbedder
from seqwise.nn.encoders import bidirectional_encoder
from seqwise.nn.export import export
from seqwise.nn.layers import Dense, dropout, max_pool
from seqwise.nn.saved_names import SavedNames
from seqwise.tasks.classify import scoring
from seqwise.tasks.classify.dataset import Dataset
from seqwise.tasks.classify.linear_fit import fit_linear_model
from seqwise.tasks.classify.predictor import PIECE, Scorer
from seqwise.tasks.classify.settings import LARGE, default_epochs
from seqwise.training.gradient import GradientTrainer, TrainingModule, gradient_trainer, inherit_weights
from seqwise.training.optimizer import OptimizerConfig
from seqwise.training.trainer import TrainingPlan, fingerprint

WORD_SIZE = 48
FRAME_SIZE = 96
SOUND_SIZE = 128

SMOOTHING = 0.02
MOST_PIECES = 16  # Each pass over a longer input reads a random choice of its pieces.

SAVED_NAMES = SavedNames({"embedder.affixes.": "reader.cues.", "embedder.": "reader."})
Batch = tuple[np.ndarray, int]  # examples, and a seed for varying them


class TextEmbedder(WordEmbedder):
    """Takes the one array in which a `TextFeaturizer` gives each token's features."""

    def forward(self, rows: Tensor) -> Tensor:  # type: ignore[override]
        ids = rows[:, :FROZEN].long()
        frozen = rows[:, FROZEN:] if self.frozen_size else None
        return super().forward(ids[:, WORD:STEM], ids[:, STEM:VECTOR], ids[:, VECTOR], frozen=frozen)


Embedder = TextEmbedder | FrameEmbedder | AudioFrontend


class ClassifyNetwork(nn.Module):
    def __init__(self, embedder: Embedder, sizes: NetworkSizes, labels: int) -> None:
        super().__init__()
        self.dropout = sizes.dropout
        self.embedder = embedder
        self.recurrent = bidirectional_encoder(embedder.size, sizes)
        self.output = Dense(2 * sizes.hidden, labels)

    def summarise(self, steps: Tensor, lengths: Tensor) -> Tensor:
        """Return (B, 2H): each unit's largest response anywhere in each sequence."""
        x = dropout(self.embedder(steps), self.dropout / 2, self.training)  # (N, D)
        x, _ = self.recurrent.ragged(x, lengths)  # (N, 2H)
        return max_pool(x, lengths)

    def decide(self, summaries: Tensor) -> Tensor:
        """Return the logits (B, K)."""
        return self.output(dropout(summaries, self.dropout, self.training))


def _embedder_for(dataset: Dataset) -> Embedder:
    featurizer = dataset.preprocessor.featurizer
    if isinstance(featurizer, TextFeaturizer):
        return _text_embedder(dataset, featurizer.words)
    if isinstance(featurizer, AudioFeaturizer):
        return AudioFrontend(WIDTH, SOUND_SIZE)
    return FrameEmbedder(_first_step(dataset).shape[1], FRAME_SIZE)


def _text_embedder(dataset: Dataset, featurizer: WordFeaturizer) -> TextEmbedder:
    ids = dataset.inputs.values[:, :FROZEN].astype(np.int32, copy=False)
    word_counts = np.bincount(ids[:, WORD], minlength=len(featurizer.words))
    affix_counts = np.bincount(ids[:, STEM:VECTOR].ravel(), minlength=len(featurizer.affixes))
    pretrained_size = dataset.vectors.shape[1] + featurizer.frozen_size
    return TextEmbedder(
        FeatureCounts(word_counts, affix_counts),
        dataset.vectors,
        featurizer.frozen_size,
        word_size=WORD_SIZE + -pretrained_size % 16,  # It fills the input up to a size that the kernels like.
        word_dropout=dataset.settings.sizes().dropout / 6,
    )


def _first_step(dataset: Dataset) -> np.ndarray:
    """Return (1, D), which shows the shape and the type of what the network reads."""
    steps, _ = dataset.preprocessor.featurizer.steps(dataset.inputs.take(np.zeros(1, int)))
    return steps.values[:1]


def trainer_for(dataset: Dataset, clock: Clock) -> AbstractContextManager[GradientTrainer]:
    return gradient_trainer(lambda: ClassifyModule(dataset, clock), dataset.settings, clock)


class ClassifyModule(TrainingModule):
    network: ClassifyNetwork

    def __init__(self, dataset: Dataset, clock: Clock) -> None:
        self.dataset = dataset
        self.featurizer = dataset.preprocessor.featurizer
        self.labels = dataset.preprocessor.labels
        inputs = dataset.inputs
        settings = dataset.settings
        assert settings.batch_tokens is not None
        self.starts = starts_of(inputs.lengths)
        self.dev_inputs = self.featurizer.encode([example.input for example in dataset.dev]) if dataset.dev else None
        self.ngrams, self.stacker, self.spread = fit_linear_model(dataset)
        self.network = ClassifyNetwork(_embedder_for(dataset), settings.sizes(), len(self.labels.names))
        inherit_weights(self.network, SAVED_NAMES.from_file(dataset.inherited, self.network))

        size = len(inputs.values)
        dev_size = len(self.dev_inputs.values) if self.dev_inputs else 0
        steps = min(len(self.starts), math.ceil(size / settings.batch_tokens))
        # Muon learns faster, which on a small text only means memorising it sooner.
        table_rate = float(np.clip(0.15 * (150_000 / size) ** 0.4, 0.15, 1)) if size < LARGE else 0.4
        self.optimizer_config = OptimizerConfig(table_rate, muon=settings.kind != "text" or size >= LARGE)
        self.plan = TrainingPlan(
            unit="examples",
            steps_per_epoch=steps,
            default_epochs=default_epochs(size, settings.kind),
            validation_steps=10 + 0.6 * steps * dev_size / size,
            fingerprint=fingerprint(
                *inputs, *(self.dev_inputs or ()), dataset.targets, dataset.vectors, str(dataset.preprocessor.to_dict())
            ),
            chosen_by="log_loss",
            most_epochs=2 * default_epochs(size, settings.kind),
        )
        steps_example = _first_step(dataset).repeat(19, 0)
        architecture = f"{self.network} {steps_example.shape}"
        with clock.compiling():
            self.graphs = {
                "summarise": export(
                    self.network.summarise, (steps_example, np.array([5, 3, 11])), architecture, SAVED_NAMES
                ),
                "decide": export(self.network.decide, (torch.zeros(3, len(self.network.output.weight)),), architecture),
            }

    def batches(self, random: np.random.Generator) -> list[Batch]:
        batches = shuffled_batches(self.dataset.inputs.lengths, self.plan.steps_per_epoch, random)
        return list(zip(batches, random.integers(2**32, size=len(batches)).tolist(), strict=True))

    def loss(self, batch: Batch, device: torch.device) -> tuple[Tensor, int]:
        chosen = batch[0]
        random = np.random.default_rng(batch[1])
        pieces, counts = self._pieces(chosen, random)
        summaries = self.network.summarise(torch.from_numpy(pieces.values).to(device), torch.from_numpy(pieces.lengths))
        scores = self.network.decide(max_pool(summaries, torch.from_numpy(counts)))
        hard = self.dataset.targets[chosen].astype(np.float32)
        targets = torch.from_numpy(hard if self.spread is None else hard @ self.spread).to(device)
        if self.labels.several:
            return functional.binary_cross_entropy_with_logits(scores, targets, reduction="sum"), len(chosen)
        return functional.cross_entropy(scores, targets, reduction="sum", label_smoothing=SMOOTHING), len(chosen)

    def bundle(self, weights: dict[str, np.ndarray]) -> Bundle:
        dataset = self.dataset
        preprocessor = dataclasses.replace(self.dataset.preprocessor, stacker=self.stacker)
        weights = SAVED_NAMES.to_file(weights) | self.ngrams.arrays() | dataset.learned.arrays()
        bundle = Bundle("classify", dataset.settings.to_dict(), preprocessor.to_dict(), weights, self.graphs)
        self.featurizer.add_to(bundle)
        if self.dev_inputs is not None:
            member_logits = Scorer(bundle, preprocessor, dataset.settings.threads).member_logits(self.dev_inputs)
            bundle.preprocessor["blend"] = stacker = self.stacker.fitted(
                member_logits, self.labels.targets(dataset.dev), self.labels
            )
            bundle.scores = scoring.score(
                dataset.dev, np.exp(stacker.log_probabilities(member_logits, self.labels)), self.labels
            )
            del bundle.scores["per_label"], bundle.scores["calibration_error"]
        return bundle

    def _pieces(self, chosen: np.ndarray, random: np.random.Generator) -> tuple[Ragged, np.ndarray]:
        """What the network reads of these examples, and how many of the pieces belong to each."""
        inputs = self.dataset.inputs.take(chosen, self.starts)
        if self.dataset.settings.shuffled_negatives:  # Negatives come last, and are new each time.
            is_negative = (chosen >= len(self.starts) // 2).repeat(inputs.lengths)
            inputs = Ragged(
                np.where(is_negative, shuffle_keeping_pairs(*inputs, random), inputs.values), inputs.lengths
            )
        steps, copies = self.featurizer.steps(inputs, random)
        pieces, counts = steps.cut(PIECE)
        counts = counts.reshape(-1, copies).sum(1)
        if counts.max() <= MOST_PIECES:
            return pieces, counts
        kept = [
            start + random.permutation(count)[:MOST_PIECES]
            for start, count in zip(starts_of(counts), counts, strict=True)
        ]
        return pieces.take(np.concatenate(kept)), counts.clip(max=MOST_PIECES)
