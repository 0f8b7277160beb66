"""The classifier's network, its batches and its loss."""

import dataclasses
import math
from contextlib import AbstractContextManager

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.functional import embedding

from seqwise.core.bundle import Bundle
from seqwise.core.clock import Clock
from seqwise.data.batches import Ragged, shuffled_batches, starts_of
from seqwise.features.audio.featurizer import WIDTH, AudioFeaturizer
from seqwise.features.text.featurizer import ENDING, STEM, VECTOR, WORD, TextFeaturizer
from seqwise.kernels.shuffling import shuffle_keeping_pairs
from seqwise.nn.embedders.audio_frontend import AudioFrontend
from seqwise.nn.embedders.words import FeatureTable
from seqwise.nn.export import export
from seqwise.nn.layers import Dense, drop_rows, dropout, max_pool
from seqwise.nn.recurrent.layer import Recurrent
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

Batch = tuple[np.ndarray, int]  # examples, and a seed for varying them


class WordReader(nn.Module):
    vectors: Tensor

    def __init__(self, text: TextFeaturizer, tokens: np.ndarray, vectors: np.ndarray, word_dropout: float) -> None:
        super().__init__()
        size = WORD_SIZE + -vectors.shape[1] % 16  # It fills the input up to a size that the kernels like.
        self.words = FeatureTable(np.bincount(tokens[:, WORD], minlength=len(text.words)), size)
        self.cues = FeatureTable(np.bincount(tokens[:, STEM : ENDING + 1].ravel(), minlength=len(text.cues)), size)
        self.register_buffer("vectors", torch.tensor(vectors, dtype=torch.float16))
        self.size = size + vectors.shape[1]
        self.word_dropout = word_dropout

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens.long()
        x = self.words(tokens[:, WORD : WORD + 1]) + self.cues(tokens[:, STEM : ENDING + 1])
        if self.vectors.shape[1]:
            x = torch.cat([x, embedding(tokens[:, VECTOR], self.vectors).float()], 1)
        return drop_rows(x, self.word_dropout, self.training)


class FrameReader(nn.Module):
    def __init__(self, input_size: int) -> None:
        super().__init__()
        self.filters = Dense(input_size, FRAME_SIZE)
        self.size = FRAME_SIZE

    def forward(self, frames: Tensor) -> Tensor:
        return self.filters(frames).relu()


class ClassifyNetwork(nn.Module):
    def __init__(self, dataset: Dataset) -> None:
        super().__init__()
        settings = dataset.settings
        featurizer = dataset.preprocessor.featurizer
        assert settings.cell and settings.hidden and settings.layers and settings.dropout is not None
        self.dropout = settings.dropout
        self.reader: WordReader | FrameReader | AudioFrontend
        if isinstance(featurizer, TextFeaturizer):
            self.reader = WordReader(featurizer, dataset.inputs.values, dataset.vectors, self.dropout / 6)
        elif isinstance(featurizer, AudioFeaturizer):
            self.reader = AudioFrontend(WIDTH, SOUND_SIZE)
        else:
            self.reader = FrameReader(featurizer.steps(dataset.inputs.take(np.zeros(1, int)))[0].values.shape[1])
        self.recurrent = Recurrent(
            settings.cell,
            self.reader.size,
            settings.hidden,
            settings.layers,
            bidirectional=True,
            dropout=self.dropout,
            weight_dropout=self.dropout / 2,
        )
        self.output = Dense(2 * settings.hidden, len(dataset.preprocessor.labels.names))

    def summarise(self, steps: Tensor, lengths: Tensor) -> Tensor:
        """(P, 2H) the most that each unit responds anywhere in each piece."""
        x = dropout(self.reader(steps), self.dropout / 2, self.training)  # (N, D)
        return max_pool(self.recurrent.ragged(x, lengths)[0], lengths)

    def decide(self, summaries: Tensor) -> Tensor:
        return self.output(dropout(summaries, self.dropout, self.training))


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
        self.network = ClassifyNetwork(dataset)
        inherit_weights(self.network, dataset.inherited)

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
        steps_example = self.featurizer.steps(inputs.take(self.starts[:1]))[0].values[:1].repeat(19, 0)
        architecture = f"{self.network} {dataset.vectors.shape[1]} {steps_example.shape}"
        with clock.compiling():
            self.graphs = {
                "summarise": export(self.network.summarise, (steps_example, np.array([5, 3, 11])), architecture),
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
        weights |= self.ngrams.arrays() | dataset.learned.arrays()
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
