"""Word vectors beside gensim: whole commands from a text file to a saved model, then queries and debiasing."""

import argparse
import gzip
import json
import re
import shutil
import sys

from harness import SEQWISE, median_seconds, run, run_parts

ANALOGIES, WORDSIM = "word_eval/questions-words.txt.gz", "word_eval/wordsim353.tsv"
GLOVE = "glove_6b_50d/glove.6B.50d.top50k.txt.gz"
EQUAL = "--tokenized --window 5 --min-count 5 --sample 1e-3 --epochs 5 --learning-rate 0.025"
RUNS = {  # name: our flags, and gensim's settings where they differ from its defaults, which EQUAL spells out
    "skipgram": (f"{EQUAL} --dim 100 --negative 5", {"sg": 1}),
    "skipgram-300": (f"{EQUAL} --dim 300 --negative 5", {"sg": 1, "vector_size": 300}),
    "cbow": (f"{EQUAL} --dim 100 --negative 5 --method cbow", {}),
    "cbow-hierarchical": (f"{EQUAL} --dim 100 --loss hierarchical --method cbow", {"hs": 1, "negative": 0}),
    "skipgram-hierarchical": (f"{EQUAL} --dim 100 --loss hierarchical", {"sg": 1, "hs": 1, "negative": 0}),
    "glove": ("--tokenized --method glove --dim 100 --window 10 --x-max 10 --min-count 5 --epochs 15", None),
    "defaults": ("--minutes 1", None),
}
GENSIM = """
import json, os, sys
from gensim.models import Word2Vec
model = Word2Vec(corpus_file=sys.argv[1], workers=os.cpu_count(), **json.loads(sys.argv[3]))
model.wv.save_word2vec_format(sys.argv[2], binary=True)
"""


def clean_corpus(options):
    """Lower-case letters only, a paragraph a line, so that both tools see the same words."""
    if not (path := options.work / "enwiki.txt").exists():
        with path.open("w") as out:
            for part in sorted((options.data / "enwiki").glob("*.gz")):
                with gzip.open(part, "rt", encoding="utf-8") as lines:
                    kept = (
                        re.findall("[a-z]+", line.lower()) for line in lines if not line.startswith(("<doc", "</doc"))
                    )
                    out.writelines(" ".join(words) + "\n" for words in kept if words)
    return path


def scores(options, model):
    accuracy = json.loads(run(SEQWISE, "eval", model, options.data / ANALOGIES, "--restrict", 30_000, "--json").out)
    pairs = json.loads(run(SEQWISE, "eval", model, options.data / WORDSIM, "--json").out)
    return f"analogies {100 * accuracy['accuracy']:.1f}%, WordSim {pairs['spearman']:.3f}"


def train(options):
    corpus = clean_corpus(options)
    for name in options.run or RUNS:
        (flags, settings), model = RUNS[name], options.work / f"{name}.seqwise"
        command = (SEQWISE, "train", "embed", options.data / "enwiki" if name == "defaults" else corpus, "-o", model)
        ours = run(*command, *flags.split())
        print(f"{name}: {ours.seconds:.1f} s, {ours.megabytes:.0f} MB, {scores(options, model)}")
        if settings is not None and not options.alone:
            theirs = run(sys.executable, "-c", GENSIM, corpus, model.with_suffix(".bin"), json.dumps(settings))
            ratio = theirs.seconds / ours.seconds
            print(f"  gensim: {theirs.seconds:.1f} s ({ratio:.1f}x), {scores(options, model.with_suffix('.bin'))}")


def scale(options):
    """One epoch, where reading and counting weigh most. --min-count grows too, which keeps the vocabulary the same."""
    for method in ("skipgram", "glove"):
        for copies in (1, 10):
            flags = f"{RUNS[method][0]} ".replace("--min-count 5", f"--min-count {5 * copies}")
            flags = re.sub(r"--epochs \d+", "--epochs 1", flags).split()
            result = run(
                SEQWISE, "train", "embed", *[clean_corpus(options)] * copies, "-o", options.work / "scale", *flags
            )
            print(f"{method}, one epoch, {copies} copies: {result.seconds:.1f} s, {result.megabytes:.0f} MB")


def queries(options):
    path, model, analogies = (options.work / name for name in ("glove.vec", "glove-6b.seqwise", "analogies.txt"))
    for source in (model, path):
        run(SEQWISE, "vectors", "convert", options.data / GLOVE, "-o", source)
        result = run(SEQWISE, "vectors", "similar", source, "king")
        print(f"seqwise vectors similar {source.name}: {result.seconds:.2f} s, {result.megabytes:.0f} MB")
    with gzip.open(options.data / ANALOGIES) as packed, analogies.open("wb") as out:
        shutil.copyfileobj(packed, out)

    # Imported late, because a child's peak memory counts what its parent held when it started.
    from gensim.models import KeyedVectors

    import seqwise

    ours, theirs = seqwise.load(path), KeyedVectors.load_word2vec_format(path)
    jobs = {
        "loading text": (lambda: len(seqwise.load(path)), lambda: len(KeyedVectors.load_word2vec_format(path))),
        "analogies": (
            lambda: ours.evaluate(analogies)["accuracy"],
            lambda: theirs.evaluate_word_analogies(analogies)[0],
        ),
    }
    for name, both in jobs.items():
        mine, other = (median_seconds(job, 3) for job in both)
        print(f"{name}: {mine:.3f} s; gensim {other:.2f} s ({other / mine:.1f}x); {both[0]():.5g} and {both[1]():.5g}")


def debias(options):
    """Measured on Bolukbasi and others' professions, a list that debiasing is not given."""
    rated = json.loads((options.data / "word_bias/professions.json").read_text())
    lists = {"all professions": rated, "those not gendered by definition": [row for row in rated if abs(row[1]) < 0.5]}
    source, model, words = options.data / GLOVE, options.work / "debiased.seqwise", options.work / "professions.json"
    print(f"debiasing: {run(SEQWISE, 'vectors', 'debias', source, '-o', model).seconds:.1f} s")
    for stage, path in (("before", source), ("after", model)):
        accuracy = json.loads(run(SEQWISE, "eval", path, options.data / ANALOGIES, "--json").out)["accuracy"]
        print(f"  {stage}: analogies {100 * accuracy:.2f}%")
        for name, rows in lists.items():
            words.write_text(json.dumps(rows))
            found = json.loads(run(SEQWISE, "vectors", "bias", path, "--words", words, "--json").out)
            print(f"    direct bias of {name} ({found['words_measured']}): {found['direct_bias']:.4f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--alone", action="store_true", help="train without gensim beside")
    run_parts(parser, (train, scale, debias, queries), RUNS)
