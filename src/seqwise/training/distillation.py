"""Teach a small recurrent student with a model that has a pretrained encoder, on texts that have no labels."""

import logging
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from seqwise.core.bundle import Bundle
from seqwise.core.clock import Clock
from seqwise.core.settings import PretrainedTextSettings, Settings
from seqwise.core.torchrun import rank_count
from seqwise.data.batches import chunks
from seqwise.data.splits import warn_if_little
from seqwise.errors import InputError
from seqwise.features.embedders.transformer import GRAPH
from seqwise.io.sources import as_list, is_path, name_of
from seqwise.training.loop import Loop
from seqwise.training.trainer import Trainer

LEAST_STUDENT_DEV = 10  # A student cannot be cross-validated, so even a small dev split is worth its cost.
LEAST_TEXTS = 200

_USEFUL_TEXTS = 2000
_LABELLING_SHARE = 0.6  # of --minutes, by which the teacher stops
_MOST_CHARACTERS = 2_000_000  # without --minutes: about two minutes of the teacher's time
_CHUNK_CHARACTERS = 30_000
_QUIET_SECONDS = 15

Answer = TypeVar("Answer")

log = logging.getLogger(__name__)


def read_unlabelled(
    settings: PretrainedTextSettings,
    parent: Bundle | None,
    labelled: Iterable[str],
    read: Callable[[Path], Iterable[str]],
) -> list[str]:
    """Return the distinct texts of --unlabelled in random order, without those that are `labelled`."""
    if not settings.unlabelled:
        return []
    if parent and GRAPH not in parent.graphs:
        raise InputError("The --from model has no encoder to teach with. Give --pretrained in place of --from.")
    if not settings.pretrained:
        raise InputError("--unlabelled needs an encoder to teach with. Add --pretrained, which fetches one.")
    if rank_count() > 1:
        raise InputError("--unlabelled trains in one process. Leave out torchrun.")
    sources = as_list(settings.unlabelled)
    texts: dict[str, str] = {}
    for source in sources:
        if not is_path(source) or not os.path.exists(source):  # noqa: PTH110 (A long text would make `Path` raise.)
            raise InputError(
                f"{source!s:.200}: there is no such file. Give --unlabelled the path of a file or a folder."
            )
        texts |= {_key(text): text for text in read(Path(source))}
    for text in ["", *labelled]:  # A dev text that the student had read would flatter its score.
        texts.pop(_key(text), None)
    if len(texts) < LEAST_TEXTS:
        raise InputError(
            f"{name_of(sources)}: found {len(texts):,} texts besides the labelled ones, too few to teach a student. "
            f"Give {_USEFUL_TEXTS:,} or more, or leave out --unlabelled."
        )
    distinct = list(texts.values())
    log.info("%s: %s unlabelled texts, such as %r.", name_of(sources), f"{len(texts):,}", distinct[0][:60])
    return [distinct[index] for index in np.random.default_rng(0).permutation(len(distinct))]


def train_teacher(opening: AbstractContextManager[Trainer], settings: Settings, clock: Clock) -> Bundle:
    """Train for the usual number of steps, whatever the budget, so that `--resume` gets the same teacher."""
    log.info("Training the teacher.")
    unbudgeted = replace(settings, minutes=None, epochs=None, steps=None, resume=False)
    with opening as trainer:
        return Loop(trainer, unbudgeted, None, clock).train(lambda _: None)


def teacher_answers(
    answer: Callable[[list[str]], Sequence[Answer]], texts: list[str], settings: PretrainedTextSettings, clock: Clock
) -> list[Answer]:
    """Return the teacher's answers for the first texts: as many as the settings allow."""
    answers: list[Answer] = []
    characters = 0
    last_note = clock()
    for chunk in chunks(texts[: settings.most_unlabelled], size=_CHUNK_CHARACTERS):
        answers += answer(chunk)
        characters += sum(map(len, chunk))
        if settings.most_unlabelled is None and _is_enough(characters, settings, clock):
            break
        if clock() - last_note > _QUIET_SECONDS:
            last_note = clock()
            log.info("The teacher has labelled %s texts.", f"{len(answers):,}")
    log.info("The student learns from %s of the %s unlabelled texts.", f"{len(answers):,}", f"{len(texts):,}")
    if len(answers) < len(texts) and settings.most_unlabelled is None:
        log.info("More --minutes would read more.")
    warn_if_little(len(answers), _USEFUL_TEXTS, "unlabelled texts")
    return answers


def _is_enough(characters: int, settings: Settings, clock: Clock) -> bool:
    if settings.minutes is None:
        return characters >= _MOST_CHARACTERS
    return clock() >= _LABELLING_SHARE * 60 * settings.minutes


def _key(text: str) -> str:
    return "".join(text.lower().split())
