"""Tag tokens with ONNX Runtime alone: python example.py Jane Eyre went to Oslo ."""

import json
import os
import re
import sys
import unicodedata
import zlib
from pathlib import Path

import numpy as np

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # ONNX Runtime reads this when it is imported.
import onnxruntime

UNKNOWN = 0  # the row of anything that a vocabulary lacks
CASELESS_MARK = " "  # before a word whose letter case means nothing
LONGEST_NAME = 5  # words. With more capitalised words than this, a sentence may be a headline.
LONGEST_SMALL_WORD = 4  # letters. Headlines leave such words in lower case.
SHAPE_OF_CATEGORY = {"Lu": "X", "Ll": "x", "Lo": "o", "Nd": "0"}  # by Unicode's general category
STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")


def rows_by_hash(hashes: list[int]) -> dict[int, int]:
    """Number a vocabulary's entries from 1. Of two equal hashes, the first keeps its row."""
    rows: dict[int, int] = {}
    for row, code in enumerate(hashes, 1):
        rows.setdefault(code, row)
    return rows


def look_up(rows: dict[int, int], entry: str) -> int:
    return rows.get(zlib.crc32(entry.encode()), UNKNOWN)


def look_up_in_any_case(rows: dict[int, int], word: str) -> int:
    for spelling in (word, word.lower(), word.title()):
        row = look_up(rows, spelling)
        if row != UNKNOWN:
            return row
    return UNKNOWN


def normalize(token: str) -> str:
    return unicodedata.normalize("NFKC", token).translate(STRAIGHT_QUOTES)


def is_caseless(tokens: list[str]) -> bool:
    """Return whether the sentence is in upper case, in lower case or in title case."""
    text = " ".join(tokens)
    if text.isupper():
        return True
    without_automatic_capitals = text[1:].replace(" I ", " ")  # Phones put in the first capital, and that of "I".
    if without_automatic_capitals.islower():
        return True
    capitalised = 0
    for token in tokens:
        if len(token) > LONGEST_SMALL_WORD and token.islower():
            return False
        if token.istitle():
            capitalised += 1
    return capitalised > LONGEST_NAME


def affixes_of(word: str, key: str) -> list[str]:
    """Return a word's prefixes, endings and shapes. The first character of each says which kind it is."""
    shape = ""  # "Oslo-2" gives "Xxxx-0".
    for character in word:
        category = unicodedata.category(character)
        shape += SHAPE_OF_CATEGORY.get(category, character)
    shape_without_repeats = re.sub(r"(.)(?=\1)", "", shape)  # "Xx-0"
    return [
        "1" + word[:1],
        "2" + key[:2],
        "3" + key[:3],
        "4" + key[:4],
        "a" + key[-1:],
        "b" + key[-2:],
        "c" + key[-3:],
        "d" + key[-4:],
        "s" + shape[:6],
        "S" + shape_without_repeats,
    ]


def viterbi(scores: np.ndarray, transitions: np.ndarray) -> list[int]:
    """Return each token's state on the best path. The transitions' last row and column are a sentence's edge."""
    from_start = transitions[-1, :-1]
    to_end = transitions[:-1, -1]
    between_states = transitions[:-1, :-1]  # (from, to)

    best = from_start + scores[0]  # the score of the best path that ends in each state
    backpointers = []
    for token_scores in scores[1:]:
        candidates = best[:, None] + between_states  # (from, to)
        backpointers.append(candidates.argmax(axis=0))
        best = candidates.max(axis=0) + token_scores

    state = (best + to_end).argmax()
    path = [state]
    for previous_states in reversed(backpointers):
        state = previous_states[state]
        path.append(state)
    path.reverse()
    return path


here = Path(__file__).parent
model = json.loads((here / "model.json").read_bytes())
lexicon = model["lexicon"]
word_rows = rows_by_hash(lexicon["words"])
affix_rows = rows_by_hash(lexicon["cues"])
pair_rows = rows_by_hash(lexicon["pairs"])
vector_rows = rows_by_hash(lexicon["vectors"])

tokens = " ".join(sys.argv[1:]).split()
if not tokens:
    tokens = ["Hello"]

case = lexicon.get("case", "kept")
ignores_case = case == "ignored" or (case == "marked" and is_caseless(tokens))

# Look each token up as a word, by its affixes, and among the pretrained vectors.
keys = []
words = []
affixes = []
vectors = []
for token in tokens:
    word = token
    has_case = token.lower() != token.upper()  # Numbers and Chinese have none.
    if ignores_case and has_case:
        word = CASELESS_MARK + token.lower()
    word = normalize(word)
    unmarked = word.removeprefix(CASELESS_MARK)
    key = re.sub(r"\d", "0", unmarked.lower())
    keys.append(key)
    words.append([look_up(word_rows, key)])
    affixes.append([look_up(affix_rows, affix) for affix in affixes_of(word, key)])
    vectors.append(look_up_in_any_case(vector_rows, unmarked))

# Neighbouring tokens of one character each, as in Chinese, are also looked up together.
pairs = np.full((len(tokens), 2), UNKNOWN, np.int64)  # with the token before, and with the token after
for index in range(len(tokens) - 1):
    first = keys[index]
    second = keys[index + 1]
    if len(first) == 1 and len(second) == 1:
        pair = look_up(pair_rows, first + second)
        pairs[index, 1] = pair
        pairs[index + 1, 0] = pair

inputs = {
    "words": np.array(words, np.int64),
    "cues": np.array(affixes, np.int64),
    "rows": np.array(vectors, np.int64),
    "tokens": np.arange(len(tokens), dtype=np.int64),  # Each token has its own row in the three arrays above.
    "pairs": pairs,
    "lengths": np.array([len(tokens)], np.int64),
}
session = onnxruntime.InferenceSession(here / "scores.onnx")
scores = session.run(None, inputs)[0]  # (tokens, states)

transitions = np.load(here / "crf.transitions.npy")
path = viterbi(scores, transitions)
for token, state in zip(tokens, path, strict=True):
    print(token, model["states"][state], sep="\t")
