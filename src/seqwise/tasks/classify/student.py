"""A student's data: the labelled examples, and unlabelled texts with the teacher's probabilities."""

from dataclasses import replace

import numpy as np

from seqwise.core.bundle import Bundle
from seqwise.core.clock import Clock
from seqwise.features.text.featurizer import TextFeaturizer
from seqwise.linear.propagation import propagate
from seqwise.linear.stacking import Stacker
from seqwise.tasks.classify.dataset import Dataset
from seqwise.tasks.classify.predictor import Preprocessor, Scorer
from seqwise.tasks.classify.settings import ClassifySettings
from seqwise.training.distillation import teacher_answers
from seqwise.training.pretrained import student_embedder

_DROPOUT = 0.25


def student_dataset(teacher_data: Dataset, teacher: Bundle, settings: ClassifySettings, clock: Clock) -> Dataset:
    """Let the teacher label the unlabelled texts, and return them together with its own data."""
    preprocessor = Preprocessor.from_bundle(teacher, settings.threads)
    featurizer = preprocessor.featurizer
    assert isinstance(featurizer, TextFeaturizer)
    scorer = Scorer(teacher, preprocessor, settings.threads)

    def answer(texts: list[str]) -> list[tuple[np.ndarray, np.ndarray]]:
        inputs = featurizer.encode(texts)
        probabilities = np.exp(scorer.log_probabilities(inputs), dtype=np.float32)
        return list(zip(featurizer.sentence_vectors(inputs), probabilities, strict=True))

    pairs = teacher_answers(answer, teacher_data.unlabelled, settings, clock)
    vectors, probabilities = map(np.array, zip(*pairs, strict=True))
    human_targets = teacher_data.probabilities(np.arange(len(teacher_data.train)))
    answers = propagate(featurizer.sentence_vectors(teacher_data.inputs), human_targets, vectors, probabilities)

    texts = [example.input for example in teacher_data.train] + teacher_data.unlabelled[: len(answers)]
    table = student_embedder(featurizer.words.embedder, clock)
    student = replace(featurizer, words=replace(featurizer.words, embedder=table))
    student = student.with_words_of(student.split(texts))
    inputs = student.encode(texts)
    settings = replace(settings, kind="text", most_unlabelled=len(answers)).with_defaults(dropout=_DROPOUT)
    return replace(
        teacher_data,
        settings=settings.sized_for(len(texts), len(inputs.values)),
        preprocessor=replace(preprocessor, featurizer=student, stacker=Stacker()),
        inputs=inputs,
        targets=np.vstack([teacher_data.targets, preprocessor.labels.chosen(answers)]),
        soft_targets=np.vstack([human_targets, answers]),
        sample_weight=np.append(teacher_data.sample_weight, np.ones(len(answers))),
        inherited={},
        is_new=np.ones(len(texts), bool),
        teacher_scores=teacher.scores,
    )
