"""What a tagger's report shows."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from operator import itemgetter

from seqwise.core.evaluation import MOST_CASES, NO_LABEL, Confusion, ExampleTable, Highlight, HighlightedText, Section
from seqwise.tasks.tag.scheme import Span
from seqwise.tasks.tag.scoring import Found
from seqwise.tasks.tag.sentences import Sentence

_CONTEXT = 25  # tokens shown on each side of a mistake
_AGREED_STRENGTH = -0.4  # pale blue
_DIFFERING_STRENGTH = 0.9  # orange


def sections(truth: Sequence[Sentence], found: Sequence[Found], labels: list[str], spaced: bool) -> list[Section]:
    """Return the confusion matrix of spans, and the sentences with the most confident wrong spans."""
    pairs: list[tuple[str, str]] = []
    mistakes = []
    for sentence, spans in zip(truth, found, strict=True):
        pairs += _confusion_pairs(sentence, spans)
        wrong = spans.keys() - sentence.spans
        if wrong:
            worst = max(sorted(wrong), key=spans.__getitem__)
            mistakes.append((spans[worst], worst, sentence, spans))
    mistakes.sort(key=itemgetter(0), reverse=True)
    separator = " " if spaced else ""
    rows = []
    for confidence, worst, sentence, spans in mistakes[:MOST_CASES]:
        true = _marked(sentence.words, sentence.spans, spans, worst, separator)
        predicted = _marked(sentence.words, spans, sentence.spans, worst, separator)
        rows.append({"true": true, "predicted": predicted, "confidence": confidence})
    note = f"{len(rows)} of the {len(mistakes):,} sentences with a wrong span. Orange spans are on one side only."
    return [
        Confusion.of(pairs, labels, f"Spans meet only if their edges are equal. Any other is paired with {NO_LABEL}."),
        ExampleTable("Most confident mistakes", note, rows),
    ]


def _confusion_pairs(sentence: Sentence, found: Found) -> Iterator[tuple[str, str]]:
    """Yield the true and predicted labels of each stretch that is a span on either side."""
    true = {(span.start, span.end): span.label for span in sentence.spans}
    predicted = {(span.start, span.end): span.label for span in found}
    for edges in true | predicted:
        yield true.get(edges, NO_LABEL), predicted.get(edges, NO_LABEL)
    for label in sentence.unreachable:
        yield label, NO_LABEL


def _marked(
    words: list[str], spans: Iterable[Span], others: Iterable[Span], around: Span, separator: str
) -> HighlightedText:
    """Return the words near `around`, with `spans` marked by whether they are among `others` too."""
    first = max(0, around.start - _CONTEXT)
    last = min(len(words), around.end + _CONTEXT)
    shown = words[first:last]
    offsets = [0, *accumulate(len(word) + len(separator) for word in shown)]
    agreed = set(others)
    marks = []
    for span in spans:
        if span.end <= first or span.start >= last:
            continue
        start = offsets[max(span.start, first) - first]
        end = offsets[min(span.end, last) - first] - len(separator)
        strength = _AGREED_STRENGTH if span in agreed else _DIFFERING_STRENGTH
        marks.append(Highlight(start, end, strength, span.label))
    return HighlightedText(separator.join(shown), marks)
