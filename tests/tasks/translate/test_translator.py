import json
import unicodedata

import pytest
import sacrebleu
import torch
from toys import spelled_numbers, table

import seqwise
from seqwise import InputError, Translator
from seqwise.decoding.beam import SearchOptions
from seqwise.metrics.bleu import text_scores
from seqwise.tasks.translate.formats import PairReader
from seqwise.tasks.translate.settings import TranslateSettings
from seqwise.training.seq2seq.module import Seq2SeqModule

PAIRS = [('"Who?" he said, twice.', "“谁？”他说。"), ("Run!", "跑！"), ("It's 5.", "五点了。")]


def read(data, target=None, **flags):
    return [pair[:2] for pair in PairReader(TranslateSettings(**flags)).read([data], target)]


@pytest.mark.parametrize(
    "options",
    [
        {"attention": "additive"},
        {"attention": "none", "cell": "gru"},
        {"stepwise": True},
        {"unit": "word", "layers": 2},
    ],
    ids=str,
)
def test_every_decoder_learns_and_predicts_as_it_trained(options, monkeypatch):
    lessons, start = [], Seq2SeqModule.__init__
    monkeypatch.setattr(Seq2SeqModule, "__init__", lambda self, *parts: lessons.append(self) or start(self, *parts))
    pairs = list(dict.fromkeys((" ".join(digits), names) for digits, names in spelled_numbers(60) if len(digits) < 4))
    model = Translator.train(pairs, hidden=32, steps=100, dropout=0.0, **options)
    assert model.evaluate(pairs)["exact_match"] > 0.9

    # The loss of whole targets in PyTorch is what the shipped graphs give, a step at a time.
    texts, targets = zip(*pairs, strict=True)
    sources = model._preprocessor.encode(model._preprocessor.source.split(texts), texts)
    total = sum(score for score, _ in model._generator.score_targets(sources, targets, SearchOptions(alpha=0)))
    loss, _ = lessons[0].loss((torch.arange(len(pairs)).numpy(), 0), torch.device("cpu"))
    assert total == pytest.approx(-loss.item(), rel=1e-3)


def test_alternatives_are_ranked_and_leave_the_best_alone(toy_model):
    model = seqwise.load(toy_model("translate"))
    (plain,), (several,) = model.predict(["120"]), model.predict(["120"], alternatives=3)
    scores = [other.score for other in several.alternatives]
    assert (several.text, several.alternatives[0].text, plain.text) == ("nil two one",) * 3
    assert len(scores) == 3 and scores == sorted(scores, reverse=True)
    assert model.predict(["120"], alpha=0)[0].score == pytest.approx(plain.score * 12, abs=1e-4)
    with pytest.raises(InputError, match="`beam` is 3001"):
        model.predict(["1"], beam=3001)


def test_unseen_characters_are_named(toy_model, cli):
    result = cli("run", toy_model("translate"), "--text", "1Ω2", "--json")
    assert json.loads(result.out)["unknown"] == ["Ω"]
    assert "Ω" in result.err


def test_the_search_is_blamed_only_for_what_a_wider_beam_finds(write, cli, tmp_path):
    # Most outputs start with `a`, but the likeliest single one does not.
    pairs = [("x", text) for text in ["ab", "ac", "ad", "ae", "zz", "zz"] * 30]
    Translator.train(pairs, hidden=32, epochs=20, dropout=0.0, output=tmp_path / "m")
    arguments = "eval", tmp_path / "m", write("x\tzz\nx\tzb\nx\t?\n"), "--json"
    narrow, wide = (json.loads(cli(*arguments, "--beam", width).out) for width in (1, 5))
    assert [mistake["fault"] for mistake in narrow["mistakes"]] == ["search", "model", "model"]
    assert "--beam" in narrow["advice"]
    assert (wide["search_errors"], wide["model_errors"], wide["exact_match"]) == (0, 2, 1 / 3)


def test_chinese_is_scored_with_its_own_tokeniser():
    outputs, references = ["我喜欢这本新书。", "他今天很忙。"], ["我很喜欢这本新书。", "他今天很忙吗？"]
    scores = text_scores(outputs, [[text] for text in references])
    assert scores["bleu"] == sacrebleu.corpus_bleu(outputs, [references], tokenize="zh").score > 0
    assert scores["chrf"] == sacrebleu.corpus_chrf(outputs, [references]).score


def test_the_report_has_maps_errors_and_lengths(toy_model, tmp_path):
    seqwise.report(seqwise.load(toy_model("translate")), [("12", "two one"), ("301", "<b>")], tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text("utf-8")
    assert all(part in page for part in ('class="heat"', "Model errors", "Scores by input length", "&lt;b&gt;"))


def test_formats_agree(write):
    tatoeba = "".join(f"{a}\t{b}\tCC-BY 2.0 (France) #{n}\n" for n, (a, b) in enumerate(PAIRS))
    assert read(write(tatoeba)) == PAIRS
    assert read(write(table([(n, b, a) for n, (a, b) in enumerate(PAIRS)], ("id", "Target", "Source")))) == PAIRS
    assert read(write(table(PAIRS, ("English", "Chinese"), delimiter=";"), encoding="gb18030")) == PAIRS
    assert read(write(tatoeba), source_column="2", target_column="1") == [pair[::-1] for pair in PAIRS]
    left, right = (
        write("\r\n\r\n".join(side), name) for side, name in zip(zip(*PAIRS, strict=True), "ab", strict=True)
    )
    assert read(left, right) == PAIRS


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [
        ("a\nb\nc\n", "A\nB\n\n", "source:3: this line has no partner"),
        ("a\nb\nc\n", "A\n\nC\n", "target:2: the output is empty"),
        ("a\tA\n\tB\n", None, "source:2: the input is empty"),
        ("one\ntwo\n", None, "give `target`"),
        ("a\t" + "b" * 3000, None, "source:1: the text has 3,001 tokens"),
    ],
)
def test_faults_are_named(source, target, message, write):
    with pytest.raises(InputError, match=message):
        Translator.train(write(source, "source"), target=target and write(target, "target"))


def test_a_word_list_keeps_every_row_and_mark(write):
    rows = [("chat", "cat"), ("entrée", "input"), ("Chinese", "中文"), ('"Stop!"', '"Halt!"'), ("chien", "dog")]
    text = "".join(f"{a}\t{b}\n" for a, b in rows)
    assert read(write(text)) == read(write("fr\ten\n" + unicodedata.normalize("NFD", text))) == rows


def test_a_reversed_direction_is_remembered_but_names_come_first(write, tmp_path):
    path = write("one\t一\ntwo\t二\n")
    Translator.train(path, source_column="2", target_column="1", steps=1, hidden=32, output=tmp_path / "m")
    model = Translator.train(path, from_model=tmp_path / "m", steps=1)
    for data in (path, [{"source": "一", "target": "one"}]):
        assert model.evaluate(data)["mistakes"][0]["input"] == "一"
