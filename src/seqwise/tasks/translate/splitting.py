"""Now and then show a subword as its two halves, so that rare words' pieces are learned in common words too."""

import numpy as np

from seqwise.data.batches import Ragged
from seqwise.data.units import Units


class Splitter:
    def __init__(self, units: Units, rate: float) -> None:
        rows, self.rate = units.vocabulary.rows, rate * (units.unit == "subword")
        self.halves = np.zeros((len(units.vocabulary), 2), np.int64)  # zeros, for a token that has none
        for token, row in rows.items() if self.rate else ():
            cuts = [at for at in range(2, len(token)) if token[:at] in rows and token[at:] in rows]
            if cuts:
                at = min(cuts, key=lambda at: abs(2 * at - len(token)))
                self.halves[row] = rows[token[:at]], rows[token[at:]]

    def __call__(self, texts: Ragged, random: np.random.Generator) -> Ragged:
        ids, halves = texts.values, self.halves[texts.values]
        is_split = (random.random(len(ids)) < self.rate) & (halves[:, 0] > 0)
        values = np.insert(np.where(is_split, halves[:, 1], ids), np.flatnonzero(is_split), halves[is_split, 0])
        return Ragged(values, texts.lengths + np.bincount(texts.owners()[is_split], minlength=len(texts.lengths)))
