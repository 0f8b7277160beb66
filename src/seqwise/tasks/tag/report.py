"""What a tagger's report shows."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

from seqwise.core.evaluation import MOST_CASES, NO_LABEL, Cases, Confusion, Mark, Marked, Section
from seqwise.tasks.tag.scheme import Span
from seqwise.tasks.tag.scoring import Found
from seqwise.tasks.tag.sentences import Sentence

_CONTEXT = 25  # tokens shown on each side of a mistake


def sections(truth: Sequence[Sentence], found: Sequence[Found], labels: list[str], spaced: bool) -> list[Section]:
    pairs = [pair for sentence, spans in zip(truth, found, strict=True) for pair in _pairs(sentence, spans)]
    mistakes = []
    for sentence, spans in zip(truth, found, strict=True):
        if wrong := spans.keys() - sentence.spans:
            worst = max(sorted(wrong), key=spans.__getitem__)
            mistakes.append((spans[worst], worst, sentence, spans))
    rows = []
    for confidence, worst, sentence, spans in sorted(mistakes, key=lambda mistake: -mistake[0])[:MOST_CASES]:
        true = _marked(sentence.words, sentence.spans, spans, worst, spaced)
        rows.append(
            {
                "true": true,
                "predicted": _marked(sentence.words, spans, sentence.spans, worst, spaced),
                "confidence": confidence,
            }
        )
    note = f"{len(rows)} of the {len(mistakes):,} sentences with a wrong span. Orange spans are on one side only."
    return [
        Confusion.of(pairs, labels, f"Spans meet only if their edges are equal. Any other is paired with {NO_LABEL}."),
        Cases("Most confident mistakes", note, rows),
    ]


def _pairs(sentence: Sentence, found: Found) -> Iterator[tuple[str, str]]:
    true, predicted = ({span[:2]: span.label for span in spans} for spans in (sentence.spans, found))
    yield from ((true.get(edges, NO_LABEL), predicted.get(edges, NO_LABEL)) for edges in true | predicted)
    yield from ((label, NO_LABEL) for label in sentence.unreachable)


def _marked(words: list[str], spans: Iterable[Span], others: Iterable[Span], around: Span, spaced: bool) -> Marked:
    first = max(0, around.start - _CONTEXT)
    last = min(len(words), around.end + _CONTEXT)
    shared = set(others)
    starts = [0, *accumulate(len(word) + spaced for word in words[first:last])]
    marks = [
        Mark(
            starts[max(span.start, first) - first],
            starts[min(span.end, last) - first] - spaced,
            -0.4 if span in shared else 0.9,
            span.label,
        )
        for span in spans
        if span.start < last and span.end > first
    ]
    return Marked((" " * spaced).join(words[first:last]), marks)
