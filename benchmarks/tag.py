"""The tagger's accuracy, speed, start-up and memory, beside CRFsuite, spaCy and a plain PyTorch script."""

import argparse
import json
import sys
from pathlib import Path

from harness import PYTORCH_TUNING, SEQWISE, run, run_parts

CONLL = ("conll2003/eng.train.gz", "conll2003/eng.testa.gz", "conll2003/eng.testb.gz")
RESUME = ("resume_ner/train.char.bmes.gz", "resume_ner/dev.char.bmes", "resume_ner/test.char.bmes")
WNUT = ("wnut17/wnut17train.conll.gz", "wnut17/emerging.dev.conll", "wnut17/emerging.test.annotated")
GLOVE = "glove_6b_50d/glove.6B.50d.top50k.txt.gz"
RUNS = {  # name: files, vectors, flags
    "conll-glove-1": (CONLL, GLOVE, "--minutes 1"),
    "conll-glove-3": (CONLL, GLOVE, "--minutes 3"),
    "conll-1": (CONLL, None, "--minutes 1"),
    "conll-small": (CONLL, None, "--minutes 0.35 --hidden 32"),
    "resume-2": (RESUME, None, "--minutes 2"),
    "wnut-glove": (WNUT, GLOVE, ""),
}
SENTENCE = "Harry Potter invented a new spell in London."
PREDICT = """
import sys, seqwise
from harness import median_seconds
texts = open(sys.argv[2], encoding="utf-8").read().splitlines()
tagger = seqwise.load(sys.argv[1])
print(median_seconds(lambda: tagger.predict(texts)), median_seconds(lambda: tagger.predict([sys.argv[3]]), 999))
"""


def accuracy(options):
    for name in options.run or RUNS:
        files, vectors, budget = RUNS[name]
        (train, dev, test), model = (options.data / file for file in files), options.work / f"{name}.seqwise"
        flags = (["--vectors", options.data / vectors] if vectors else []) + budget.split()
        training = run(SEQWISE, "train", "tag", train, "--dev", dev, "-o", model, "--seed", options.seed, *flags)
        scores = json.loads(run(SEQWISE, "eval", model, test, "--json").out)
        print(
            f"{name}: F1 {100 * scores['f1']:.2f}, calibration error {scores['calibration_error']:.3f}, "
            f"{training.seconds:.1f} s, {training.megabytes:.0f} MB, file {model.stat().st_size / 1e6:.1f} MB"
        )


def letter_case(options):
    import seqwise
    from seqwise.tasks.tag.formats.reading import read_examples
    from seqwise.tasks.tag.settings import TagSettings

    sentences = [record[:2] for record in read_examples([options.data / CONLL[2]], TagSettings())]
    for name in ("conll-glove-1", "conll-1"):
        tagger = seqwise.load(options.work / f"{name}.seqwise")
        for case in (str.lower, str.title, str.upper):
            scores = tagger.evaluate([(list(map(case, words)), tags) for words, tags in sentences])
            print(f"{name}, in {case.__name__} case: F1 {100 * scores['f1']:.1f}")


def peers(options):
    for peer in ("CRFsuite, few features", "CRFsuite, many features", "spaCy"):
        result = json.loads(
            run(sys.executable, Path(__file__).with_name("tag_peers.py"), peer, options.data, options.work).out
        )
        print(
            f"{peer}: F1 {100 * result['f1']:.2f}, {result['seconds']:.0f} s, predicts {result['speed']:,.0f} words/s"
        )
    if options.plain_pytorch:
        print(run(sys.executable, options.plain_pytorch, 180, environment=PYTORCH_TUNING).out.splitlines()[-1])


def speed(options):
    model, text = options.work / "conll-glove-1.seqwise", options.work / "test.txt"
    commands = {"seqwise run": (SEQWISE, "run", model, "--text", SENTENCE)}
    if (spacy_model := options.work / "spacy/model-best").exists():
        commands["spaCy"] = (
            sys.executable,
            "-c",
            f"import spacy; print(spacy.load('{spacy_model}')('{SENTENCE}').ents)",
        )
    for name, command in commands.items():
        middle = sorted((run(*command) for _ in range(9)), key=lambda result: result.seconds)[4]
        print(f"one sentence, {name}: {middle.seconds:.2f} s, {middle.megabytes:.0f} MB")

    from seqwise.tasks.tag.formats.reading import read_examples
    from seqwise.tasks.tag.settings import TagSettings

    lines = [" ".join(record.input) for record in read_examples([options.data / CONLL[2]], TagSettings())]
    words = sum(len(line.split()) for line in lines)
    for name, copies, end in (("ten times the test file", 10, "\n"), ("one line", 3, " "), ("the test file", 1, "\n")):
        text.write_text(end.join(lines * copies), "utf-8")
        result = run(SEQWISE, "run", model, text, "--json")
        print(f"seqwise run, {name}, {copies * words:,} words: {result.seconds:.2f} s, {result.megabytes:.0f} MB")
    for name in ("conll-glove-1", "conll-small"):
        arguments, here = (options.work / f"{name}.seqwise", text, SENTENCE), {"PYTHONPATH": str(Path(__file__).parent)}
        whole, single = map(float, run(sys.executable, "-c", PREDICT, *arguments, environment=here).out.split())
        print(f"{name}, predict: the test file at {words / whole:,.0f} words/s; one sentence in {1e3 * single:.2f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", default=0)
    parser.add_argument("--plain-pytorch", type=Path, help="a baseline script that takes its seconds as an argument")
    run_parts(parser, (accuracy, letter_case, peers, speed), RUNS)
