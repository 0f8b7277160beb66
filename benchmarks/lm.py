"""Language and music models: quality, memory, and the speed of sampling and scoring beside a plain PyTorch loop."""

import argparse
import gzip
import json
import sys
import tarfile
from pathlib import Path

from harness import PYTORCH_TUNING, SEQWISE, run, run_parts

PTB = "lm", "{data}/ptb/ptb.train.txt.gz", "{data}/ptb/ptb.test.txt.gz", "--dev", "{data}/ptb/ptb.valid.txt.gz"
JSB, TUNES = "{data}/jsb-chorales/jsb-chorales-quarter.json", "{work}/nottingham/split.tsv"
RUNS = {  # name: task, training file, test file, flags
    "ptb-2.5": (*PTB, "--running-text", "--minutes", "2.5"),
    "ptb-5": (*PTB, "--running-text", "--minutes", "5"),
    "jsb": ("music", JSB, JSB, "--minutes", "0.4"),
    "nottingham": ("music", TUNES, TUNES, "--minutes", "0.5"),
    "names": ("lm", "{data}/names/names.txt", None, "--minutes", "0.25"),
    "shakespeare": (
        "lm",
        "{data}/tinyshakespeare/input.txt.gz",
        None,
        "--running-text",
        "--unit",
        "char",
        "--minutes",
        "0.5",
    ),
    "tang": ("lm", "{work}/tang.txt", None, "--minutes", "0.7"),
    "ptb-times-ten": ("lm", "{work}/ptb-times-ten.txt", None, "--running-text", "--steps", "30"),
}


def unpack(options):
    poems = [
        poem
        for path in sorted(options.data.glob("tang_poems/*.gz"))
        for poem in json.loads(gzip.decompress(path.read_bytes()))
    ]
    (options.work / "tang.txt").write_text("\n".join("".join(poem["paragraphs"]) for poem in poems), "utf-8")
    (options.work / "ptb-times-ten.txt").write_bytes(
        10 * gzip.decompress((options.data / "ptb/ptb.train.txt.gz").read_bytes())
    )
    with tarfile.open(options.data / "nottingham/midi.tar.gz") as archive:
        archive.extractall(options.work / "nottingham", filter="data")
    (options.work / "nottingham/split.tsv").write_bytes((options.data / "nottingham/split.tsv").read_bytes())


def quality(options):
    unpack(options)
    for name in options.run or RUNS:
        task, train, test, *flags = (word and word.format(**vars(options)) for word in RUNS[name])
        model = options.work / f"{name}.seqwise"
        training = run(SEQWISE, "train", task, train, "-o", model, *flags)
        scores = run(SEQWISE, "eval", model, test, "--json").out.strip() if test else training.out.strip()
        size = model.stat().st_size / 1e6
        print(f"{name}: {scores}; {training.seconds:.0f} s, {training.megabytes:.0f} MB, file {size:.1f} MB")


def speed(options):
    model, test = options.work / "ptb-2.5.seqwise", options.data / "ptb/ptb.test.txt.gz"
    for who in ("Seqwise", "float32", "bfloat16"):
        tuning = PYTORCH_TUNING if who != "Seqwise" else {}
        print(
            who,
            run(sys.executable, Path(__file__).with_name("lm_speed.py"), who, model, test, environment=tuning).out,
            end="",
        )
    for name, command in (("run", ("--text", "the market fell")), ("sample", ("--length", "30"))):
        middle = sorted((run(SEQWISE, name, model, *command) for _ in range(3)), key=lambda one: one.seconds)[1]
        print(f"seqwise {name}, one line: {middle.seconds:.2f} s, {middle.megabytes:.0f} MB")


if __name__ == "__main__":
    run_parts(argparse.ArgumentParser(description=__doc__), (quality, speed), RUNS)
