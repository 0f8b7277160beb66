"""Choose the learner for a method of training word vectors."""

import contextlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from seqwise.data.spill import Spill
from seqwise.errors import InputError, needing_extra
from seqwise.kernels.glove import PAIR
from seqwise.runtime.bundle import Bundle
from seqwise.runtime.threads import available_cores
from seqwise.tasks.embed.course import prepare
from seqwise.tasks.embed.glove import GloVe
from seqwise.tasks.embed.lock_free import LockFreeLearner, Method
from seqwise.tasks.embed.settings import EmbedSettings
from seqwise.tasks.embed.word2vec import Word2Vec
from seqwise.training.budget import Clock
from seqwise.training.learner import Learner
from seqwise.training.ranks import rank_count


@contextlib.contextmanager
def learner_for(
    data: list[Any], dev: list[Any] | None, settings: EmbedSettings, parent: Bundle | None, clock: Clock
) -> Iterator[Learner]:
    if rank_count() > 1 and settings.method != "nplm":
        raise InputError("word2vec and GloVe train on one machine's cores. Run this without torchrun.")
    with prepare(data, dev, settings, parent) as course, contextlib.ExitStack() as stack:
        if settings.method == "nplm":
            with needing_extra("train", "--method nplm"):
                from seqwise.tasks.embed.nplm import nplm_learner
            yield stack.enter_context(nplm_learner(course, clock))
            return
        threads = settings.threads or available_cores()
        is_glove = settings.method == "glove"
        method: Method = (
            GloVe(course, stack.enter_context(Spill(PAIR)), threads) if is_glove else Word2Vec(course, threads)
        )
        yield LockFreeLearner(method, course, stack.enter_context(ThreadPoolExecutor(threads)), clock)
