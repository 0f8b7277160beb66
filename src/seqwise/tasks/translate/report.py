"""What a translator's report shows besides its errors."""

from collections.abc import Sequence

import numpy as np

from seqwise.core.evaluation import Cases, HeatMap
from seqwise.data.batches import Ragged
from seqwise.decoding.beam import Search
from seqwise.decoding.generator import Attention, Generator
from seqwise.features.text.reversible_tokenizer import ReversibleTokenizer
from seqwise.metrics.bleu import bleu, is_match, tokenizer_for

# tokens on a side
_MAPS = 6
_LARGEST_MAP = 45
_LENGTH_GROUPS = 5


def scores_by_length(
    lengths: np.ndarray, outputs: Sequence[str], references: Sequence[Sequence[str]]
) -> dict[str, dict[str, float]]:
    """For groups of inputs of about equal number, named by their lengths in tokens."""
    edges = np.unique(np.quantile(lengths, np.linspace(0, 1, _LENGTH_GROUPS + 1)[1:], method="lower"))
    tokenizer = tokenizer_for(references)
    scores = {}
    for rows in (np.flatnonzero(edges.searchsorted(lengths) == group) for group in range(len(edges))):
        own = [outputs[row] for row in rows.tolist()]
        theirs = [references[row] for row in rows.tolist()]
        scores[f"{lengths[rows].min()} to {lengths[rows].max()}"] = {
            "bleu": bleu(own, theirs, tokenizer),
            "exact_match": sum(map(is_match, own, theirs)) / len(rows),
            "inputs": len(rows),
        }
    return scores


def attention_of(
    generator: Generator, tokenizer: ReversibleTokenizer, sources: Ragged, texts: Sequence[str], outputs: Sequence[str]
) -> list[Attention]:
    def tokens(side: ReversibleTokenizer, text: str) -> list[str]:
        return [*side.spellings(side.split([text])[0]), "∎"]

    return [
        Attention(tokens(tokenizer, text), tokens(generator.tokenizer, output), weights.astype(float).round(4).tolist())
        for text, output, (_, weights) in zip(
            texts, outputs, generator.score_targets(sources, outputs, Search()), strict=True
        )
    ]


def attention_maps(
    generator: Generator, tokenizer: ReversibleTokenizer, texts: Sequence[str], sources: Ragged, outputs: Sequence[str]
) -> Cases:
    fitting = [row for row, text in enumerate(outputs) if sources.lengths[row] <= _LARGEST_MAP and text]
    chosen = (fitting or list(range(len(outputs))))[:_MAPS]
    rows = []
    cut = slice(2 * _LARGEST_MAP)
    shown = [texts[row] for row in chosen], [outputs[row] for row in chosen]
    for text, output, one in zip(
        *shown, attention_of(generator, tokenizer, sources.take(np.array(chosen)), *shown), strict=True
    ):
        heat = HeatMap(one.output[cut], one.input[cut], np.array(one.weights, ndmin=2)[cut, cut])
        rows.append({"attention": heat, "input": text, "output": output})
    return Cases(
        "Attention", "Each row is a token of the output, shaded where it looked in the input. ∎ is the end.", rows
    )
