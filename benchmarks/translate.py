"""Translation, captions and video: quality in a time budget, and the speed of beam search."""

import argparse
import csv
import gzip
import json
import tarfile
import zlib
from functools import partial

from harness import SEQWISE, median_seconds, run, run_parts

MULTI = "translate {data}/multi30k/train.de.gz --target {data}/multi30k/train.en.gz --dev {data}/multi30k/val.de.gz"
MULTI += " --dev-target {data}/multi30k/val.en.gz"
MULTI_TEST = "{data}/multi30k/test_2016_flickr.de.gz --target {data}/multi30k/test_2016_flickr.en.gz"
TATOEBA, FLICKR, CLIPS = "{work}/tatoeba.csv", "{work}/flickr8k-small/all.csv", "{work}/weizmann-small/all.csv"
RUNS = {  # name: arguments of train, and of eval
    "multi30k-3.5": (f"{MULTI} --minutes 3.5", MULTI_TEST),
    "multi30k-10": (f"{MULTI} --minutes 10", MULTI_TEST),
    "en-zh": (f"translate {TATOEBA} --minutes 0.8", TATOEBA),
    "en-zh-none": (f"translate {TATOEBA} --minutes 0.8 --attention none", TATOEBA),
    "zh-en": (f"translate {TATOEBA} --minutes 0.8 --source-column chinese --target-column english", TATOEBA),
    "flickr": (f"caption {FLICKR} --minutes 2.5", FLICKR),
    "weizmann": (f"classify {CLIPS}", CLIPS),
}


def write_table(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)


def read_rows(path):
    return [line.split("\t") for line in path.read_text("utf-8").splitlines()]


def unpack(options):
    lines = gzip.decompress((options.data / "tatoeba_cmn_eng/cmn.txt.gz").read_bytes()).decode().splitlines()
    pairs = [line.split("\t")[:2] for line in lines]
    # A twentieth of the English sentences are for testing, unless a translation of theirs is trained on.
    is_test = [zlib.crc32(english.encode()) % 20 == 0 for english, _ in pairs]
    trained = {chinese for (_, chinese), test in zip(pairs, is_test, strict=True) if not test}
    rows = [
        [*pair, "test" if test else "train"]
        for pair, test in zip(pairs, is_test, strict=True)
        if not (test and pair[1] in trained)
    ]
    write_table(options.work / "tatoeba.csv", [["english", "chinese", "split"], *rows])
    for name, archive in (("flickr8k-small", "images"), ("weizmann-small", "videos")):
        if not (options.work / name).exists():
            with tarfile.open(options.data / name / f"{archive}.tar.gz") as opened:
                opened.extractall(options.work / name, filter="data")
    splits = dict(read_rows(options.data / "flickr8k-small/split.tsv"))
    captions = read_rows(options.data / "flickr8k-small/captions.tsv")
    write_table(options.work / "flickr8k-small/all.csv", [[path, text, splits[path]] for path, text in captions])
    write_table(options.work / "weizmann-small/all.csv", read_rows(options.data / "weizmann-small/clips.tsv"))


def quality(options):
    unpack(options)
    for name in options.run or RUNS:
        train, test = ([word.format(**vars(options)) for word in words.split()] for words in RUNS[name])
        model = options.work / f"{name}.seqwise"
        training = run(SEQWISE, "train", *train, "-o", model)
        scores = json.loads(run(SEQWISE, "eval", model, *test, "--json", "--report", model.with_suffix(".html")).out)
        figures = {key: round(value, 3) for key, value in scores.items() if isinstance(value, int | float)}
        figures |= {f"bleu at {key}": round(row["bleu"], 1) for key, row in scores.get("per_input_length", {}).items()}
        size = model.stat().st_size / 1e6
        print(f"{name}: {figures}; {training.seconds:.0f} s, {training.megabytes:.0f} MB, file {size:.1f} MB")


def speed(options):
    model, test = options.work / "multi30k-3.5.seqwise", options.data / "multi30k/test_2016_flickr.de.gz"
    texts = gzip.decompress(test.read_bytes()).decode().splitlines()
    for beam in (5, 1000, 3000):
        result = run(SEQWISE, "run", model, "--text", texts[1], "--beam", beam)
        print(f"seqwise run, one sentence, beam {beam}: {result.seconds:.2f} s, {result.megabytes:.0f} MB")

    import seqwise

    loaded = seqwise.load(model)
    for beam in (1, 5):
        seconds = median_seconds(partial(loaded.predict, texts, beam=beam), 3)
        print(f"beam {beam}: {len(texts) / seconds:.0f} sentences/s")


def demo(options):
    result = run(SEQWISE, "demo", "-o", options.work / "demo.seqwise")
    print(f"{result.out}{result.seconds:.0f} s")


if __name__ == "__main__":
    run_parts(argparse.ArgumentParser(description=__doc__), (quality, speed, demo), RUNS)
