"""Sort wrong outputs into search errors, where the model scores a reference higher, and model errors."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from seqwise.core.evaluation import MOST_CASES, ExampleTable
from seqwise.data.batches import Ragged, starts_of
from seqwise.decoding.beam import WIDEST, SearchOptions
from seqwise.decoding.generator import Generator, Output
from seqwise.metrics.bleu import References, is_match

_TOLERANCE = 1e-4  # Scores found in different batches agree this well.
_MANY_SEARCH_ERRORS = 0.2  # as a share of all mistakes
_MEANINGS = {"search": "prefers the reference, but the beam lost it", "model": "prefers its own output"}


def find_mistakes(
    generator: Generator,
    sources: Ragged,
    names: Sequence[str],
    outputs: Sequence[Output],
    references: References,
    search: SearchOptions,
    lower_case: bool = False,
) -> list[dict[str, Any]]:
    """Return a record of each wrong output. `names` say what the inputs were."""
    wrong = [index for index, output in enumerate(outputs) if not is_match(output.text, references[index], lower_case)]
    counts = np.array([len(references[index]) for index in wrong], int)
    texts = [reference for index in wrong for reference in references[index]]
    repeated_sources = sources.take(np.repeat(wrong, counts).astype(int))
    scores = [score for score, _ in generator.score_targets(repeated_sources, texts, search)]
    mistakes = []
    for index, start, count in zip(wrong, starts_of(counts), counts, strict=True):
        best = start + int(np.argmax(scores[start : start + count]))
        output = outputs[index]
        is_search = output.score is not None and scores[best] > output.score + _TOLERANCE
        mistakes.append(
            {
                "fault": "search" if is_search else "model",
                "input": names[index],
                "output": output.text,
                "reference": texts[best],
                "output_score": output.score,
                "reference_score": scores[best] if np.isfinite(scores[best]) else None,
            }
        )
    return mistakes


def verdict(mistakes: list[dict[str, Any]], search: SearchOptions) -> dict[str, Any]:
    """Count the errors of each kind, and advise what to try next."""
    by_search = sum(mistake["fault"] == "search" for mistake in mistakes)
    if not mistakes:
        advice = "Every output is right. Try harder inputs."
    elif by_search > _MANY_SEARCH_ERRORS * len(mistakes) and search.beam < WIDEST:
        advice = f"The search often misses what the model prefers. Try --beam {min(4 * search.beam, WIDEST)}."
    else:
        advice = "Most faults are the model's, so a wider beam will not help. Try more data or more --minutes."
    return {
        "search_errors": by_search,
        "model_errors": len(mistakes) - by_search,
        "advice": advice,
        "mistakes": mistakes,
    }


def fault_sections(mistakes: list[dict[str, Any]]) -> list[ExampleTable]:
    """Return a report section for each kind of error, with its clearest cases."""

    def gap(mistake: dict[str, Any]) -> float:
        scores = mistake["output_score"], mistake["reference_score"]
        return 0 if None in scores else abs(scores[0] - scores[1])

    sections = []
    for fault, meaning in _MEANINGS.items():
        own = [mistake for mistake in mistakes if mistake["fault"] == fault]
        clearest = sorted(own, key=gap, reverse=True)[: MOST_CASES // 2]
        rows = [{name: cell for name, cell in mistake.items() if name != "fault"} for mistake in clearest]
        sections.append(
            ExampleTable(f"{fault.title()} errors", f"{len(rows)} of {len(own):,}. The model {meaning}.", rows)
        )
    return sections
