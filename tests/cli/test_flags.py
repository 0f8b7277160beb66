"""The same idea has the same flag in every task."""

import json
import re
from pathlib import Path

import pytest
import toys

import seqwise
from seqwise.data.learned import SeenExamples, hashes_of
from seqwise.tasks.music.midi import Tune
from seqwise.tasks.music.piece import Piece

SAVED = Path(__file__).parents[1] / "saved"
QUICK = ("--steps", 1, "--hidden", 32)


def sounds(folder):
    return toys.sound_files([toys.spaced(toys.WAKE_WORD, seed=seed, pause=0.5) for seed in range(2)], folder)


def tunes(folder):
    paths = [folder / "1.mid", folder / "2.mid"]
    for path, roll in zip(paths, toys.arpeggios(2), strict=True):
        Tune(*Piece.of_roll(roll), 2, 100).save(path)
    return paths


def pictures(folder):
    return toys.picture_files([toys.picture("red"), toys.picture("blue")], folder)


WITH_FILES = {
    "caption": (pictures, lambda folder: ["--encoder", toys.tiny_encoder(folder)]),
    "classify": (sounds, lambda _: []),
    "music": (tunes, lambda _: []),
    "transcribe": (sounds, lambda _: ["--layers", 1]),
    "wake": (sounds, lambda folder: ["--layers", 1, "--background", toys.wake_background(folder)]),
}


@pytest.mark.parametrize("task", WITH_FILES)
def test_path_column_chooses_among_columns_of_files_and_is_remembered(task, tmp_path, write, cli):
    make, flags = WITH_FILES[task]
    rows = [(f"lost {path.name}", path.name, text) for path, text in zip(make(tmp_path), ["ab", "c"], strict=True)]
    table = write(toys.table(rows, ("before", "after", "label" if task == "classify" else "sentence")), "table.csv")
    command = "train", task, table, "-o", tmp_path / "m", *QUICK, *flags(tmp_path)
    more = flags(tmp_path) if task == "wake" else []
    assert "Give --path-column" in cli(*command).err
    assert "lost" in cli(*command, "--path-column", "before").err
    for arguments in (
        (*command, "--path-column", "After"),
        ("eval", tmp_path / "m", table),
        ("run", tmp_path / "m", table),
        ("train", task, table, "-o", tmp_path / "n", "--from", tmp_path / "m", "--steps", 1, *more),
    ):
        result = cli(*arguments)
        assert result.status == 0, result.err


@pytest.mark.parametrize("task", ["classify", "translate", "music", "wake"])
def test_group_column_must_exist(task, tmp_path, write, cli):
    table = write(toys.table([("a.mid", "one")], ("path", "label" if task == "classify" else "text")), "table.csv")
    flags = ["--background", tmp_path / "other.wav"] if task == "wake" else []
    result = cli("train", task, table, "-o", tmp_path / "m", "--group-column", "author", *flags)
    assert (result.status, "--group-column is 'author', but there is no such column" in result.err) == (2, True)


def test_a_translators_speakers_stay_on_one_side(write, caplog):
    rows = [(*pair, number % 7) for number, pair in enumerate((f"{n:b}", f"n{n}") for n in range(700))]
    caplog.set_level("INFO")
    seqwise.Translator.train(write(toys.table(rows, ("source", "target", "speaker")), "a.csv"), steps=1, hidden=32)
    assert "100 other pairs are the dev split" in caplog.text


@pytest.mark.parametrize("column", ["Review Body", 2, None])
def test_word_vectors_learn_from_a_tables_training_texts(column, write):
    rows = [(1, "warm soup today", "train"), (2, "cold soup again", "train"), (3, "kept for later", "test")]
    table = write(toys.table(rows, ("id", "Review Body", "split")), "reviews.csv")
    vectors = seqwise.WordVectors.train(table, text_column=column, epochs=1, sample=0, min_count=1)
    assert sorted(vectors.words) == ["again", "cold", "soup", "today", "warm"]


@pytest.mark.parametrize("task", ["lm", "music"])
def test_samples_as_json(task, cli):
    path = SAVED / f"{task}-format-1.seqwise"
    found = json.loads(cli("sample", path, "-n", 2, "--seed", 1, "--length", 9, "--json").out)["results"]
    expected = seqwise.load(path).sample(2, seed=1, length=9)
    assert found == (expected if task == "lm" else json.loads(json.dumps(list(map(vars, expected)))))


def test_a_model_of_sound_refuses_text(cli):
    result = cli("run", SAVED / "wake-format-1.seqwise", "--text", "hello there")
    assert (result.status, "reads sound files" in result.err) == (2, True)


def test_any_record_comes_back_as_json(write, cli):
    record = {"id": 10**30, "text": "good \ud83d soup"}
    found = json.loads(cli("run", SAVED / "classify-format-1.seqwise", write(json.dumps(record), "a.jsonl")).out)
    assert {key: found[key] for key in record} == record


@pytest.mark.parametrize("model_class", [seqwise.LanguageModel, seqwise.WordVectors])
def test_a_text_column_is_read_wherever_a_table_has_it(model_class, write, tmp_path, cli):
    both = write(toys.table([("zebra zebra", "cat dog cat")] * 9, ("text", "notes")), "both.csv")
    options = {"steps": 1} | ({"sample": 0} if model_class.task == "embed" else {"unit": "word", "hidden": 32})
    model_class.train(both, text_column="notes", output=tmp_path / "m", **options)
    model_class.train(both, from_model=tmp_path / "m", output=tmp_path / "n", **options)
    for path, unknown in ((both, []), (write("text\nzebra\n", "other.csv"), ["zebra"]), (write("zebra"), ["zebra"])):
        assert json.loads(cli("run", tmp_path / "n", path, "--json").out.splitlines()[0])["unknown"] == unknown


def test_a_corpus_folder_keeps_its_test_part_and_its_index_out(tmp_path, write, caplog):
    (tmp_path / "test").mkdir()
    files = {"a.txt": "warm soup", "test/b.txt": "for later", "index.csv": "id,year\n1,1990\n2,1991\n"}
    for name, text in (files | {"tokens.jsonl": '{"text": ["cold", "tea"]}'}).items():
        write(text, name)
    assert sorted(seqwise.WordVectors.train(tmp_path, epochs=1, sample=0, min_count=1).words) == [
        "cold",
        "soup",
        "tea",
        "warm",
    ]
    assert "index.csv is not read" in caplog.text


def test_word_vectors_learn_from_records_and_from_lists_of_tokens(write):
    records = [{"id": 1, "text": ["cold", "tea"]}]
    for data in (records, write(json.dumps(records[0]), "tokens.jsonl")):
        assert seqwise.WordVectors.train(data, epochs=1, sample=0, min_count=1).words == ["cold", "tea"]


def test_half_an_emoji_reaches_subwords_and_spreadsheets(write, tmp_path, cli):
    table = write('{"text": "the cat \\ud83d"}', "a.jsonl")
    for output in ([], ["-o", tmp_path / "out.xlsx"]):
        assert cli("run", SAVED / "lm-format-1.seqwise", table, *output).status == 0


def grouped_rows(groups=20, size=40):
    """Each text starts with its author's number."""
    names = [f"{first} {last}" for first in ("Ada", "Emma", "Omar", "Lena") for last in "VWXYZ"]
    return [(names[row % groups], f"w{row % groups} went to Oslo on day {row}") for row in range(groups * size)]


def tagged(text):
    return [(word, "B-LOC" if word == "Oslo" else "O") for word in text.split()]


def as_json_lines(rows):
    records = [
        dict(zip(("tokens", "tags"), zip(*tagged(text), strict=True), strict=True), author=name) for name, text in rows
    ]
    return "\n".join(map(json.dumps, records))


def as_token_lines(rows):
    sentences = ["".join(f"{word},{tag},{name}\n" for word, tag in tagged(text)) for name, text in rows]
    return "word,tag,author\n" + "\n".join(sentences)


def as_table(rows):
    return toys.table(rows, ("author", "story"))


@pytest.mark.parametrize(
    ("task", "layout", "name"),
    [("tag", as_json_lines, "t.jsonl"), ("tag", as_token_lines, "t.csv"), ("lm", as_table, "t.csv")],
)
def test_each_group_is_learned_whole_or_not_at_all(task, layout, name, tmp_path, write, cli):
    rows = grouped_rows()
    table = write(layout(rows), name)
    command = "train", task, table, "-o", tmp_path / "m", *QUICK
    assert "--group-column is 'writer', but there is no such column" in cli(*command, "--group-column", "writer").err
    result = cli(*command, "--group-column", "author")
    assert result.status == 0, result.err
    assert re.search(r"80 other \w+ are the dev split", result.err)

    keys = [text.replace(" ", "") if task == "tag" else text for _, text in rows]
    is_learned = SeenExamples.from_arrays(seqwise.load(tmp_path / "m").bundle.weights).has(hashes_of(keys))
    shares = sorted(is_learned.reshape(-1, 20).mean(0))
    assert max(shares[:2]) < 0.3  # The filter claims a few that it never saw.
    assert min(shares[2:]) == 1
    assert cli("eval", tmp_path / "m", table).status == 0


def test_a_language_model_refuses_groups_in_plain_text(tmp_path, write, cli):
    result = cli("train", "lm", write("some text\n", "t.txt"), "-o", tmp_path / "m", "--group-column", "author")
    assert (result.status, "--group-column is for tables" in result.err) == (2, True)


def test_word_vectors_never_read_the_groups_as_text(tmp_path, write, cli):
    table = write(toys.table(grouped_rows(), ("text", "story")), "t.csv")
    command = "train", "embed", table, "-o", tmp_path / "m", "--steps", 1
    assert "there is no such column" in cli(*command, "--group-column", "author").err
    assert cli(*command, "--group-column", "text").status == 0
    words = seqwise.load(tmp_path / "m").bundle.preprocessor["words"]
    assert ("oslo" in words, "emma" in words) == (True, False)
