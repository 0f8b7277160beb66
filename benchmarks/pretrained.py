"""`--pretrained` and its student on little data and on whole sets, beside SetFit, Model2Vec and fine-tuning.

DATA/little/NAME holds train, test (.csv or .conll) and unlabelled.txt.
"""

import argparse
import csv
import gzip
import json
import random
import statistics
import sys
from pathlib import Path

from harness import PYTORCH_TUNING, SEQWISE, median_seconds, run, run_parts
from xopen import xopen

LITTLE = ["banking77", "sst5", "thucnews", "conll2003", "crossner-science", "resume"]
WITH_STUDENTS = LITTLE[:4]
WHOLE = {  # name: task, training file, test file, flags
    "conll2003": (
        "tag",
        "{data}/conll2003/eng.train.gz",
        "{data}/conll2003/eng.testb.gz",
        "--dev",
        "{data}/conll2003/eng.testa.gz",
    ),
    "sst5": (
        "classify",
        "{data}/sst5/stsa.fine.train.gz",
        "{data}/sst5/stsa.fine.test",
        "--dev",
        "{data}/sst5/stsa.fine.dev",
    ),
    "banking77": ("classify", "{data}/banking77/train.csv.gz", "{data}/banking77/test.csv"),
    "cluener": ("tag", "{work}/cluener-train.jsonl", "{work}/cluener-test.jsonl"),
}
CURVE_SIZES = [20, 200, 2000]
PEERS = Path(__file__).with_name("pretrained_peers.py")


def files_of(folder):
    """The task, the training file and the test file."""
    (train,) = folder.glob("train.*")
    return "tag" if train.suffix == ".conll" else "classify", train, train.with_stem("test")


def chosen(options, names):
    return [name for name in names if name in (options.run or names)]


def measure(title, model, task, train, test, *flags, seeds=1):
    runs = []
    scores = []
    for seed in range(seeds):
        runs.append(run(SEQWISE, "train", task, train, "-o", model, "--seed", seed, *flags))
        scores.append(json.loads(run(SEQWISE, "eval", model, test, "--json").out))
    points = [100 * score["f1" if task == "tag" else "accuracy"] for score in scores]
    print(
        f"{title}: {statistics.mean(points):.1f} ({', '.join(f'{point:.1f}' for point in points)}), "
        f"calibration error {statistics.mean(score['calibration_error'] for score in scores):.3f}, "
        f"{statistics.median(one.seconds for one in runs):.0f} s, "
        f"{max(one.megabytes for one in runs):.0f} MB of memory, "
        f"a file of {model.stat().st_size / 1e6:.0f} MB"
    )


def student_flags(folder):
    return "--pretrained", "--unlabelled", folder / "unlabelled.txt"


def scratch(options):
    for name in chosen(options, LITTLE):
        files = files_of(options.data / "little" / name)
        measure(f"{name} scratch", options.work / f"{name}-scratch.seqwise", *files, seeds=options.seeds)


def pretrained(options):
    for name in chosen(options, LITTLE):
        files = files_of(options.data / "little" / name)
        model = options.work / f"{name}-pretrained.seqwise"
        measure(f"{name} pretrained", model, *files, "--pretrained", seeds=options.seeds)


def student(options):
    for name in chosen(options, WITH_STUDENTS):
        folder = options.data / "little" / name
        flags = student_flags(folder)
        model = options.work / f"{name}-student.seqwise"
        measure(f"{name} student", model, *files_of(folder), *flags, seeds=options.seeds)


def whole(options):
    convert_cluener(options.data / "cluener/train.json.gz", options.work / "cluener-train.jsonl")
    convert_cluener(options.data / "cluener/test.json", options.work / "cluener-test.jsonl")
    for name in chosen(options, WHOLE):
        arguments = [argument.format(data=options.data, work=options.work) for argument in WHOLE[name]]
        measure(f"whole {name}", options.work / f"{name}-whole.seqwise", *arguments, "--pretrained")


def convert_cluener(source, destination):
    with xopen(source, encoding="utf-8") as lines, destination.open("w", encoding="utf-8") as out:
        for record in map(json.loads, lines):
            spans = []
            for label, names in record["label"].items():
                spans += [(first, last + 1, label) for places in names.values() for first, last in places]
            kept = []
            for span in sorted(spans, key=lambda span: (span[0], -span[1])):  # Of nested names, the outer one is kept.
                if not kept or kept[-1][1] <= span[0]:
                    kept.append(span)
            print(json.dumps({"text": record["text"], "entities": kept}), file=out)


def run_peers(options, title, folder, model):
    """Each peer gets the encoder that Seqwise chose for `model`."""
    task, train, test = files_of(folder)
    encoder = json.loads(run(SEQWISE, "info", model, "--json").out)["encoder"]
    if task == "tag" and "mpnet" in encoder:  # A sentence encoder fine-tunes badly for tagging.
        encoder = "google-bert/bert-base-cased"
    for peer in ["tuned"] if task == "tag" else ["model2vec", "setfit", "tuned"]:
        command = options.peer_python, PEERS, peer, encoder, train, test, options.peer_seconds
        print(f"{title} {peer}: {run(*command, environment=PYTORCH_TUNING).out.splitlines()[-1]}")


def peers(options):
    for name in chosen(options, LITTLE):
        run_peers(options, name, options.data / "little" / name, options.work / f"{name}-pretrained.seqwise")


def curve(options):
    """THUCNews, with an equal number of headlines of each topic."""
    with gzip.open(options.data / "thucnews/train.tsv.gz", "rt", encoding="utf-8") as file:
        rows = [line.rstrip("\n").split("\t") for line in file][1:]
    random.Random(0).shuffle(rows)
    labels = sorted({label for _, label in rows})
    folder = options.work / "curve"
    folder.mkdir(exist_ok=True)
    (folder / "test.csv").write_bytes((options.data / "little/thucnews/test.csv").read_bytes())
    (folder / "unlabelled.txt").write_text("".join(f"{text}\n" for text, _ in rows), "utf-8")
    for size in options.size or CURVE_SIZES:
        with (folder / "train.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerow(["text", "label"])
            for label in labels:
                csv.writer(file).writerows([row for row in rows if row[1] == label][: size // len(labels)])
        model = folder / "model.seqwise"
        for title, flags in {
            "scratch": (),
            "pretrained": ("--pretrained",),
            "student": student_flags(folder),
        }.items():
            measure(f"{size} labels, {title}", model, *files_of(folder), *flags)
        run_peers(options, f"{size} labels,", folder, model)


def speed(options):
    import seqwise

    for name in chosen(options, WITH_STUDENTS):
        texts = (options.data / "little" / name / "unlabelled.txt").read_text("utf-8").splitlines()
        for kind in ("scratch", "student", "pretrained"):
            path = options.work / f"{name}-{kind}.seqwise"
            model = seqwise.load(path)
            batch = texts[:500] if kind == "pretrained" else texts
            model.predict(batch[:10])
            rate = len(batch) / median_seconds(lambda: model.predict(batch), 3)  # noqa: B023
            one = median_seconds(lambda: model.predict(texts[:1]), 21)  # noqa: B023
            command = run(SEQWISE, "run", path, "--text", texts[0])
            print(
                f"{name} {kind}: {rate:,.0f} texts a second; one text in {1000 * one:.1f} ms; "
                f"`seqwise run` in {command.seconds:.2f} s"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--size", type=int, action="append", help="of the learning curve")
    parser.add_argument("--peer-python", default=sys.executable, help="a Python that has setfit, model2vec and seqeval")
    parser.add_argument("--peer-seconds", type=float, default=60, help="of training, for SetFit and for fine-tuning")
    run_parts(parser, [scratch, pretrained, student, speed, whole, peers, curve], [*LITTLE, "cluener"])
