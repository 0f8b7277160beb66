"""What a language model's report shows."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from seqwise.core.evaluation import MOST_CASES, Cases, Mark, Marked, Section
from seqwise.data.batches import Ragged
from seqwise.features.text.reversible_tokenizer import ReversibleTokenizer
from seqwise.tasks.lm.predictor import Scored

_MOST_TOKENS = 600  # shown of a line
_LEAST_TOKENS = 4  # in a line that is ranked


def sections(scored: Scored, tokenizer: ReversibleTokenizer) -> list[Section]:
    surprises, is_unknown = (
        Ragged(part, scored.lengths).split() for part in (-scored.conventional, scored.spelling > 0)
    )
    means = np.array([line.mean() for line in surprises])
    low, high = np.quantile(-scored.conventional, [0.3, 0.99])

    def cases(title: str, chosen: Sequence[int]) -> Cases:
        rows = []
        for line in chosen[:MOST_CASES]:
            spellings = tokenizer.spellings(scored.lines[line][:_MOST_TOKENS])
            strengths = np.where(is_unknown[line], -0.6, np.interp(surprises[line], [low, high], [0, 1])).tolist()
            marks = [
                Mark(end - len(text.lstrip() or text), end, strength)
                for text, end, strength in zip(spellings, accumulate(map(len, spellings)), strengths, strict=False)
            ]
            is_cut = len(scored.lines[line]) > _MOST_TOKENS
            rows.append({"text": Marked("".join(spellings) + " …" * is_cut, marks), "perplexity": np.exp(means[line])})
        return Cases(title, "The deeper the orange, the more a token surprised the model. Blue ones are unknown.", rows)

    ranked = [line for line in (-means).argsort(kind="stable").tolist() if scored.lengths[line] > _LEAST_TOKENS]
    filled = np.flatnonzero(scored.lengths > 1).tolist()
    return [cases("The first lines", filled), cases("The most surprising lines", ranked[: MOST_CASES // 2])]
