"""Small generated data sets that a model can learn in a second."""

import csv
import io
import json
import random
from functools import partial
from itertools import product

import numpy as np
from PIL import Image

PEOPLE = ["Alice", "Oliver Twist", "Jane Eyre", "Hamlet", "Tom Sawyer", "Emma", "Long John Silver"]
PLACES = ["Paris", "New York", "Lima", "Cape Town", "Oslo"]
# Only the context tells what the added names are.
MORE_NAMES = {"PER": [*PEOPLE, "Heidi", "Ishmael", "Matilda"], "LOC": [*PLACES, "Quito", "Dublin", "Hanoi"]}
FRAMES = ["PER went to LOC .", "In LOC it rained .", "We met PER today .", "PER and PER left LOC", "Nothing happened ."]


def names(count, seed=0, frames=FRAMES, kinds=(("PER", PEOPLE), ("LOC", PLACES))):
    """(words, BIO tags) pairs."""
    choose = random.Random(seed).choice
    kinds = dict(kinds)
    sentences = []
    for _ in range(count):
        words = []
        tags = []
        for slot in choose(frames).split():
            filling = choose(kinds.get(slot, [slot])).split()
            words += filling
            if slot in kinds:
                tags += [f"B-{slot}"] + [f"I-{slot}"] * (len(filling) - 1)
            else:
                tags.append("O")
        sentences.append((words, tags))
    return sentences


def unseen(candidates, seen):
    """Return the candidates that are not among those seen, once each."""
    found = []
    for candidate in candidates:
        if candidate not in seen and candidate not in found:
            found.append(candidate)
    assert len(found) >= 4
    return found


def conll(sentences, separator=" "):
    return "".join(
        "".join(f"{word}{separator}{tag}\n" for word, tag in zip(*pair, strict=True)) + "\n" for pair in sentences
    )


TOPICS = [["cat", "dog", "horse", "mouse", "goat"], ["red", "green", "blue", "pink", "grey"], list("山水江河湖")]


def topics(lines, seed=0):
    """Lines whose words all come from one topic."""
    draw = random.Random(seed)
    return "".join(" ".join(draw.choices(draw.choice(TOPICS), k=8)) + "\n" for _ in range(lines))


RATED = [(a, b, int(one is other)) for one in TOPICS for other in TOPICS for a in one[:2] for b in other[2:]]

GOOD = ["good", "fine", "tasty", "好吃"]
BAD = ["bad", "awful", "stale", "难吃"]
FILLERS = ["the", "soup", "was", "really", "today", "service", "here", "我们"]


def reviews(count, seed=0):
    """(text, label) pairs, in which one word decides."""
    draw = random.Random(seed)
    pairs = []
    for index in range(count):
        label, deciding_words = ("pos", GOOD) if index % 2 == 0 else ("neg", BAD)
        words = draw.choices(FILLERS, k=draw.randint(2, 7))
        words.insert(draw.randrange(len(words)), draw.choice(deciding_words))
        pairs.append((" ".join(words), label))
    return pairs


def table(rows, header=("text", "label"), **dialect):
    out = io.StringIO()
    writer = csv.writer(out, **{"lineterminator": "\n"} | dialect)
    if header:
        writer.writerow(header)
    writer.writerows(rows)
    return out.getvalue()


def agreeing(count, seed=0):
    """Lines in which the verb agrees with a subject that may be some way back."""
    draw = random.Random(seed)
    pairs = [("cat", "was"), ("cats", "were"), ("dog", "was"), ("dogs", "were")]
    return [
        f"the {noun} {draw.choice(['', 'that ate ', 'that ate a lot '])}{verb} {draw.choice(['full', 'tired'])}"
        for noun, verb in draw.choices(pairs, k=count)
    ]


# The grammar has only 24 lines, so some are kept from training.
HELD_OUT_LINES = [
    "the cat that ate a lot was tired",
    "the cats that ate a lot were full",
    "the dog that ate was full",
    "the dogs that ate were tired",
]


ROOTS = [60, 62, 64]


def arpeggio(root):
    """A piano roll: a held bass under a chord's notes in turn."""
    return [[root - 12, root + (0, 4, 7, 12)[step % 4]] for step in range(16)]


def arpeggios(count, seed=0):
    return [arpeggio(root) for root in random.Random(seed).choices(ROOTS, k=count)]


def inverted_arpeggios():
    """Piano rolls that begin on each of a chord's other notes, as none from `arpeggios` does."""
    chords = [arpeggio(root) for root in ROOTS]
    return [roll[first:] + roll[:first] for roll in chords for first in (1, 2, 3)]


def roll_files(rolls, folder):
    (folder / "rolls.json").write_text(json.dumps(rolls))
    return [folder / "rolls.json"]


def spelled_numbers(count, seed=0):
    """("3 1", "one three"): the digits' names, in reverse."""
    draw = random.Random(seed)
    names = ["nil", "one", "two", "三"]
    numbers = [draw.choices(range(4), k=draw.randint(1, 4)) for _ in range(count)]
    return [("".join(map(str, digits)), " ".join(names[digit] for digit in digits[::-1])) for digits in numbers]


COLOURS = {"red": (220, 30, 30), "green": (30, 200, 30), "blue": (30, 30, 220)}


def picture(colour, seed=0):
    return np.random.default_rng(seed).normal(COLOURS[colour], 10, (6, 8, 3)).clip(0, 255).astype(np.uint8)


def picture_files(pictures, folder):
    paths = [folder / f"图 {number}.png" for number in range(len(pictures))]
    for pixels, path in zip(pictures, paths, strict=True):
        Image.fromarray(np.array(pixels, np.uint8)).save(path)
    return paths


def captioned_pictures(folder, first_seed=0, brightness=1):
    colours = list(COLOURS) * 8
    paths = picture_files(
        [brightness * picture(colour, seed) for seed, colour in enumerate(colours, first_seed)], folder
    )
    rows = [
        (path.name, f"It is all {colour}{end}") for path, colour in zip(paths, colours, strict=True) for end in ".!"
    ]
    return table(rows, ("path", "caption"))


def tiny_encoder(folder):
    """An untrained ResNet, saved as the hub's are."""
    import torch
    from transformers import ResNetConfig, ResNetModel

    torch.manual_seed(0)
    config = ResNetConfig(embedding_size=8, hidden_sizes=[8] * 4, depths=[1] * 4, layer_type="basic")
    ResNetModel(config).save_pretrained(folder / "encoder")
    return str(folder / "encoder")


def tiny_text_encoder(folder, cased=False):
    """An untrained BERT, saved as the hub's are. Only it knows that `superb` is like `good`, and `vile` like `bad`."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    words = " ".join([*GOOD, *BAD, *FILLERS, *FRAMES, *PEOPLE, *PLACES, "superb vile привет"]).split()
    letters = sorted({*"".join(words).lower(), *"abcdefghijklmnopqrstuvwxyz"})
    capitals = [*"ABCDEFGHIJKLMNOPQRSTUVWXYZ", *words] if cased else []
    whole = [word.lower() for word in words]
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    pieces = dict.fromkeys([*special, *letters, *(f"##{letter}" for letter in letters), *whole, *capitals])
    vocabulary = {piece: row for row, piece in enumerate(pieces)}
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2, "max_position_embeddings": 36}
    model = BertModel(BertConfig(vocab_size=len(vocabulary), num_hidden_layers=2, **sizes))
    table = model.get_input_embeddings().weight.data.normal_()
    for unseen, seen in (("superb", "good"), ("vile", "bad")):
        table[vocabulary[unseen]] = table[vocabulary[seen]]
    model.save_pretrained(folder / "text-encoder")
    BertTokenizer(vocabulary, do_lower_case=not cased).save_pretrained(folder / "text-encoder")
    return str(folder / "text-encoder")


def fading_clip(path, rises, frames, rate=25):
    import av

    with av.open(path, "w") as container:
        stream = container.add_stream("h264", rate, width=32, height=32)
        for level in np.linspace(20, 235, frames)[:: 1 if rises else -1]:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.full((32, 32, 3), level, np.uint8))))
        container.mux(stream.encode())
    return path


PITCHES = {"a": 300, "b": 900, "c": 2500, " ": 5000}


def beeps(text, rate=16_000, seed=0):
    """A language in which each character is a tone of 0.12 s, with a short gap after it."""
    time = np.arange(round(0.12 * rate)) / rate
    silence = np.zeros(round(0.04 * rate))
    tones = [[0.3 * np.hanning(len(time)) * np.sin(2 * np.pi * PITCHES[letter] * time), silence] for letter in text]
    samples = np.concatenate([silence, *(part for tone in tones for part in tone), silence])
    return (samples + np.random.default_rng(seed).normal(0, 3e-4, len(samples))).astype(np.float32)


def beeped_texts(count, seed=0):
    draw = random.Random(seed)
    return [" ".join(draw.choices(["ab", "cab", "baa", "c"], k=draw.randint(1, 3))) for _ in range(count)]


def sound_files(sounds, folder):
    import soundfile

    paths = [folder / f"声 {number}.wav" for number in range(len(sounds))]
    for samples, path in zip(sounds, paths, strict=True):
        soundfile.write(path, samples, 16_000, "FLOAT")
    return paths


BEEPED_TEXTS = beeped_texts(60)


def transcribed_beeps(folder, texts=BEEPED_TEXTS, first_seed=0):
    paths = sound_files([beeps(text, seed=seed) for seed, text in enumerate(texts, first_seed)], folder)
    return table(zip([path.name for path in paths], texts, strict=True), ("path", "text"))


WAKE_WORD = "abca"
OTHER_WORDS = ["c", "ba", "cba", "bb", "acb", "ccab", "baab", "ab", "a c", "bcb"]


def spaced(*words, seed=0, pause=1.0):
    """Beeped words, each after a pause, with a last pause."""
    gap = np.random.default_rng(seed).normal(0, 3e-4, round(16_000 * pause)).astype(np.float32)
    return np.concatenate([gap, *(part for word in words for part in (beeps(word, seed=seed), gap))])


def wake_recordings(folder):
    paths = sound_files([spaced(WAKE_WORD, seed=seed, pause=0.3 + seed / 10) for seed in range(6)], folder)
    return table([[path.name] for path in paths], ["path"])


def wake_background(folder):
    folder = folder / "background"
    folder.mkdir(exist_ok=True)
    sound_files([spaced(*random.Random(seed).choices(OTHER_WORDS, k=25), pause=0.4) for seed in range(3)], folder)
    return folder


def varied_wake_recordings(folder):
    """The wake word at speeds, pitches and levels that no training recording has."""
    sounds = []
    for seed, (rate, gain) in enumerate(product([15_200, 15_600, 16_400, 16_800], [0.3, 2]), 100):
        pause = spaced(seed=seed, pause=0.7)
        sounds.append(np.concatenate([pause, gain * beeps(WAKE_WORD, rate, seed), pause]))  # played at 16 kHz
    return table([[path.name] for path in sound_files(sounds, folder)], ["path"])


def write_data(content, path):
    """Write a text, or the text that a function returns after writing its own files beside `path`."""
    path.write_text(content(path.parent) if callable(content) else content, "utf-8")
    return path


def prepared(name, folder):
    """Write a toy's data into `folder`. Returns its path, and the options to train with."""
    toy = TOYS[name]
    data = write_data(toy["data"], folder / "data.txt")
    options = {key: value(folder) if callable(value) else value for key, value in toy["options"].items()}
    return data, options


# For each task: training data, test data whose inputs are not in it, options that make training quick, the range in
# which each test score must lie, and inputs to predict. Looking answers up in the training data would miss the ranges.
# Inputs that are not texts come with a function that writes them to `files`, for `run`.
TOYS = {
    "classify": {
        "data": table(reviews(400)),
        "test": table(unseen(reviews(200, seed=1), reviews(400))),
        "options": {"epochs": 4, "hidden": 16},
        "scores": {"accuracy": (0.98, 1)},
        "inputs": ["The soup was awful.", "", "真好吃 😀", "unheard", "the service here was really fine " * 60],
    },
    "embed": {
        "data": topics(1000),
        "test": "".join(f"{a}\t{b}\t{rating}\n" for a, b, rating in RATED),
        "options": {"epochs": 3, "dim": 8, "threads": 1},
        "scores": {"spearman": (0.8, 1)},
        "inputs": ["cat", "", "Blue dog, purple 山!", "unheard"],
    },
    "lm": {
        "data": "\n".join(line for line in agreeing(480) if line not in HELD_OUT_LINES),
        "test": "\n".join(HELD_OUT_LINES),
        "options": {"epochs": 25, "hidden": 32, "unit": "word"},
        "scores": {"perplexity": (1, 1.7)},
        "inputs": ["the cats that ate were full", "", "the zebra was 饿", "the dog was tired " * 3],
    },
    "music": {
        "data": json.dumps(arpeggios(40)),
        "test": json.dumps(inverted_arpeggios()),
        "options": {"epochs": 40, "hidden": 32, "transpose": 0},
        "files": roll_files,
        "scores": {"nll_per_step": (0, 1.5)},
        "inputs": [*arpeggios(2, 1), [], [[30], [], [127, 0]]],
    },
    "translate": {
        "data": table(spelled_numbers(600), (), delimiter="\t"),
        "test": table(unseen(spelled_numbers(600, seed=1), spelled_numbers(600)), (), delimiter="\t"),
        "options": {"epochs": 9, "hidden": 32},
        "scores": {"exact_match": (0.9, 1)},
        "inputs": ["120", "", "3", "3x21"],
    },
    "caption": {
        "data": captioned_pictures,
        "test": partial(captioned_pictures, first_seed=100, brightness=0.9),
        "options": {"epochs": 25, "hidden": 32, "dropout": 0.0, "encoder": tiny_encoder},
        "files": picture_files,
        "scores": {"bleu": (95, 100)},
        "inputs": [picture("red").tolist(), picture("blue").tolist()],
    },
    "transcribe": {
        "data": transcribed_beeps,
        "test": partial(transcribed_beeps, texts=unseen(beeped_texts(100, seed=1), BEEPED_TEXTS), first_seed=100),
        "options": {"steps": 250, "hidden": 32, "layers": 1},
        "files": sound_files,
        "scores": {"wer": (0, 0.02)},
        "inputs": [beeps("cab ab"), beeps("c"), np.zeros(4000, np.float32), np.zeros(0, np.float32)],
    },
    "wake": {
        "data": wake_recordings,
        "test": varied_wake_recordings,
        "test_options": {
            "background": [spaced(*unseen(["aa", "cc", "bac", "cbb", "bcc", "cacb", "bbab"], OTHER_WORDS), seed=100)]
        },
        "options": {
            "steps": 450,
            "hidden": 32,
            "layers": 1,
            "batch_tokens": 800,
            "learning_rate": 0.01,
            "background": wake_background,
        },
        "files": sound_files,
        "scores": {"miss_rate": (0, 0), "false_accepts": (0, 0)},
        "inputs": [
            spaced(WAKE_WORD, "ba", WAKE_WORD),
            beeps("cba"),
            np.zeros(400, np.float32),
            np.zeros(0, np.float32),
        ],
    },
    "tag": {
        "data": conll(names(120)),
        "test": conll(unseen(names(100, seed=1, kinds=MORE_NAMES), names(120))),
        "options": {"epochs": 12, "hidden": 32},
        "scores": {"f1": (0.88, 1)},
        "inputs": ["Jane Eyre went to Oslo.", "", "We met Zoë today, 在北京 😀", "Emma and Alice left New York " * 9],
    },
}
