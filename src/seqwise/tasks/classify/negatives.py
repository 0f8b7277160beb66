"""Negatives for a file of DNA positives alone."""

import numpy as np

from seqwise.data.batches import Ragged
from seqwise.errors import InputError
from seqwise.tasks.classify.examples import Example


def with_negatives(train: list[Example], dev: list[Example], name: str) -> tuple[list[Example], list[Example]]:
    """Each split, then a shuffled twin of each of its positives. A dev split that has negatives is left as it is."""
    positive, *others = {example.labels for example in train}
    if others or len(positive) != 1:
        raise InputError(
            f"{name}: --shuffled-negatives is for positives alone, but there are several labels. Leave it out."
        )
    negative = ({"1": "0", "positive": "negative", "true": "false"}.get(positive[0].lower(), "shuffled"),)
    random = np.random.default_rng(0)

    def twins(examples: list[Example]) -> list[Example]:
        from seqwise.kernels.shuffling import shuffle_keeping_pairs

        letters = Ragged.of([np.frombuffer(example.input.upper().encode(), np.uint8) for example in examples])
        shuffled = Ragged(shuffle_keeping_pairs(*letters, random), letters.lengths).split()
        return [
            e._replace(input=new.tobytes().decode(), labels=negative) for e, new in zip(examples, shuffled, strict=True)
        ]

    lacks_negatives = dev and all(example.labels == positive for example in dev)
    return train + twins(train), dev + twins(dev) if lacks_negatives else dev
