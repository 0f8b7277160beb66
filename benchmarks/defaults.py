"""Every task with no flags, on 50 examples and on 500."""

import argparse
import json
import random

from harness import SEQWISE, rows_of, run, run_parts, unpacked
from xopen import xopen


def text_of(path):
    with xopen(path) as file:
        return file.read()


def listed(options, name, table, *columns):
    folder = unpacked(options, name)
    return [
        "\t".join([str((folder / row[0]).resolve()), *(row[at] for at in columns)]) for row in rows_of(folder / table)
    ]


def pairs(options):
    return [line.split("\t")[:2] for line in text_of(options.data / "tatoeba_cmn_eng/cmn.txt.gz").splitlines()]


def paragraphs(options):
    return [line for line in text_of(options.data / "enwiki/wiki_80-89.txt.gz").splitlines()[:9000] if len(line) > 200]


def pictures(options):
    rows = listed(options, "flickr8k-small", "captions.tsv", 1)
    return ["\n".join(rows[at : at + 5]) for at in range(0, len(rows), 5)]


RUNS = {  # task: examples, the file's header, the score
    "tag": (
        lambda o: [s + "\n" for s in text_of(o.data / "wnut17/emerging.test.annotated").strip().split("\n\n")],
        "",
        "f1",
    ),
    "classify": (
        lambda o: [f"{zh[:-1]}\t{'question' if '?' in en else 'statement'}" for en, zh in pairs(o)],
        "text\tlabel",
        "macro_f1",
    ),
    "embed": (paragraphs, "", "spearman"),
    "lm": (lambda o: [zh for _, zh in pairs(o)], "", "bits_per_character"),
    "music": (lambda o: listed(o, "nottingham", "split.tsv"), "path", "nll_per_step"),
    "translate": (lambda o: [f"{zh}\t{en}" for en, zh in pairs(o)[:3000]], "source\ttarget", "chrf"),
    "caption": (pictures, "path\tcaption", "bleu"),
    "transcribe": (lambda o: listed(o, "speech-commands", "train.tsv", 1), "path\ttext", "wer"),
    "wake": (
        lambda o: [row[:-6] for row in listed(o, "speech-commands", "train.tsv", 1) if row.endswith("\teight")],
        "path",
        "miss_rate",
    ),
}


def defaults(options):
    for task in options.run or RUNS:
        read, header, score = RUNS[task]
        random.Random(0).shuffle(examples := read(options))

        def written(name, rows, header=header):
            (path := options.work / f"{name}.{'tsv' if header else 'txt'}").write_text(
                "\n".join([header, *rows]).lstrip(), "utf-8"
            )
            return path

        test, model = written(f"{task}-test", examples[-100:]), options.work / f"{task}-defaults.seqwise"
        test = options.data / "word_eval/wordsim353.tsv" if task == "embed" else test
        flags = ["--background", unpacked(options, "an4") / "train.tsv"] * (task == "wake")
        for count in (50, 500):
            some = examples[:-100][:count]
            training = run(SEQWISE, "train", task, written(f"{task}-train", some), *flags, "-o", model)
            found = json.loads(run(SEQWISE, "eval", model, test, "--json").out)[score]
            print(f"{task}, {len(some)} examples: {score} {found:.3g} in {training.seconds:.0f} s")


if __name__ == "__main__":
    run_parts(argparse.ArgumentParser(description=__doc__), [defaults], RUNS)
