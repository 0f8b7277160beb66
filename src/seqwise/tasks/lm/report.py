"""What a language model's report shows."""

from collections.abc import Sequence

import numpy as np

from seqwise.core.evaluation import MOST_CASES, ExampleTable, Highlight, HighlightedText, Section
from seqwise.data.batches import Ragged
from seqwise.features.text.reversible_tokenizer import ReversibleTokenizer
from seqwise.tasks.lm.predictor import TokenScores

_MOST_TOKENS = 600  # shown of a line
_LEAST_TOKENS = 4  # in a line that is ranked
_TINTED_QUANTILES = (0.3, 0.99)  # of surprisal, between which the orange deepens
_UNKNOWN_STRENGTH = -0.6  # blue
_HOW_TO_READ = "The deeper the orange, the more a token surprised the model. Blue ones are unknown."


def sections(scored: TokenScores, tokenizer: ReversibleTokenizer) -> list[Section]:
    """Return the first lines and the most surprising ones, with each token coloured by its surprisal."""
    surprisals = -scored.log_probabilities
    strengths = np.interp(surprisals, np.quantile(surprisals, _TINTED_QUANTILES), [0, 1])
    is_unknown = scored.spelling_costs > 0
    strengths[is_unknown] = _UNKNOWN_STRENGTH
    line_strengths = Ragged(strengths, scored.lengths).split()
    mean_surprisals = np.array([line.mean() for line in Ragged(surprisals, scored.lengths).split()])

    def table(title: str, lines: Sequence[int]) -> ExampleTable:
        rows = []
        for line in lines[:MOST_CASES]:
            spellings = tokenizer.spellings(scored.lines[line][:_MOST_TOKENS])
            is_cut = len(scored.lines[line]) > _MOST_TOKENS
            text = _marked(spellings, line_strengths[line].tolist(), is_cut)
            rows.append({"text": text, "perplexity": np.exp(mean_surprisals[line])})
        return ExampleTable(title, _HOW_TO_READ, rows)

    most_surprising_first = (-mean_surprisals).argsort(kind="stable").tolist()
    ranked = [line for line in most_surprising_first if scored.lengths[line] > _LEAST_TOKENS]
    not_blank = np.flatnonzero(scored.lengths > 1).tolist()
    return [table("The first lines", not_blank), table("The most surprising lines", ranked[: MOST_CASES // 2])]


def _marked(spellings: Sequence[str], strengths: Sequence[float], is_cut: bool) -> HighlightedText:
    marks = []
    end = 0
    for spelling, strength in zip(spellings, strengths, strict=False):
        end += len(spelling)
        visible = spelling.lstrip() or spelling  # The space before a word is left unmarked.
        marks.append(Highlight(end - len(visible), end, strength))
    text = "".join(spellings)
    return HighlightedText(f"{text} …" if is_cut else text, marks)
