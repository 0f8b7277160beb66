"""The classifier's network, its batches and its loss."""

import dataclasses
import math
from contextlib import AbstractContextManager
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from seqwise.core.bundle import Bundle, Graph
from seqwise.core.clock import Clock
from seqwise.core.settings import NetworkSizes
from seqwise.data.batches import Ragged, shuffled_batches, starts_of
from seqwise.features.audio.featurizer import WIDTH, AudioFeaturizer
from seqwise.features.text.featurizer import FROZEN, STEM, VECTOR, WORD, TextFeaturizer, frozen_in
from seqwise.features.text.words import WordFeaturizer
from seqwise.kernels.shuffling import shuffle_keeping_pairs
from seqwise.nn.embedders.audio_frontend import AudioFrontend
from seqwise.nn.embedders.frames import FrameEmbedder
from seqwise.nn.embedders.words import FeatureCounts, WordEmbedder
from seqwise.nn.encoders import bidirectional_encoder
from seqwise.nn.export import export
from seqwise.nn.layers import Dense, dropout, max_pool, padding_to_align
from seqwise.nn.saved_names import SavedNames
from seqwise.tasks.classify import scoring
from seqwise.tasks.classify.dataset import Dataset
from seqwise.tasks.classify.linear_fit import fit_linear_model
from seqwise.tasks.classify.predictor import PIECE_STEPS, Scorer
from seqwise.tasks.classify.settings import LARGE, default_epochs
from seqwise.training.gradient import GradientTrainer, TrainingModule, gradient_trainer, inherit_weights
from seqwise.training.optimizer import OptimizerConfig
from seqwise.training.trainer import KEEP_LAST, TrainingPlan, fingerprint

WORD_SIZE = 48
FRAME_SIZE = 96
AUDIO_SIZE = 128

LABEL_SMOOTHING = 0.02
STUDENT_EPOCH_FACTOR = 1.5  # times the usual number of epochs
MOST_PIECES = 16  # Each pass over a longer input reads a random choice of its pieces.

SAVED_NAMES = SavedNames({"embedder.affixes.": "reader.cues.", "embedder.": "reader."})


class Batch(NamedTuple):
    indices: np.ndarray  # (B,) among the training examples
    seed: int  # for augmenting them


class PackedWordEmbedder(WordEmbedder):
    """A word embedder that takes the one array in which a `TextFeaturizer` gives each token's features."""

    def forward(self, rows: Tensor) -> Tensor:  # type: ignore[override]
        ids = rows[:, :FROZEN].long()
        frozen = rows[:, FROZEN:] if self.frozen_size else None
        return super().forward(ids[:, WORD:STEM], ids[:, STEM:VECTOR], ids[:, VECTOR], frozen=frozen)


Embedder = PackedWordEmbedder | FrameEmbedder | AudioFrontend


class ClassifyNetwork(nn.Module):
    """An embedder, a bidirectional encoder, max pooling over time and a linear output."""

    def __init__(self, embedder: Embedder, sizes: NetworkSizes, label_count: int) -> None:
        super().__init__()
        self.dropout = sizes.dropout
        self.embedder = embedder
        self.recurrent = bidirectional_encoder(embedder.size, sizes)
        self.output = Dense(2 * sizes.hidden, label_count)

    def summarise(self, steps: Tensor, lengths: Tensor) -> Tensor:
        """Return (B, 2H): each unit's largest response anywhere in each sequence."""
        x = dropout(self.embedder(steps), self.dropout / 2, self.training)  # (N, D)
        x, _ = self.recurrent.ragged(x, lengths)  # (N, 2H)
        return max_pool(x, lengths)

    def decide(self, summaries: Tensor) -> Tensor:
        """Return the logits (B, K) for pooled vectors (B, 2H)."""
        return self.output(dropout(summaries, self.dropout, self.training))


def _embedder_for(dataset: Dataset) -> Embedder:
    featurizer = dataset.preprocessor.featurizer
    if isinstance(featurizer, TextFeaturizer):
        return _text_embedder(dataset, featurizer.words)
    if isinstance(featurizer, AudioFeaturizer):
        return AudioFrontend(WIDTH, AUDIO_SIZE)
    return FrameEmbedder(_first_step(dataset).shape[1], FRAME_SIZE)


def _text_embedder(dataset: Dataset, featurizer: WordFeaturizer) -> PackedWordEmbedder:
    ids = dataset.inputs.values[:, :FROZEN]
    word_counts = np.bincount(ids[:, WORD], minlength=len(featurizer.words))
    affix_counts = np.bincount(ids[:, STEM:VECTOR].ravel(), minlength=len(featurizer.affixes))
    pretrained_size = dataset.vectors.shape[1] + featurizer.frozen_size
    return PackedWordEmbedder(
        FeatureCounts(word_counts, affix_counts),
        dataset.vectors,
        frozen_in(dataset.inputs).values,
        word_size=WORD_SIZE + padding_to_align(pretrained_size),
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
        self.starts = starts_of(dataset.inputs.lengths)
        self.dev_inputs = None
        if dataset.dev:
            self.dev_inputs = self.featurizer.encode([example.input for example in dataset.dev])
        self.ngrams, self.stacker, self.rating_spread, self.probe = fit_linear_model(dataset)

        self.network = ClassifyNetwork(_embedder_for(dataset), dataset.settings.sizes(), len(self.labels.names))
        inherit_weights(self.network, SAVED_NAMES.from_file(dataset.inherited, self.network))
        self.optimizer_config = self._optimizer_config()
        self.plan = self._plan()
        with clock.compiling():
            self.graphs = self._export()

    def batches(self, random: np.random.Generator) -> list[Batch]:
        groups = shuffled_batches(self.dataset.inputs.lengths, self.plan.steps_per_epoch, random)
        seeds = random.integers(2**32, size=len(groups)).tolist()
        return [Batch(indices, seed) for indices, seed in zip(groups, seeds, strict=True)]

    def loss(self, batch: Batch, device: torch.device) -> tuple[Tensor, int]:
        pieces, piece_counts = self._pieces(batch.indices, np.random.default_rng(batch.seed))
        steps = torch.from_numpy(pieces.values).to(device)
        pooled_pieces = self.network.summarise(steps, torch.from_numpy(pieces.lengths))
        logits = self.network.decide(max_pool(pooled_pieces, torch.from_numpy(piece_counts)))  # (B, K)

        targets = torch.from_numpy(self._targets(batch.indices)).to(device)
        if self.labels.several:
            losses = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none").sum(1)
        else:
            losses = functional.cross_entropy(logits, targets, reduction="none", label_smoothing=LABEL_SMOOTHING)
        sample_weight = torch.from_numpy(self.dataset.sample_weight[batch.indices]).to(losses)
        return (sample_weight * losses).sum(), len(batch.indices)

    def bundle(self, weights: dict[str, np.ndarray]) -> Bundle:
        dataset = self.dataset
        preprocessor = dataclasses.replace(dataset.preprocessor, stacker=self.stacker)
        arrays = SAVED_NAMES.to_file(weights) | self.ngrams.arrays() | dataset.learned.arrays()
        if self.probe:
            arrays |= self.probe.arrays()
        bundle = Bundle("classify", dataset.settings.to_dict(), preprocessor.to_dict(), arrays, self.graphs)
        self.featurizer.add_to(bundle)
        if dataset.teacher_scores:
            bundle.history["teacher_scores"] = dataset.teacher_scores
        if self.dev_inputs is None:
            return bundle

        scorer = Scorer(bundle, preprocessor, dataset.settings.threads)
        member_logits = scorer.member_logits(self.dev_inputs)
        targets = self.labels.soft_targets(dataset.dev)
        if targets is None:
            targets = self.labels.targets(dataset.dev)
        stacker = self.stacker.fit(member_logits, targets, self.labels)
        bundle.preprocessor["blend"] = stacker
        probabilities = np.exp(stacker.log_probabilities(member_logits, self.labels))
        bundle.scores = scoring.score(dataset.dev, probabilities, self.labels)
        del bundle.scores["per_label"], bundle.scores["calibration_error"]
        return bundle

    def _optimizer_config(self) -> OptimizerConfig:
        size = len(self.dataset.inputs.values)
        if self.dataset.is_student:  # Soft targets are hard to overfit.
            return OptimizerConfig(table_rate=0.15, muon=True)
        if size >= LARGE:
            return OptimizerConfig(table_rate=0.4, muon=True)
        # The less data there is, the faster the embeddings learn.
        table_rate = float(np.clip(0.15 * (150_000 / size) ** 0.4, 0.15, 1))
        # Muon learns faster, which on a small text only means memorising it sooner.
        return OptimizerConfig(table_rate, muon=self.dataset.settings.kind != "text")

    def _plan(self) -> TrainingPlan:
        dataset = self.dataset
        settings = dataset.settings
        assert settings.batch_tokens is not None
        size = len(dataset.inputs.values)
        dev_size = 0
        arrays = [*dataset.inputs, dataset.targets, dataset.sample_weight, dataset.vectors]
        if dataset.soft_targets is not None:
            arrays.append(dataset.soft_targets)
        if self.dev_inputs is not None:
            dev_size = len(self.dev_inputs.values)
            arrays += self.dev_inputs
        steps = min(len(self.starts), math.ceil(size / settings.batch_tokens))
        epochs = default_epochs(size, settings.kind, has_encoder=self.probe is not None)
        if dataset.is_student:
            epochs = math.ceil(STUDENT_EPOCH_FACTOR * epochs)
        return TrainingPlan(
            unit="examples",
            steps_per_epoch=steps,
            default_epochs=epochs,
            validation_steps=10 + 0.6 * steps * dev_size / size,  # its cost, in training steps
            fingerprint=fingerprint(*arrays, str(dataset.preprocessor.to_dict())),
            chosen_by=KEEP_LAST if dataset.is_student else "log_loss",
            most_epochs=2 * epochs,
        )

    def _export(self) -> dict[str, Graph]:
        network = self.network
        lengths = np.array([5, 3, 11])  # Any will do, if no two axes get the same size.
        steps = _first_step(self.dataset).repeat(lengths.sum(), 0)
        pooled = torch.zeros(len(lengths), len(network.output.weight))
        architecture = f"{network} {steps.shape}"
        return {
            "summarise": export(network.summarise, (steps, lengths), architecture, SAVED_NAMES),
            "decide": export(network.decide, (pooled,), architecture),
        }

    def _targets(self, indices: np.ndarray) -> np.ndarray:
        """Return the targets (B, K), in which a rating also gives some weight to its neighbours."""
        targets = self.dataset.probabilities(indices)
        if self.rating_spread is None:
            return targets
        return targets @ self.rating_spread

    def _pieces(self, indices: np.ndarray, random: np.random.Generator) -> tuple[Ragged, np.ndarray]:
        """Return the pieces that the network reads of these examples, and how many belong to each."""
        inputs = self.dataset.inputs.take(indices, self.starts)
        if self.dataset.settings.shuffled_negatives:  # Negatives are the second half, and are shuffled anew each time.
            is_negative = indices >= len(self.starts) // 2
            shuffled = shuffle_keeping_pairs(inputs.values, inputs.lengths, random)
            values = np.where(is_negative.repeat(inputs.lengths), shuffled, inputs.values)
            inputs = Ragged(values, inputs.lengths)

        steps, sequences_per_input = self.featurizer.steps(inputs, random)
        pieces, pieces_per_sequence = steps.cut(PIECE_STEPS)
        counts = pieces_per_sequence.reshape(-1, sequences_per_input).sum(1)
        if counts.max() <= MOST_PIECES:
            return pieces, counts
        kept = []
        for start, count in zip(starts_of(counts), counts, strict=True):
            kept.append(start + random.permutation(count)[:MOST_PIECES])
        return pieces.take(np.concatenate(kept)), counts.clip(max=MOST_PIECES)
