"""Whose fault a wrong output is: the search's if the model scores a reference higher, or else the model's."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from seqwise.core.evaluation import MOST_CASES, Cases
from seqwise.data.batches import Ragged, starts_of
from seqwise.decoding.beam import WIDEST, Search
from seqwise.decoding.generator import Generator, Output
from seqwise.metrics.bleu import References, is_match

_TOLERANCE = 1e-4  # Scores found in different batches agree this well.


def find_mistakes(
    generator: Generator,
    sources: Ragged,
    names: Sequence[str],
    outputs: Sequence[Output],
    references: References,
    search: Search,
    lower_case: bool = False,
) -> list[dict[str, Any]]:
    """A record of each wrong output. `names` say what the inputs were."""
    wrong = [index for index, output in enumerate(outputs) if not is_match(output.text, references[index], lower_case)]
    counts = np.array([len(references[index]) for index in wrong], int)
    texts = [reference for index in wrong for reference in references[index]]
    scores = [
        score for score, _ in generator.score_targets(sources.take(np.repeat(wrong, counts).astype(int)), texts, search)
    ]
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


def verdict(mistakes: list[dict[str, Any]], search: Search) -> dict[str, Any]:
    by_search = sum(mistake["fault"] == "search" for mistake in mistakes)
    advice = "Every output is right. Try harder inputs."
    if by_search > 0.2 * len(mistakes) and search.beam < WIDEST:
        advice = f"The search often misses what the model prefers. Try --beam {min(4 * search.beam, WIDEST)}."
    elif mistakes:
        advice = "Most faults are the model's, so a wider beam will not help. Try more data or more --minutes."
    return {
        "search_errors": by_search,
        "model_errors": len(mistakes) - by_search,
        "advice": advice,
        "mistakes": mistakes,
    }


def fault_sections(mistakes: list[dict[str, Any]]) -> list[Cases]:
    """The clearest cases of each kind."""

    def gap(mistake: dict[str, Any]) -> float:
        scores = mistake["output_score"], mistake["reference_score"]
        return 0 if None in scores else abs(scores[0] - scores[1])

    sections = []
    for fault, meaning in (
        ("search", "prefers the reference, but the beam lost it"),
        ("model", "prefers its own output"),
    ):
        own = sorted((mistake for mistake in mistakes if mistake["fault"] == fault), key=gap, reverse=True)
        rows = [{name: cell for name, cell in mistake.items() if name != "fault"} for mistake in own[: MOST_CASES // 2]]
        sections.append(Cases(f"{fault.title()} errors", f"{len(rows)} of {len(own):,}. The model {meaning}.", rows))
    return sections
