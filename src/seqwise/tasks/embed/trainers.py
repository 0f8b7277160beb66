"""Choose the trainer for a method of training word vectors."""

import contextlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from seqwise.core.bundle import Bundle
from seqwise.core.clock import Clock
from seqwise.core.threads import available_cores
from seqwise.core.torchrun import rank_count
from seqwise.data.disk_array import DiskArray
from seqwise.errors import InputError, needing_extra
from seqwise.kernels.glove import PAIR
from seqwise.tasks.embed.dataset import prepare
from seqwise.tasks.embed.glove import GloVe
from seqwise.tasks.embed.hogwild import HogwildTrainer, Method
from seqwise.tasks.embed.settings import EmbedSettings
from seqwise.tasks.embed.word2vec import Word2Vec
from seqwise.training.trainer import Trainer


@contextlib.contextmanager
def trainer_for(
    data: list[Any], dev: list[Any] | None, settings: EmbedSettings, parent: Bundle | None, clock: Clock
) -> Iterator[Trainer]:
    if rank_count() > 1 and settings.method != "nplm":
        raise InputError("word2vec and GloVe train on one machine's cores. Run this without torchrun.")
    with prepare(data, dev, settings, parent) as dataset, contextlib.ExitStack() as stack:
        if settings.method == "nplm":
            with needing_extra("train", "--method nplm"):
                from seqwise.tasks.embed.module import nplm_trainer
            yield stack.enter_context(nplm_trainer(dataset, clock))
            return
        threads = settings.threads or available_cores()
        method: Method
        if settings.method == "glove":
            cooccurrences = stack.enter_context(DiskArray(PAIR))
            method = GloVe(dataset, cooccurrences, threads)
        else:
            method = Word2Vec(dataset, threads)
        pool = stack.enter_context(ThreadPoolExecutor(threads))
        yield HogwildTrainer(method, dataset, pool, clock)
