"""A student's data: the labelled sentences, and unlabelled texts with the teacher's spans and probabilities."""

from dataclasses import replace

import numpy as np

from seqwise.core.bundle import Bundle
from seqwise.core.clock import Clock
from seqwise.data.batches import Ragged
from seqwise.linear.calibration import Calibration
from seqwise.tasks.tag.dataset import Dataset
from seqwise.tasks.tag.predictor import Preprocessor, SpanFinder
from seqwise.tasks.tag.sentences import Sentence, cut_sentence
from seqwise.tasks.tag.settings import TagSettings
from seqwise.training.distillation import teacher_answers
from seqwise.training.pretrained import student_embedder


def student_dataset(teacher_data: Dataset, teacher: Bundle, settings: TagSettings, clock: Clock) -> Dataset:
    """Let the teacher label the unlabelled texts, and return them together with its own data."""
    preprocessor = Preprocessor.from_bundle(teacher, settings.threads)
    featurizer = preprocessor.featurizer
    find = SpanFinder(teacher, preprocessor, settings.threads)

    def answer(texts: list[str]) -> list[tuple[Sentence, np.ndarray]]:
        sentences = list(map(preprocessor.tokenizer.split, texts))
        inputs = featurizer.encode(sentences)
        marginals = np.empty((len(inputs.tokens), len(preprocessor.states)), np.float16)
        tagged = map(Sentence, sentences, map(list, find.by_sentence(inputs, marginals)))
        return list(zip(tagged, Ragged(marginals, inputs.lengths).split(), strict=True))

    answers, marginals = zip(*teacher_answers(answer, teacher_data.unlabelled, settings, clock), strict=True)
    train = teacher_data.train + [piece for sentence in answers for piece in cut_sentence(sentence)]
    sentences = [sentence.words for sentence in train]
    student = replace(featurizer, embedder=student_embedder(featurizer.embedder, clock)).fit(sentences)
    return replace(
        teacher_data,
        settings=replace(settings, most_unlabelled=len(answers)).sized_for(sum(map(len, sentences))),
        preprocessor=replace(preprocessor, featurizer=student, calibration=Calibration()),
        train=train,
        inherited={},
        teacher_scores=teacher.scores,
        soft_targets=np.concatenate(marginals),
    )
