"""The tagger's network, its batches and its loss."""

import dataclasses
import math
from contextlib import AbstractContextManager

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from seqwise.core.bundle import Bundle
from seqwise.core.clock import Clock
from seqwise.data.batches import ranges, shuffled_batches, starts_of
from seqwise.features.text import casing
from seqwise.features.text.words import Features
from seqwise.linear.calibration import Calibration
from seqwise.nn.embedders.words import FeatureTable
from seqwise.nn.export import export
from seqwise.nn.heads.crf import CRF
from seqwise.nn.layers import Dense, drop_rows, dropout
from seqwise.nn.recurrent.layer import Recurrent
from seqwise.tasks.tag import scoring
from seqwise.tasks.tag.dataset import Dataset, EntitySwapper
from seqwise.tasks.tag.predictor import SpanFinder
from seqwise.tasks.tag.settings import default_epochs
from seqwise.training.gradient import GradientTrainer, TrainingModule, gradient_trainer, inherit_weights
from seqwise.training.optimizer import OptimizerConfig
from seqwise.training.trainer import TrainingPlan, fingerprint

WORD_SIZE = 64

SMOOTHING = 0.02

Batch = tuple[np.ndarray, np.ndarray, np.ndarray]  # tokens' rows, sentences' lengths, and the words that are shown


class TagNetwork(nn.Module):
    vectors: Tensor

    def __init__(self, dataset: Dataset, data: Features, recased: np.ndarray) -> None:
        super().__init__()
        settings = dataset.settings
        lexicon = dataset.preprocessor.lexicon
        states = dataset.preprocessor.states
        assert settings.cell and settings.hidden and settings.layers and settings.dropout is not None
        self.dropout = settings.dropout
        vector_size = dataset.vectors.shape[1]
        # Without vectors, spelling has to say more. With them, it fills the input up to a size the kernels like.
        cue_size = 64 + -vector_size % 16 if vector_size else 128

        self.words = FeatureTable(np.bincount(data.words[data.tokens, 0], minlength=len(lexicon.words)), WORD_SIZE)
        cue_counts = [np.bincount(data.cues[words].ravel(), minlength=len(lexicon.cues)) for words in recased]
        self.cues = FeatureTable(np.max(cue_counts, 0), cue_size)
        self.pairs = None
        if lexicon.pairs.entries:
            self.pairs = FeatureTable(np.bincount(data.pairs[:, 0], minlength=len(lexicon.pairs)), cue_size)
        self.register_buffer("vectors", torch.tensor(dataset.vectors, dtype=torch.float16))
        self.recurrent = Recurrent(
            settings.cell,
            cue_size + WORD_SIZE + vector_size,
            settings.hidden,
            settings.layers,
            bidirectional=True,
            dropout=self.dropout,
            weight_dropout=self.dropout / 2,
        )
        self.output = Dense(2 * settings.hidden, len(states))
        self.crf = CRF(states.allowed())

    def forward(
        self, words: Tensor, cues: Tensor, rows: Tensor, tokens: Tensor, pairs: Tensor, lengths: Tensor
    ) -> Tensor:
        """The scores (N, K) for a batch of `Features`."""
        x = embedding(tokens, self.cues(cues))
        if self.pairs is not None:
            x = x + self.pairs(pairs)
        meaning = self.words(words)
        if self.vectors.shape[1]:
            meaning = torch.cat(
                [meaning, drop_rows(embedding(rows, self.vectors).float(), self.dropout / 8, self.training)], 1
            )
        x = drop_rows(torch.cat([x, embedding(tokens, meaning)], 1), self.dropout / 8, self.training)  # (N, D)
        x, _ = self.recurrent.ragged(dropout(x, self.dropout / 2, self.training), lengths)  # (N, 2H)
        return self.output(dropout(x, self.dropout, self.training))


def trainer_for(dataset: Dataset, clock: Clock) -> AbstractContextManager[GradientTrainer]:
    return gradient_trainer(lambda: TagModule(dataset, clock), dataset.settings, clock)


class TagModule(TrainingModule):
    network: TagNetwork

    def __init__(self, dataset: Dataset, clock: Clock) -> None:
        self.dataset = dataset
        settings = dataset.settings
        lexicon = dataset.preprocessor.lexicon
        states = dataset.preprocessor.states
        assert settings.batch_tokens is not None
        self.inputs, self.recased = lexicon.encode_every_form([sentence.words for sentence in dataset.train])
        self.dev_inputs = lexicon.encode([sentence.words for sentence in dataset.dev]) if dataset.dev else None
        self.path = np.concatenate([states.encode(sentence.spans, len(sentence.words)) for sentence in dataset.train])
        self.swapper = EntitySwapper(states, self.path, self.inputs.lengths)
        self.network = TagNetwork(dataset, self.inputs, self.recased)
        inherit_weights(self.network, dataset.inherited)

        tokens = len(self.path)
        dev_tokens = sum(len(sentence.words) for sentence in dataset.dev)
        steps = min(len(dataset.train), math.ceil(tokens / settings.batch_tokens))
        # Embeddings that learn fast memorise the training names before the context is learned.
        self.optimizer_config = OptimizerConfig(table_rate=min(1, 0.1 * (200_000 / tokens) ** 0.4))
        self.plan = TrainingPlan(
            unit="tokens",
            steps_per_epoch=steps,
            default_epochs=default_epochs(tokens),
            validation_steps=10 + 0.6 * steps * dev_tokens / tokens,
            fingerprint=fingerprint(
                *self.inputs, self.path, dataset.vectors, str((dataset.dev, dataset.preprocessor.to_dict()))
            ),
        )
        example = lexicon.encode([list("abc"), list("de"), list("abcdefg")])
        architecture = f"{self.network.recurrent} {dataset.vectors.shape[1]} {self.network.pairs is None}"
        with clock.compiling():
            self.graph = export(self.network, example, architecture)

    def batches(self, random: np.random.Generator) -> list[Batch]:
        rows, lengths = self.swapper.retell(random)
        starts = starts_of(lengths)
        batches = shuffled_batches(lengths, self.plan.steps_per_epoch, random)
        words = self.recased[casing.draw_forms(lengths, random), self.inputs.tokens[rows]]
        places = [ranges(starts[batch], lengths[batch]) for batch in batches]
        return [(rows[own], lengths[batch], words[own]) for batch, own in zip(batches, places, strict=True)]

    def loss(self, batch: Batch, device: torch.device) -> tuple[Tensor, int]:
        rows, lengths, words = batch
        features = self.inputs.select(rows, lengths, words)
        emissions = self.network(*(torch.from_numpy(array).to(device) for array in features))
        return self.network.crf.loss(emissions, lengths, self.path[rows], SMOOTHING), len(rows)

    def bundle(self, weights: dict[str, np.ndarray]) -> Bundle:
        dataset = self.dataset
        weights |= dataset.learned.arrays()
        bundle = Bundle(
            "tag", dataset.settings.to_dict(), dataset.preprocessor.to_dict(), weights, {"scores": self.graph}
        )
        if self.dev_inputs is None:
            return bundle
        uncalibrated = dataclasses.replace(dataset.preprocessor, calibration=Calibration())
        found = SpanFinder(bundle, uncalibrated, dataset.settings.threads).by_sentence(self.dev_inputs)
        scores = scoring.score(dataset.dev, found, uncalibrated.scheme)
        bundle.scores = {name: scores[name] for name in ("f1", "precision", "recall", "accuracy")}
        bundle.preprocessor["calibration"] = Calibration.fit(*scoring.confidences_and_hits(dataset.dev, found))
        return bundle
