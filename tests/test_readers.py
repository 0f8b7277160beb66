"""Every format that we parse: saved another way it gives the same, and damaged it gives at worst our own error."""

import contextlib
import gzip
import json
import random
import re
from pathlib import Path

import pytest
from toys import arpeggios, conll, names, picture, reviews, table

import seqwise
from seqwise.io.audio.reading import read_sound
from seqwise.io.image import jpeg
from seqwise.io.vectors import read_vectors
from seqwise.io.video import read_frames
from seqwise.tasks.caption.formats import read_pictures
from seqwise.tasks.caption.settings import CaptionSettings
from seqwise.tasks.embed import axis
from seqwise.tasks.music.formats import as_piece
from seqwise.tasks.music.midi import midi_bytes
from seqwise.tasks.transcribe.formats import read_clips
from seqwise.tasks.transcribe.settings import TranscribeSettings
from seqwise.tasks.wake.formats import read_recordings
from seqwise.tasks.wake.settings import WakeSettings

SAVED = Path(__file__).parent / "saved"
PIECES = [
    *"\n\r\t ,;:|\"'#>@=[]{}-.0é好\0\ufeff",
    "\n\n",
    "1e999",
    "nan",
    "null",
    "-1",
    "9" * 30,
    "[]",
    "{}",
    "true",
    '""',
]
SERIES = "@problemName x\n@classLabel true 0 1\n@data\n" + "1,2,3:4,5,?:0\n" * 2
WEAT = {name: ["he", "she"] for name in ("first_target", "second_target", "first_attribute", "second_attribute")}


def evaluating(name):
    model = seqwise.load(SAVED / f"{name}.seqwise")

    def read(path):
        with contextlib.suppress(seqwise.InputError):
            model.predict(model.read_inputs(path).items)
        return model.evaluate(path)

    return read


SAMPLES = {
    "names.conll": (conll(names(3)), "tag-format-1"),
    "names.csv": ("sentence,word,tag,split\n1,Emma,B-PER,test\n1,left,O,test\n2,Oslo,B-LOC,train\n", "tag-format-1"),
    "names.conllu": (
        "# text = a\n1\tEmma\t_\tB-PER\t_\t_\t0\troot\t_\t_\n2-3\tx\t_\t_\t_\t_\t_\t_\t_\t_\n",
        "tag-format-1",
    ),
    "names.jsonl": ('{"text": "Ada left", "entities": [{"start": 0, "end": 3, "label": "PER"}]}\n' * 2, "tag-format-1"),
    "reviews.csv": (table(reviews(4)), "classify-format-1"),
    "reviews.jsonl": ('{"text": "good soup", "label": ["pos"], "split": "test"}\n' * 2, "classify-format-1"),
    "reviews.txt": ("__label__pos good soup\n__label__neg __label__pos bad\n", "classify-format-1"),
    "sites.fasta": ('>a label=A\nACGT\nACGN\n>b label="T"\nTTGA\n', "classify-format-1-dna"),
    "series.ts": (SERIES, "classify-format-1-series"),
    "series.csv": ("id,time,x,y,label\n1,0,0.5,1,0\n1,1,0.7,2,0\n2,0,1,1,1\n2,1,3,,1\n", "classify-format-1-series"),
    "pairs.tsv": ("source\ttarget\n12\ttwo one\n0\tnil\n", "translate-format-1"),
    "lines.csv": ("text,split\nthe cat was full,test\nthe dog,train\n", "lm-format-1"),
    "questions.txt": (": pets\ncat dog red blue\ndog cat blue red\n", "embed-format-1"),
    "rated.tsv": ("cat\tdog\t7.5\ncat\tred\t1\nred\tblue\t8\n", "embed-format-1"),
    "rolls.json": (json.dumps({"test": arpeggios(1)}), "music-format-1"),
    "tune.mid": (midi_bytes(as_piece(arpeggios(1)[0], ""), 2, 120), "music-format-1"),
    "words.vec": ("2 3\ncat 1 0.5 -2e-3\n狗 0 1 2\n", read_vectors),
    "weat.json": (json.dumps([WEAT]), axis.read_associations),
    "pairs.json": ('[["she", "he"], ["her", "his"]]', axis.read_pairs),
    "captions.csv": (
        "path,caption,caption_2\na.png,A cat,The cat\n",
        lambda path: read_pictures([path], CaptionSettings()),
    ),
    "clips.tsv": ("path\ttext\tspeaker\nclips.tsv\thi\tA\n", lambda path: read_clips([path], TranscribeSettings())),
    "takes.csv": (
        "path,text,split\na.wav,hi,dev\nb.wav,Hi!,train\n",
        lambda path: read_recordings([path], WakeSettings()),
    ),
    "beeps.flac": ((SAVED / "beeps.flac").read_bytes(), lambda path: list(read_sound(path))),
    "fade.mp4": ((SAVED / "fade.mp4").read_bytes(), lambda path: list(read_frames(path, 8, 8))),
    "model.seqwise": ((SAVED / "tag-format-1.seqwise").read_bytes(), lambda path: seqwise.load(path).predict(["a"])),
}


SAVINGS = {
    "UTF-16": lambda text: text.encode("utf-16"),
    "a byte-order mark and CRLF": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "blank rows": lambda text: f"\n{text}\n\n\n".encode(),
    "no last line end": lambda text: text.rstrip("\n").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}
TABLE_SAVINGS = {
    "semicolons": lambda text: re.sub("[,\t]", ";", text).encode(),
    "a title": lambda text: f"Our data\n\n{text}".encode(),
    "a header in capitals": lambda text: re.sub(r"\A.*", lambda header: header[0].upper(), text).encode(),
    "quotation marks": lambda text: re.sub("[^,\t\n]+", r'"\g<0>"', text).encode(),
}


def reader_of(name):
    return read if callable(read := SAMPLES[name][1]) else evaluating(read)


@pytest.mark.parametrize("name", [name for name, (content, _) in SAMPLES.items() if isinstance(content, str)])
def test_a_file_as_people_save_it(name, tmp_path):
    (folder := tmp_path / "我的 data").mkdir()
    (folder / "a.png").write_bytes(jpeg(picture("red")))
    text, read, path = SAMPLES[name][0], reader_of(name), folder / name

    def result(content):
        path.write_bytes(content)
        return re.sub(r"(place|name)='[^']*'", "", repr(read(path)))

    has_header = name.endswith((".csv", ".tsv")) and name != "rated.tsv"
    for how, save in (SAVINGS | TABLE_SAVINGS if has_header else SAVINGS).items():
        assert result(save(text)) == result(text.encode()), how


def damaged(content, draw):
    """With a few of its tokens dropped, doubled or replaced, and now and then cut short."""
    parts = [*re.findall(rb"(?s)\w{1,12}|.", content[:3000]), content[3000:]]
    for _ in range(draw.randint(1, 3)):
        at = draw.randrange(len(parts))
        parts[at] = draw.choice(
            [b"", 2 * parts[at], draw.choice(parts), *(p.encode() for p in draw.choices(PIECES, k=3))]
        )
    return b"".join(parts[: draw.randrange(len(parts)) if draw.random() < 0.1 else None])


@pytest.mark.parametrize("name", SAMPLES)
def test_only_our_own_error_comes_out(name, write):
    content, read, draw = SAMPLES[name][0], reader_of(name), random.Random(0)
    content = content.encode() if isinstance(content, str) else content
    write(jpeg(picture("red")), "a.png")
    read(write(content, name))
    for _ in range(60):
        path = write(damaged(content, draw), name)
        try:
            read(path)
        except seqwise.InputError:
            pass
        except Exception as error:
            raise AssertionError(path.read_bytes()[:400]) from error
