"""The classifier's accuracy, speed and size, beside fastText and TF-IDF with logistic regression."""

import argparse
import csv
import gzip
import json
import re
import time

from harness import SEQWISE, median_seconds, run, run_parts

SST = "{data}/sst5/stsa.fine.train.gz", "{data}/sst5/stsa.fine.test"
SST_DEV = "--dev", "{data}/sst5/stsa.fine.dev"
GLOVE = "--vectors", "{data}/glove_6b_50d/glove.6B.50d.top50k.txt.gz"
SRF = "{data}/dna-srf-binding/train.fasta", "{data}/dna-srf-binding/test.fasta"
RUNS = {  # name: training file, test file, flags
    "sst-glove": (*SST, *SST_DEV, *GLOVE, "--minutes", "1"),
    "sst": (*SST, *SST_DEV, "--minutes", "1"),
    "sst-phrases": ("{work}/phrases.txt", SST[1], *SST_DEV, *GLOVE, "--minutes", "3"),
    "waimai": ("{work}/waimai-train.csv", "{work}/waimai-test.csv", "--minutes", "0.5"),
    "splice": ("{data}/dna-splice/splice.csv",) * 2 + ("--minutes", "1"),
    "srf": (*SRF, "--shuffled-negatives", "--both-strands", "--minutes", "1"),
    "vowels": tuple(f"{{data}}/japanese-vowels/JapaneseVowels_{part}.ts" for part in ("TRAIN", "TEST")),
    "motions": tuple(f"{{data}}/basic-motions/BasicMotions_{part}.ts" for part in ("TRAIN", "TEST")),
}


def phrases(tree):
    """Each bracketed phrase of a sentence, with its label."""
    open_phrases = []
    for label, word in re.findall(r"\((\d)|([^ ()\n]+)|\)", tree):
        if label:
            open_phrases.append((label, []))
        elif word:
            for _, words in open_phrases:
                words.append(word.lower().replace("\\/", "/"))
        else:
            label, words = open_phrases.pop()
            yield " ".join(words), label


def waimai(options):
    with gzip.open(options.data / "waimai_10k/waimai_10k.csv.gz", "rt", encoding="utf-8") as file:
        rows = [(text, label) for label, text in list(csv.reader(file))[1:]]
    return [row for index, row in enumerate(rows) if index % 10 != 9], rows[9::10]


def sst(options):
    def read(path):
        with (gzip.open if path.endswith(".gz") else open)(path, "rt", encoding="utf-8") as file:
            return [(line[2:].strip(), line[0]) for line in file]

    return [read(path.format(data=options.data)) for path in SST]


def accuracy(options):
    with gzip.open(options.data / "sst5/trees/train.txt.gz", "rt", encoding="utf-8") as trees:
        distinct = dict(pair for tree in trees for pair in phrases(tree))
    (options.work / "phrases.txt").write_text("".join(f"__label__{y} {x}\n" for x, y in distinct.items()), "utf-8")
    for part, rows in zip(("train", "test"), waimai(options), strict=True):
        with (options.work / f"waimai-{part}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("text", "label"), *rows])
    for name in options.run or RUNS:
        (train, test, *flags), model = (
            (word.format(**vars(options)) for word in RUNS[name]),
            options.work / f"{name}.seqwise",
        )
        training = run(SEQWISE, "train", "classify", train, "-o", model, *flags)
        scores = json.loads(run(SEQWISE, "eval", model, test, "--json").out)
        figures = ", ".join(f"{key} {value:.4f}" for key, value in scores.items() if isinstance(value, float))
        size = model.stat().st_size / 1e6
        print(f"{name}: {figures}; {training.seconds:.0f} s, {training.megabytes:.0f} MB, file {size:.1f} MB")


def tf_idf(train, is_chinese):
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    tokenizer = {"analyzer": "char"} if is_chinese else {"token_pattern": r"\S+"}
    steps = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, **tokenizer), LogisticRegression(C=5, max_iter=300)
    return make_pipeline(*steps).fit(*zip(*train, strict=True)).predict


def fast_text(train, is_chinese, work):
    import fasttext

    def spaced(texts):
        return [" ".join(text) for text in texts] if is_chinese else texts

    texts, labels = zip(*sorted(train, key=hash), strict=True)
    (work / "fasttext.txt").write_text(
        "".join(f"__label__{y} {x}\n" for x, y in zip(spaced(texts), labels, strict=True)), "utf-8"
    )
    model = fasttext.train_supervised(str(work / "fasttext.txt"), wordNgrams=2, epoch=10, lr=0.2, thread=2, verbose=0)
    return lambda texts: [found[0].removeprefix("__label__") for found in model.predict(spaced(texts))[0]]


def share_right(predicted, test):
    return sum(guess == label for guess, (_, label) in zip(predicted, test, strict=True)) / len(test)


def peers(options):
    for name, (train, test) in (("sst", sst(options)), ("waimai", waimai(options))):
        texts = [text for text, _ in test]
        for peer, fit, more in (("TF-IDF", tf_idf, ()), ("fastText", fast_text, (options.work,))):
            start = time.perf_counter()
            predict = fit(train, name == "waimai", *more)
            seconds, speed = time.perf_counter() - start, len(texts) / median_seconds(lambda: predict(texts))  # noqa: B023
            print(f"{name}, {peer}: {share_right(predict(texts), test):.4f}, {seconds:.1f} s, {speed:,.0f} texts/s")


def small(options):
    """With no flags, on a few examples."""
    import random

    from seqwise import Classifier

    for name, (train, test) in (("sst", sst(options)), ("waimai", waimai(options))):
        texts = [text for text, _ in test]
        for count in (50, 500):
            few = random.Random(0).sample(train, count)
            ours, theirs = Classifier.train(few).evaluate(test), share_right(tf_idf(few, name == "waimai")(texts), test)
            print(f"{name}, {count}: {ours['accuracy']:.4f} (ECE {ours['calibration_error']:.3f}), TF-IDF {theirs:.4f}")


def speed(options):
    import seqwise

    model, texts = options.work / "sst-glove.seqwise", [text for text, _ in sst(options)[1]]
    middle = sorted((run(SEQWISE, "run", model, "--text", texts[0]) for _ in range(5)), key=lambda one: one.seconds)[2]
    print(f"seqwise run, one sentence: {middle.seconds:.2f} s, {middle.megabytes:.0f} MB")
    with (table := options.work / "many.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("id", "text"), *enumerate(texts * 50)])
    result = run(SEQWISE, "run", model, table)
    print(f"seqwise run, a table of {50 * len(texts):,} rows: {result.seconds:.2f} s, {result.megabytes:.0f} MB")
    loaded = seqwise.load(model)
    whole, single = (
        median_seconds(lambda: loaded.predict(texts), 9),
        median_seconds(lambda: loaded.predict(texts[:1]), 999),
    )
    print(f"Classifier.predict: {len(texts) / whole:,.0f} sentences/s; one sentence in {1e3 * single:.2f} ms")


if __name__ == "__main__":
    run_parts(argparse.ArgumentParser(description=__doc__), (accuracy, speed, peers, small), RUNS)
