"""What a recogniser's report shows."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from pathlib import PurePath

from seqwise.core.evaluation import MOST_CASES, Cases, Mark, Marked, Section, SpectrogramPlot
from seqwise.features.audio.spectrogram import FRAMES_A_SECOND, log_mels
from seqwise.features.text.tokenizer import bounds_in
from seqwise.io.audio.reading import read_sound
from seqwise.io.sources import is_path
from seqwise.metrics.error_rates import as_spoken, error_rates, words_of
from seqwise.tasks.transcribe.formats import Clip
from seqwise.tasks.transcribe.predictor import Transcript

_SHOWN = 4
_SECONDS_SHOWN = 8


def sections(clips: Sequence[Clip], transcripts: Sequence[Transcript]) -> list[Section]:
    rates = [error_rates([clip.text], [heard.text]) for clip, heard in zip(clips, transcripts, strict=True)]
    counts = [rate["substitutions"] + rate["deletions"] + rate["insertions"] for rate in rates]
    wrong = sorted((row for row, count in enumerate(counts) if count), key=lambda row: -counts[row])
    errors = [
        {
            "clip": _name(clips[row]),
            "said": _differing(clips[row].text, transcripts[row].text),
            "heard": _differing(transcripts[row].text, clips[row].text),
            "errors": counts[row],
        }
        for row in wrong[:MOST_CASES]
    ]
    shown = dict.fromkeys([*range(min(_SHOWN, len(clips))), *wrong[: _SHOWN // 2]])
    pictures = [{"clip": _name(clips[row]), "alignment": _sonogram(clips[row], transcripts[row])} for row in shown]
    return [
        Cases(
            "Alignments",
            f"The first clips and the worst, up to {_SECONDS_SHOWN} s of each. High sounds are at the top.",
            pictures,
        ),
        Cases("Worst errors", f"{len(errors)} of the {len(wrong):,} clips with a wrong word.", errors),
    ]


def _name(clip: Clip) -> str:
    return PurePath(clip.sound).name if is_path(clip.sound) else clip.place


def _sonogram(clip: Clip, heard: Transcript) -> SpectrogramPlot:
    frames = next(log_mels(read_sound(clip.sound)), None)
    spans = [(word.start * FRAMES_A_SECOND, word.end * FRAMES_A_SECOND, word.text) for word in heard.words]
    return SpectrogramPlot(None if frames is None else frames[: _SECONDS_SHOWN * FRAMES_A_SECOND], spans)


def _differing(text: str, other: str) -> Marked:
    text = as_spoken(text)
    words = words_of(text)
    starts, ends = bounds_in(text, words)
    matcher = SequenceMatcher(None, words, words_of(as_spoken(other)), autojunk=False)
    changes = [(first, end) for kind, first, end, _, _ in matcher.get_opcodes() if kind != "equal" and end > first]
    return Marked(text, [Mark(starts[first], ends[end - 1]) for first, end in changes])
