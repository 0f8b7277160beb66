"""What a translator's report shows besides its errors."""

from collections.abc import Sequence

import numpy as np

from seqwise.core.evaluation import ExampleTable, HeatMap
from seqwise.data.batches import Ragged
from seqwise.decoding.beam import SearchOptions
from seqwise.decoding.generator import Attention, Generator
from seqwise.features.text.reversible_tokenizer import ReversibleTokenizer
from seqwise.metrics.bleu import bleu, is_match, tokenizer_for

_MAPS = 6
_LARGEST_MAP = 45  # input tokens. Longer inputs are shown only if there are no others.
_MOST_TOKENS = 2 * _LARGEST_MAP  # on either side of a map
_END = "∎"
_LENGTH_GROUPS = 5


def scores_by_length(
    lengths: np.ndarray, outputs: Sequence[str], references: Sequence[Sequence[str]]
) -> dict[str, dict[str, float]]:
    """Return scores for groups of about equally many inputs, named by their lengths in tokens."""
    quantiles = np.linspace(0, 1, _LENGTH_GROUPS + 1)[1:]
    upper_edges = np.unique(np.quantile(lengths, quantiles, method="lower"))
    groups = upper_edges.searchsorted(lengths)
    tokenizer = tokenizer_for(references)
    scores = {}
    for group in range(len(upper_edges)):
        rows = np.flatnonzero(groups == group)
        group_outputs = [outputs[row] for row in rows.tolist()]
        group_references = [references[row] for row in rows.tolist()]
        scores[f"{lengths[rows].min()} to {lengths[rows].max()}"] = {
            "bleu": bleu(group_outputs, group_references, tokenizer),
            "exact_match": sum(map(is_match, group_outputs, group_references)) / len(rows),
            "inputs": len(rows),
        }
    return scores


def attention_of(
    generator: Generator, tokenizer: ReversibleTokenizer, sources: Ragged, texts: Sequence[str], outputs: Sequence[str]
) -> list[Attention]:
    """Return the attention of each output's tokens over its input's."""
    scored = generator.score_targets(sources, outputs, SearchOptions())
    attentions = []
    for text, output, (_, weights) in zip(texts, outputs, scored, strict=True):
        rounded = weights.astype(float).round(4).tolist()
        attentions.append(Attention(_tokens(tokenizer, text), _tokens(generator.tokenizer, output), rounded))
    return attentions


def attention_maps(
    generator: Generator, tokenizer: ReversibleTokenizer, texts: Sequence[str], sources: Ragged, outputs: Sequence[str]
) -> ExampleTable:
    """Return a table of heat maps for the first few translations that are small enough to read."""
    fitting = [row for row, output in enumerate(outputs) if output and sources.lengths[row] <= _LARGEST_MAP]
    candidates = fitting or list(range(len(outputs)))
    chosen = candidates[:_MAPS]
    chosen_texts = [texts[row] for row in chosen]
    chosen_outputs = [outputs[row] for row in chosen]
    attentions = attention_of(generator, tokenizer, sources.take(np.array(chosen)), chosen_texts, chosen_outputs)
    rows = []
    for text, output, attention in zip(chosen_texts, chosen_outputs, attentions, strict=True):
        weights = np.array(attention.weights, ndmin=2)[:_MOST_TOKENS, :_MOST_TOKENS]
        heat_map = HeatMap(attention.output[:_MOST_TOKENS], attention.input[:_MOST_TOKENS], weights)
        rows.append({"attention": heat_map, "input": text, "output": output})
    note = f"Each row is a token of the output, shaded where it looked in the input. {_END} is the end."
    return ExampleTable("Attention", note, rows)


def _tokens(tokenizer: ReversibleTokenizer, text: str) -> list[str]:
    return [*tokenizer.spellings(tokenizer.split([text])[0]), _END]
