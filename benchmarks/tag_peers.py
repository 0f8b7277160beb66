"""Train CRFsuite or spaCy on CoNLL-2003, and print its test F1, training time and prediction speed as JSON."""

import json
import re
import string
import sys
import time
from functools import partial
from pathlib import Path

from harness import median_seconds, run
from seqeval.metrics import f1_score

from seqwise.tasks.tag.formats.reading import read_examples
from seqwise.tasks.tag.scheme import Scheme
from seqwise.tasks.tag.settings import TagSettings

SPACY_STEPS = 3000
SHAPES = str.maketrans(string.ascii_letters + string.digits, "x" * 26 + "X" * 26 + "0" * 10)
REPEATED = re.compile(r"(.)(?=\1)")


def read(path):
    records = read_examples([path], TagSettings())
    return [(words, Scheme().tags(Scheme().spans(tags), len(tags))) for words, tags, *_ in records]


def few_features(word):
    case = f"case={word.istitle()}{word.isupper()}{word.isdigit()}"
    return [f"w={word.lower()}", case, f"p={word[:3]}", f"s2={word[-2:]}", f"s3={word[-3:]}"]


def many_features(word):
    shape = word.translate(SHAPES)
    affixes = [
        f"{side}{size}={affix}" for size in (1, 2, 3, 4) for side, affix in (("p", word[:size]), ("s", word[-size:]))
    ]
    return [f"w={word.lower()}", "short=" + REPEATED.sub("", shape), f"shape={shape}", f"word={word}", *affixes]


def in_window(words, describe):
    """Each word's own features, and the first two of each neighbour's."""
    own = list(map(describe, words))
    near = [["edge"]] * 2 + [features[:2] for features in own] + [["edge"]] * 2
    return [
        features + [f"{shift}{feature}" for shift in (-2, -1, 1, 2) for feature in near[index + 2 + shift]]
        for index, features in enumerate(own)
    ]


def crfsuite(train, dev, work, describe):
    import pycrfsuite

    trainer = pycrfsuite.Trainer(params={"c1": 0.1, "c2": 0.1, "max_iterations": 100}, verbose=False)
    for words, tags in train:
        trainer.append(in_window(words, describe), tags)
    trainer.train(str(work / "crfsuite"))
    tagger = pycrfsuite.Tagger()
    tagger.open(str(work / "crfsuite"))
    return lambda texts: [tagger.tag(in_window(text.split(), describe)) for text in texts]


def spacy(train, dev, work):
    import spacy
    from spacy.tokens import Doc, DocBin

    vocabulary = spacy.blank("en").vocab
    for name, sentences in (("train", train), ("dev", dev)):
        DocBin(docs=[Doc(vocabulary, words, ents=tags) for words, tags in sentences]).to_disk(work / f"{name}.spacy")
    command, config = (sys.executable, "-m", "spacy"), work / "spacy.cfg"
    run(*command, "init", "config", config, "--pipeline", "ner", "--optimize", "efficiency", "--force")
    paths = ("--paths.train", work / "train.spacy", "--paths.dev", work / "dev.spacy")
    steps = ("--training.max_steps", SPACY_STEPS, "--training.eval_frequency", 500)
    run(*command, "train", config, "--output", work / "spacy", *paths, *steps)
    nlp = spacy.load(work / "spacy/model-best")

    def predict(texts):
        docs = nlp.pipe((Doc(nlp.vocab, text.split()) for text in texts), batch_size=256)
        return [[f"{token.ent_iob_}-{token.ent_type_}".rstrip("-") for token in doc] for doc in docs]

    return predict


PEERS = {
    "CRFsuite, few features": partial(crfsuite, describe=few_features),
    "CRFsuite, many features": partial(crfsuite, describe=many_features),
    "spaCy": spacy,
}


def main(peer, data, work):
    train, dev, test = (read(Path(data, "conll2003", f"eng.{name}.gz")) for name in ("train", "testa", "testb"))
    start = time.perf_counter()
    predict = PEERS[peer](train, dev, Path(work))
    seconds, texts = time.perf_counter() - start, [" ".join(words) for words, _ in test]
    speed = sum(len(words) for words, _ in test) / median_seconds(lambda: predict(texts), 3)
    print(json.dumps({"f1": f1_score([tags for _, tags in test], predict(texts)), "seconds": seconds, "speed": speed}))


if __name__ == "__main__":
    main(*sys.argv[1:])
