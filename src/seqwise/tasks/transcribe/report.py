"""What a recogniser's report shows."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from pathlib import PurePath

from seqwise.core.evaluation import MOST_CASES, ExampleTable, Highlight, HighlightedText, Section, SpectrogramPlot
from seqwise.features.audio.spectrogram import FRAMES_A_SECOND, log_mels
from seqwise.features.text.tokenizer import bounds_in
from seqwise.io.audio.reading import read_sound
from seqwise.io.sources import is_path
from seqwise.metrics.error_rates import as_spoken, error_rates, words_of
from seqwise.tasks.transcribe.formats import TranscribeExample
from seqwise.tasks.transcribe.predictor import Transcript

# spectrograms
_FIRST_SHOWN = 4
_WORST_SHOWN = 2
_SECONDS_SHOWN = 8


def sections(clips: Sequence[TranscribeExample], transcripts: Sequence[Transcript]) -> list[Section]:
    """Return spectrograms with the recognised words, and the clips with the most errors."""
    rates = [error_rates([clip.target], [transcript.text]) for clip, transcript in zip(clips, transcripts, strict=True)]
    counts = [rate["substitutions"] + rate["deletions"] + rate["insertions"] for rate in rates]
    wrong = [row for row, count in enumerate(counts) if count > 0]
    wrong.sort(key=lambda row: -counts[row])
    errors = [
        {
            "clip": _name(clips[row]),
            "said": _differing(clips[row].target, transcripts[row].text),
            "heard": _differing(transcripts[row].text, clips[row].target),
            "errors": counts[row],
        }
        for row in wrong[:MOST_CASES]
    ]
    first = range(min(_FIRST_SHOWN, len(clips)))
    shown = dict.fromkeys([*first, *wrong[:_WORST_SHOWN]])
    pictures = [{"clip": _name(clips[row]), "alignment": _spectrogram(clips[row], transcripts[row])} for row in shown]
    return [
        ExampleTable(
            "Alignments",
            f"The first clips and the worst, up to {_SECONDS_SHOWN} s of each. High sounds are at the top.",
            pictures,
        ),
        ExampleTable("Worst errors", f"{len(errors)} of the {len(wrong):,} clips with a wrong word.", errors),
    ]


def _name(clip: TranscribeExample) -> str:
    return PurePath(clip.input).name if is_path(clip.input) else clip.place


def _spectrogram(clip: TranscribeExample, transcript: Transcript) -> SpectrogramPlot:
    frames = next(log_mels(read_sound(clip.input)), None)
    if frames is not None:
        frames = frames[: _SECONDS_SHOWN * FRAMES_A_SECOND]
    spans = [(word.start * FRAMES_A_SECOND, word.end * FRAMES_A_SECOND, word.text) for word in transcript.words]
    return SpectrogramPlot(frames, spans)


def _differing(text: str, other: str) -> HighlightedText:
    """Return `text` as it is scored, with the words that differ from `other` marked."""
    text = as_spoken(text)
    words = words_of(text)
    starts, ends = bounds_in(text, words)
    matcher = SequenceMatcher(None, words, words_of(as_spoken(other)), autojunk=False)
    marks = []
    for operation, first, end, _, _ in matcher.get_opcodes():
        if operation in ("replace", "delete"):
            marks.append(Highlight(starts[first], ends[end - 1]))
    return HighlightedText(text, marks)
