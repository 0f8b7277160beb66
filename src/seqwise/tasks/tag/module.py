"""The tagger's network, its batches and its loss."""

import dataclasses
import math
from contextlib import AbstractContextManager
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from seqwise.core.bundle import Bundle
from seqwise.core.clock import Clock
from seqwise.core.settings import NetworkSizes
from seqwise.data.batches import ranges, shuffled_batches, starts_of
from seqwise.features.text import casing
from seqwise.linear.calibration import Calibration
from seqwise.nn.embedders.words import FeatureCounts, WordEmbedder
from seqwise.nn.encoders import bidirectional_encoder
from seqwise.nn.export import export
from seqwise.nn.heads.crf import CRF
from seqwise.nn.layers import Dense, dropout, padding_to_align
from seqwise.nn.saved_names import SavedNames
from seqwise.tasks.tag import scoring
from seqwise.tasks.tag.dataset import Dataset, EntitySwapper
from seqwise.tasks.tag.predictor import SpanFinder
from seqwise.tasks.tag.settings import default_epochs
from seqwise.training.gradient import GradientTrainer, TrainingModule, gradient_trainer, inherit_weights
from seqwise.training.optimizer import OptimizerConfig
from seqwise.training.trainer import KEEP_LAST, TrainingPlan, fingerprint

WORD_SIZE = 64
AFFIX_SIZE = 64
AFFIX_SIZE_WITHOUT_VECTORS = 128  # Spelling then has to say more.

LABEL_SMOOTHING = 0.02
ENCODER_DROPOUT = 0.25

SAVED_NAMES = SavedNames({"embedder.affixes.": "cues.", "embedder.": ""})


class Batch(NamedTuple):
    rows: np.ndarray  # (N,) of the tokens, among those of all the training sentences
    lengths: np.ndarray  # (B,)
    words: np.ndarray  # (N,) the word that is shown for each token, which may be in another letter case
    is_caseless: np.ndarray  # (N,)


class TagNetwork(nn.Module):
    """An embedder, a bidirectional encoder, a linear output and a CRF."""

    def __init__(self, embedder: WordEmbedder, sizes: NetworkSizes, allowed_transitions: np.ndarray) -> None:
        super().__init__()
        self.dropout = sizes.dropout
        self.embedder = embedder
        self.recurrent = bidirectional_encoder(embedder.size, sizes)
        state_count = len(allowed_transitions) - 1  # The last row is the edge of a sentence.
        self.output = Dense(2 * sizes.hidden, state_count)
        self.crf = CRF(allowed_transitions)

    def forward(
        self,
        words: Tensor,
        cues: Tensor,  # The graph's inputs take these names, so the affixes keep the one that exports document.
        rows: Tensor,  # of the pretrained vectors
        tokens: Tensor,
        pairs: Tensor,
        lengths: Tensor,
        frozen: Tensor | None = None,
    ) -> Tensor:
        """Return the scores (N, K) of each state, for a batch of `WordFeatures`."""
        x = self.embedder(words, cues, rows, tokens, pairs, frozen)  # (N, D)
        x = dropout(x, self.dropout / 2, self.training)
        x, _ = self.recurrent.ragged(x, lengths)  # (N, 2H)
        return self.output(dropout(x, self.dropout, self.training))


def trainer_for(dataset: Dataset, clock: Clock) -> AbstractContextManager[GradientTrainer]:
    return gradient_trainer(lambda: TagModule(dataset, clock), dataset.settings, clock)


class TagModule(TrainingModule):
    network: TagNetwork

    def __init__(self, dataset: Dataset, clock: Clock) -> None:
        self.dataset = dataset
        settings = dataset.settings
        featurizer = dataset.preprocessor.featurizer
        states = dataset.preprocessor.states
        sentences = [sentence.words for sentence in dataset.train]
        self.inputs, self.case_variants = featurizer.encode_with_case_variants(sentences)
        self.caseless_frozen = featurizer.frozen_without_case(sentences)
        self.dev_inputs = None
        if dataset.dev:
            self.dev_inputs = featurizer.encode([sentence.words for sentence in dataset.dev])
        self.targets = np.concatenate([states.encode(one.spans, len(one.words)) for one in dataset.train])
        self.softening = self._softening()
        self.swapper = EntitySwapper(states, self.targets, self.inputs.lengths)

        self.network = TagNetwork(self._embedder(), settings.sizes(), states.allowed())
        inherit_weights(self.network, SAVED_NAMES.from_file(dataset.inherited, self.network))
        # Embeddings that learn fast memorise the training names before the context is learned.
        table_rate = min(1, 0.1 * (200_000 / len(self.targets)) ** 0.4)
        self.optimizer_config = OptimizerConfig(table_rate=table_rate)
        self.plan = self._plan()

        example = featurizer.encode([list("abc"), list("de"), list("abcdefg")]).graph_inputs()
        with clock.compiling():
            self.graph = export(self.network, example, str(self.network), SAVED_NAMES)

    def batches(self, random: np.random.Generator) -> list[Batch]:
        rows, lengths = self.swapper.swap(random)
        starts = starts_of(lengths)
        groups = shuffled_batches(lengths, self.plan.steps_per_epoch, random)
        cases = casing.draw_variants(lengths, random)
        words = self.case_variants[cases, self.inputs.tokens[rows]]
        batches = []
        for indices in groups:
            positions = ranges(starts[indices], lengths[indices])
            batches.append(
                Batch(rows[positions], lengths[indices], words[positions], cases[positions] == casing.CASELESS)
            )
        return batches

    def loss(self, batch: Batch, device: torch.device) -> tuple[Tensor, int]:
        features = self.inputs.select(batch.rows, batch.lengths, batch.words)
        if self.caseless_frozen is not None:
            features.frozen[batch.is_caseless] = self.caseless_frozen[batch.rows[batch.is_caseless]]
        inputs = [torch.from_numpy(array).to(device) for array in features.graph_inputs()]
        emissions = self.network(*inputs)
        loss = self.network.crf.loss(emissions, batch.lengths, self.targets[batch.rows], LABEL_SMOOTHING)
        if self.softening is not None:  # The gradient then pulls the CRF's marginals to the teacher's.
            loss = loss - (torch.from_numpy(self.softening[batch.rows]).to(emissions) * emissions).sum()
        return loss, len(batch.rows)

    def bundle(self, weights: dict[str, np.ndarray]) -> Bundle:
        dataset = self.dataset
        preprocessor = dataset.preprocessor
        arrays = SAVED_NAMES.to_file(weights) | dataset.learned.arrays()
        bundle = Bundle("tag", dataset.settings.to_dict(), preprocessor.to_dict(), arrays, {"scores": self.graph})
        preprocessor.featurizer.add_to(bundle)
        if dataset.teacher_scores:
            bundle.history["teacher_scores"] = dataset.teacher_scores
        if self.dev_inputs is None:
            return bundle
        uncalibrated = dataclasses.replace(preprocessor, calibration=Calibration())
        found = SpanFinder(bundle, uncalibrated, dataset.settings.threads).by_sentence(self.dev_inputs)
        scores = scoring.score(dataset.dev, found, preprocessor.scheme)
        bundle.scores = {name: scores[name] for name in ("f1", "precision", "recall", "accuracy")}
        confidences, hits = scoring.confidences_and_hits(dataset.dev, found)
        bundle.preprocessor["calibration"] = Calibration.fit(confidences, hits)
        return bundle

    def _softening(self) -> np.ndarray | None:
        """Return each token's soft target less its hard one (N, K), which is zero where people gave the tags."""
        soft = self.dataset.soft_targets
        if soft is None:
            return None
        differences = np.zeros((len(self.targets), soft.shape[1]), soft.dtype)
        rows = np.arange(len(self.targets))[-len(soft) :]
        differences[rows] = soft
        differences[rows, self.targets[rows]] -= 1
        return differences

    def _embedder(self) -> WordEmbedder:
        featurizer = self.dataset.preprocessor.featurizer
        inputs = self.inputs
        word_counts = np.bincount(inputs.words[inputs.tokens, 0], minlength=len(featurizer.words))
        affix_counts_by_case = [
            np.bincount(inputs.affixes[words].ravel(), minlength=len(featurizer.affixes))
            for words in self.case_variants
        ]
        pair_counts = None
        if featurizer.pairs.entries:
            pair_counts = np.bincount(inputs.pairs[:, 0], minlength=len(featurizer.pairs))

        pretrained_size = self.dataset.vectors.shape[1] + featurizer.frozen_size
        affix_size = AFFIX_SIZE_WITHOUT_VECTORS
        if pretrained_size:
            affix_size = AFFIX_SIZE + padding_to_align(pretrained_size)
        word_dropout = self.dataset.settings.sizes().dropout / 8
        return WordEmbedder(
            FeatureCounts(word_counts, np.max(affix_counts_by_case, 0), pair_counts),
            self.dataset.vectors,
            inputs.frozen,
            word_size=WORD_SIZE,
            affix_size=affix_size,
            word_dropout=word_dropout,
            vector_dropout=word_dropout,
            frozen_dropout=ENCODER_DROPOUT if featurizer.is_contextual else 0,
        )

    def _plan(self) -> TrainingPlan:
        dataset = self.dataset
        assert dataset.settings.batch_tokens is not None
        tokens = len(self.targets)
        dev_tokens = sum(len(sentence.words) for sentence in dataset.dev)
        steps = min(len(dataset.train), math.ceil(tokens / dataset.settings.batch_tokens))
        description = str((dataset.dev, dataset.preprocessor.to_dict()))
        return TrainingPlan(
            unit="tokens",
            steps_per_epoch=steps,
            default_epochs=default_epochs(tokens, has_encoder=dataset.preprocessor.featurizer.is_contextual),
            validation_steps=10 + 0.6 * steps * dev_tokens / tokens,  # its cost, in training steps
            fingerprint=fingerprint(*self.inputs, self.targets, dataset.vectors, description),
            chosen_by=KEEP_LAST if dataset.is_student else None,
        )
