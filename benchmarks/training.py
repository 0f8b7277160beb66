"""What training costs in each task: on the first run, on a tiny input, and at a usual size and ten times that."""

import argparse
import json
import os
import re
import shutil
import statistics
import sys
import tempfile
from itertools import cycle, islice, pairwise
from pathlib import Path

from harness import SEQWISE, rows_of, run, run_parts, unpacked
from xopen import xopen

TINY, FEW_STEPS = 50, 10
IN_PYTHON = f"""
import sys, time
from seqwise.tasks import TASKS
train = next(task for task in TASKS if task.name == sys.argv[1]).model_class().train
for _ in range(2):
    start = time.perf_counter()
    train(sys.argv[2], steps={FEW_STEPS}, **dict(zip(["background"], sys.argv[4:])))
print(time.perf_counter() - start)
"""
PEERS = {  # task: the peer, and its whole job on the same file
    "classify": ("fastText", "import fasttext; fasttext.train_supervised(path, wordNgrams=2, thread=2, verbose=0)"),
    "embed": ("gensim", "import gensim; gensim.models.Word2Vec(corpus_file=path, sg=1, epochs=1, workers=2)"),
    "tag": ("CRFsuite", "import tag_peers as t; t.crfsuite(t.read(path), None, path.parent, t.few_features)"),
}


def sentences(options):
    """Wikipedia's, so that the vocabulary grows with the data. Only the time counts, so labels are made by rule."""
    for path in sorted((options.data / "enwiki").glob("*.gz")):
        with xopen(path) as file:
            yield from (text for line in file for text in line.strip().split(". ") if 4 < text.count(" ") < 40)


def tagged(options):
    for text in sentences(options):
        yield "".join(f"{word} {'NAME' if word.istitle() else 'O'}\n" for word in re.findall(r"\w+|[,.]", text))


def copies(options, name, table, *columns):
    """A data set's rows without end, each naming a file of its own."""
    folder, links = unpacked(options, name), options.work / "links"
    shutil.rmtree(links, ignore_errors=True)
    links.mkdir()
    for number, row in enumerate(cycle(rows_of(folder / table))):
        os.link(folder / row[0], link := links / f"{number}{Path(row[0]).suffix}")
        yield "\t".join([str(link.resolve()), *(row[column] for column in columns)])


RUNS = {  # task: examples, the file's header, a usual number of them, and the steps to time
    "tag": (tagged, "", 14_000, 200),
    "classify": (lambda o: (f"__label__{'was' in text} {text}" for text in sentences(o)), "", 10_000, 200),
    "embed": (sentences, "", 50_000, 20),
    "lm": (sentences, "", 45_000, 60),
    "music": (lambda o: copies(o, "nottingham", "split.tsv"), "path", 800, 60),
    "translate": (lambda o: (f"{s[:70]}\t{s[:70].upper()}" for s in sentences(o)), "source\ttarget", 29_000, 60),
    "caption": (lambda o: copies(o, "flickr8k-small", "captions.tsv", 1), "path\tcaption", 150, 60),
    "transcribe": (lambda o: copies(o, "an4", "train.tsv", 1), "path\ttext", 950, 60),
    "wake": (lambda o: copies(o, "wake-words", "computer.tsv"), "path", 100, 100),
}


def written(options, task, count):
    """The arguments of `train` for this many examples."""
    examples, header, *_ = RUNS[task]
    path = options.work / f"sized.{'tsv' if header else 'txt'}"
    with path.open("w", encoding="utf-8") as file:
        print(*filter(None, [header]), *islice(examples(options), count), sep="\n", file=file)
    return [task, path, *(["--background", unpacked(options, "an4") / "test.tsv"] if task == "wake" else [])]


def by_peer(task, path):
    if task not in PEERS:
        return ""
    name, job = PEERS[task]
    opening = f"import pathlib; path = {'pathlib.Path' if task == 'tag' else 'str'}({str(path)!r}); "
    result = run(sys.executable, "-c", opening + job, environment={"PYTHONPATH": str(Path(__file__).parent)})
    return f" ({name}: {result.seconds:.1f} s)"


def first_runs(options):
    hub = os.environ.get("HF_HOME", str(Path.home() / ".cache/huggingface"))  # Downloads are not counted.
    for task in options.run or RUNS:
        arguments = written(options, task, TINY)
        command = SEQWISE, "train", *arguments, "-o", options.work / "sized.seqwise", "--steps", FEW_STEPS
        with tempfile.TemporaryDirectory() as cache:
            empty = {"XDG_CACHE_HOME": cache, "HF_HOME": hub}
            first, later = (run(*command, environment=empty) for _ in range(2))
            again = float(run(sys.executable, "-c", IN_PYTHON, *arguments, environment=empty).out)
        peer = by_peer(task, arguments[1])
        print(f"{task}: first {first.seconds:.1f} s, later {later.seconds:.1f} s{peer}, again in Python {again:.2f} s")


def sizes(options):
    for task in options.run or RUNS:
        *_, usual, steps = RUNS[task]
        for count in (usual, 10 * usual):
            arguments, model = written(options, task, count), options.work / "sized.seqwise"
            training = run(SEQWISE, "train", *arguments, "-o", model, "--steps", steps)
            facts = json.loads(run(SEQWISE, "info", model, "--json").out)
            points = pairwise(facts["curve"])
            step = statistics.median((b["seconds"] - a["seconds"]) / (b["step"] - a["step"]) for a, b in points)
            peer = by_peer(task, arguments[1]) if task != "tag" or count == usual else ""
            print(
                f"{task}, {count:,} examples: {facts['seconds'] - steps * step:.1f} s besides the steps, "
                f"{step * steps / facts['epochs']:.1f} s an epoch{peer}, {training.megabytes:.0f} MB"
            )


if __name__ == "__main__":
    run_parts(argparse.ArgumentParser(description=__doc__), (first_runs, sizes), RUNS)
