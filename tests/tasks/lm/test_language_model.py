import json
import math
import signal
from collections import Counter

import numpy as np
import pytest
import torch
from toys import agreeing

import seqwise
from seqwise import InputError, LanguageModel, WordVectors


@pytest.fixture
def model(toy_model):
    return seqwise.load(toy_model("lm"))


def by_pytorch(model, ids):
    """Log probabilities from `nn.LSTM` and a full softmax. Our gates are input, forget, output, candidate."""
    weights = {name: torch.tensor(array) for name, array in model.bundle.weights.items()}
    table, hidden = weights["tokens.weight"], weights["recurrent.hidden_weights.0"][0]
    lstm, order = torch.nn.LSTM(table.shape[1], len(hidden)), [0, 1, 3, 2]
    ours = weights["recurrent.input_weights.0"][:, 0].T, hidden.T, weights["recurrent.biases.0"][0]
    with torch.no_grad():
        for theirs, value in zip(lstm.parameters(), [*ours, 0 * ours[2]], strict=True):
            theirs.copy_(value.unflatten(0, (4, -1))[order].flatten(0, 1))
        x = lstm(4 * table[[1, *ids[:-1]]])[0] @ weights["projection.weight"] + weights["projection.bias"]
        return (x @ table.T + weights["tokens.bias"]).log_softmax(1)[range(len(ids)), ids].numpy()


def ids_of(model, lines):
    rows = {token: row for row, token in enumerate(model.bundle.preprocessor["tokens"], 1)}
    return [rows.get(word, 0) for line in lines for word in [*line.split(), ""]]


def test_a_lines_probability_is_the_product_over_its_tokens_and_its_end(model):
    line = "the cats that ate were full"
    (result,), expected = model.predict([line]), by_pytorch(model, ids_of(model, [line]))
    assert result.log_probability == pytest.approx(expected.sum(), abs=1e-4)
    assert result.perplexity == pytest.approx(math.exp(-expected.mean()), rel=1e-4)


def test_running_text_follows_the_published_convention():
    lines = [line.replace("tired", "<unk>") for line in agreeing(500)]
    model, test = LanguageModel.train([lines], running_text=True, hidden=32, epochs=2), [*lines, "the emu was full"]
    assert model.info()["vocabulary"] == len({word for line in lines for word in line.split()}) + 1
    scores, ids = model.evaluate([test]), ids_of(model, test)
    assert scores["perplexity"] == pytest.approx(math.exp(-by_pytorch(model, ids).mean()), rel=1e-4)
    assert scores["unknown_share"] == ids.count(0) / (len(ids) - len(test))
    assert "<unk>" not in model.sample(seed=0, length=500)[0]


def test_state_carries_across_lines_and_windows_only_in_running_text():
    lines = list("abc") * 500
    options = {"hidden": 32, "epochs": 10, "window": 4}
    assert LanguageModel.train([lines], running_text=True, **options).evaluate([lines])["perplexity"] < 1.05
    assert LanguageModel.train([lines], **options).evaluate([lines])["perplexity"] == pytest.approx(3**0.5, rel=0.03)


def test_ranking_prefers_agreement_and_never_an_unknown_word(model, cli, toy_model):
    rare = LanguageModel.train([[f"the cat was {'<unk>' if n else 'odd'}" for n in range(300)]], hidden=32, epochs=3)
    assert rare.rank(["the cat was x", "the cat was odd"])[0].text == "the cat was odd"
    candidates = ["the cats that ate a lot was full", "the cats that ate a lot were full"]
    out = cli("run", toy_model("lm"), "--rank", "--json", *(f"--text={text}" for text in candidates)).out
    assert [json.loads(line)["text"] for line in out.splitlines()] == candidates[::-1]


def test_samples_come_as_often_as_their_probabilities_say(model):
    counts = Counter(model.sample(3000, seed=0))
    texts, found = zip(*counts.most_common(8), strict=True)
    expected = 3000 * np.exp([result.log_probability for result in model.predict(texts)])
    assert (np.abs(found - expected) < 4 * np.sqrt(expected)).all()


def test_sampling_options(model, cli, toy_model):
    assert model.sample(200, seed=1)[:3] == model.sample(3, seed=1) != model.sample(3, seed=2)
    assert model.sample(prefix="the dogs that ate a ", temperature=0)[0].startswith("the dogs that ate a lot were ")
    assert max(len(text.split()) for text in model.sample(20, length=2, seed=0)) == 2
    assert cli("sample", toy_model("lm"), "-n", 5, "--seed", 3).out.splitlines() == model.sample(5, seed=3)
    assert next(model.stream(length=10_000_000)) == (0, "")


@pytest.mark.parametrize("unit", ["char", "subword", "word"])
def test_every_unit_writes_ordinary_text(unit):
    lines = ['Yes, "𠮷" is [EOS] here.', "你好，世界。"]
    model = LanguageModel.train([lines * 100], unit=unit, hidden=32, epochs=30)
    assert set(model.sample(20, seed=0, top_p=0.9)) == set(lines)
    assert model.predict(["Yes Ω"])[0].unknown == ["Ω"]


def test_a_corpus_on_one_line_is_read_whole(write):
    model = LanguageModel.train(
        write("a b c d e " * 119_000 + ("last " + "a b c d e " * 500) * 2 + "last"),
        running_text=True,
        dev=[["a b"]],
        steps=1,
    )
    assert "last" in model.bundle.preprocessor["tokens"]
    assert model.bundle.preprocessor["corpus_size"] == pytest.approx(600_003, rel=1e-3)


@pytest.mark.parametrize("content", ["", " \n\n"])
def test_an_empty_corpus_is_refused(content, write):
    with pytest.raises(InputError, match="the corpus is empty"):
        LanguageModel.train(write(content))


def test_going_on_adds_words_and_the_embeddings_are_word_vectors(toy_model, tmp_path):
    LanguageModel.train([["the emu was full"] * 50], from_model=toy_model("lm"), steps=5, output=tmp_path / "m")
    assert {"emu", "cats"} <= set(WordVectors.load(tmp_path / "m").words)


def test_resuming_restores_the_carried_state(tmp_path):
    def interrupt(progress):
        if progress.step == 7:
            signal.raise_signal(signal.SIGINT)

    data, options = [agreeing(300)], {"running_text": True, "hidden": 32, "steps": 12}
    with pytest.raises(KeyboardInterrupt):
        LanguageModel.train(data, output=tmp_path / "m", progress=interrupt, **options)
    resumed = LanguageModel.train(data, output=tmp_path / "m", resume=True, **options).bundle.weights
    assert all(
        np.array_equal(resumed[name], w) for name, w in LanguageModel.train(data, **options).bundle.weights.items()
    )


def test_the_report_colours_by_surprise(model, tmp_path):
    seqwise.report(model, [["the cats that ate was <b>full"]], tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text("utf-8")
    assert all(f'--cool) / 0.36)">{unknown}</mark>' in page for unknown in ("&lt;", "b", "&gt;"))
    assert page.count("<mark") == 18  # nine tokens, in each of two sections


def test_a_tables_splits_and_lists_are_honoured(write):
    rows = [{"text": ["ab", "ab"], "split": "train"}, {"text": "ba", "split": "dev"}, {"text": "zzz", "split": "test"}]
    model = LanguageModel.train(path := write("\n".join(map(json.dumps, rows)), "t.jsonl"), steps=2)
    assert model.bundle.preprocessor["tokens"] == ["", "a", "b"]
    assert model.bundle.scores["perplexity"] == pytest.approx(model.evaluate([["ba"]])["perplexity"])
    assert model.evaluate(path)["tokens"] == 4


def test_what_cannot_be_seen_does_not_count():
    model = LanguageModel.train([["José M"] * 20], steps=2)
    assert len({result.log_probability for result in model.predict(["José M", "Jose\u0301\xa0M \n"])}) == 1
