"""Input past a stated limit is refused within 2 GB of memory and 20 seconds of CPU."""

import gzip
import os
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest
import soundfile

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
