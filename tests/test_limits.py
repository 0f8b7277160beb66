"""Input past a stated limit is refused within 2 GB of memory and 20 seconds of CPU."""

import gzip
import json
import os
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest
import soundfile
from toys import fading_clip

SAVED = Path(__file__).parent / "saved"
CAPPED = """
import resource
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
from seqwise.cli.main import main
main()
"""


def endless_line(path):
    path.write_bytes(gzip.compress(b"a" * 10_000_000) * 500)


def lines(count, piece):
    return lambda path: path.write_text(piece * count)


def silence(seconds):
    return lambda path: soundfile.write(path, np.zeros(2000 * seconds, np.int16), 2000)


def vast_picture(path):
    def chunk(content):
        return struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))

    path.write_bytes(
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR" + struct.pack(">IIBB3x", 13_000, 13_000, 8, 2)) + chunk(b"IDAT")
    )


def vast_model(path):
    path.write_bytes((SAVED / "tag-format-1.seqwise").read_bytes())
    os.truncate(path, 33_000_000_000)  # It is sparse.


def long_clip(path):
    silence(130)(path.with_name("long.flac"))
    path.write_text("path,text\nlong.flac,hello\n")


def labelled(count, row):
    return lambda path: path.write_text("".join(row.format(number) for number in range(count)))


def series(steps):
    channels = len(json.loads((SAVED / "classify-format-1-series.json").read_bytes())["inputs"][0][0])
    return lambda path: path.write_text("@classLabel false\n@data\n" + ":".join(["0," * (steps - 1) + "0"] * channels))


def long_piece(path):
    import mido

    notes = [mido.Message("note_on", note=60), mido.Message("note_off", note=60, time=2_000_000)]
    mido.MidiFile(ticks_per_beat=1, tracks=[mido.MidiTrack(notes)]).save(path)


def long_phrase(path):
    soundfile.write(path, np.pad(np.sin(np.arange(56_000) / 3), 32_000), 16_000)
    silence(1)(path.with_name("other.wav"))


CASES = {
    "line.txt.gz": (endless_line, "run tag", "over 20,000,000 characters"),
    "table.csv.gz": (endless_line, "run classify", "over 1,000,000,000 characters"),
    "tokens.txt": (lines(2_000_001, "a "), "run tag", "the limit is 2,000,000"),
    "bases.txt": (lines(2_000_001, "A"), "run classify-dna", "the limit is 2,000,000"),
    "source.txt": (lines(2001, "1"), "run translate", "the limit is 2,000"),
    "beam.txt": (lines(1, "1"), "run translate --beam 3001", "--beam is 3001"),
    "sound.flac": (silence(3700), "run classify-audio", "over 3,600 s"),
    "clips.csv": (long_clip, "train transcribe -o m", "over 120 s"),
    "picture.png": (vast_picture, "run caption", "over 150,000,000 pixels"),
    "steps.ts": (series(2_000_001), "run classify-series", "the limit is 2,000,000"),
    "spans.conll": (labelled(251, "a B-{0}\n\n"), "train tag -o m", "the limit is 250"),
    "tags.conll": (labelled(1001, "a T{0}\n\n"), "train tag -o m", "the limit is 1,000"),
    "classes.txt": (
        labelled(5001, "__label__{0} a {0}\n" * 2),
        "train classify -o m",
        "the limit is 5,000",
    ),
    "piece.mid": (long_piece, "run music", "the limit is 1,000,000"),
    "video.mp4": (lambda path: fading_clip(path, True, 3700, rate=1), "run classify-video", "the limit is 3,600"),
    "phrase.wav": (long_phrase, "train wake --background other.wav -o m", "up to 3 s"),
    "dim.txt": (lines(1, "a b"), "train embed -o m --dim 2049", "from 1 to 2048"),
    "window.txt": (lines(1, "a b"), "train embed -o m --window 256", "from 1 to 255"),
    "word.txt": (lines(3_000_000, "a"), "train embed -o m", "over 1,048,576 characters"),
    "words.vec": (lambda path: path.write_text("1 10001\na" + " 0" * 10_001), "info", "10,000"),
    "model.seqwise": (vast_model, "info", "over 32,000,000,000 bytes"),
}


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits on a process")
@pytest.mark.parametrize("name", CASES)
def test_is_refused(name, tmp_path):
    make, command, message = CASES[name]
    make(tmp_path / name)
    verb, *rest = command.split()
    if verb == "run":
        task, *kind = rest[0].split("-")
        rest[0] = SAVED / ("-".join([task, "format-1", *kind]) + ".seqwise")
    arguments = [sys.executable, "-c", CAPPED, verb, *rest, name, "--threads", "1"]
    result = subprocess.run(
        arguments, cwd=tmp_path, capture_output=True, text=True, env=os.environ | {"OMP_NUM_THREADS": "1"}
    )
    assert (result.returncode, message in result.stderr) == (2, True), result.stderr[-500:]
