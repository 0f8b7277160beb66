import json
import tracemalloc

import numpy as np
import pytest
import soundfile
from toys import beeped_texts, beeps, sound_files, table

import seqwise
from seqwise import Classifier, InputError, LanguageModel, Transcriber
from seqwise.decoding.fusion import LMScorer, ShallowFusion
from seqwise.metrics.error_rates import error_rates


@pytest.fixture
def model(toy_model):
    return seqwise.load(toy_model("transcribe"))


@pytest.mark.parametrize("beam", [1, 20])
def test_words_have_their_times(model, beam):
    (heard,) = model.predict([beeps("cab c baa")], beam=beam)
    assert [word.text for word in heard.words] == heard.text.split() == ["cab", "c", "baa"]
    edges = [edge for word in heard.words for edge in (word.start, word.end)]
    assert edges == pytest.approx([0.04, 0.48, 0.68, 0.8, 1.0, 1.44], abs=0.15)


def test_a_long_recording_is_cut_at_its_pauses_in_bounded_memory(model, tmp_path):
    texts, pause = beeped_texts(600, 1), np.random.default_rng(0).normal(0, 3e-4, 16_000).astype(np.float32)
    parts = [part for text in texts for part in (beeps(text), pause)]
    soundfile.write(tmp_path / "long.wav", samples := np.concatenate(parts), 16_000)
    tracemalloc.start()
    (heard,) = model.predict([tmp_path / "long.wav"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert error_rates([" ".join(texts)], [heard.text])["wer"] < 0.03
    assert heard.words[-1].end == pytest.approx(len(samples) / 16_000 - 1.1, abs=0.2)
    assert peak < 0.7 * samples.nbytes


def test_the_attention_decoder_learns_too():
    pairs = [(beeps(text), text) for text in beeped_texts(60)]
    model = Transcriber.train(pairs, decoder="attention", hidden=32, layers=1, steps=300)
    assert model.evaluate(pairs)["wer"] < 0.03
    assert model.predict([beeps("c ab")])[0].words[1].start == pytest.approx(0.36, abs=0.15)


@pytest.mark.parametrize("unit", ["char", "word", "subword"])
def test_a_language_model_of_any_unit_is_fused_exactly(model, unit):
    lm = LanguageModel.train([["AB CAB", "C AB", "AB CAB C"] * 50], unit=unit, hidden=32, epochs=15)
    tokenizer, text = model._recogniser.tokenizer, "ab cab c"
    fusion = ShallowFusion(lm_scorer := LMScorer(lm.bundle, tokenizer), 1)
    total = sum(fusion.extend([at], [tokenizer.vocabulary.rows[letter]])[0] for at, letter in enumerate(text))
    total += fusion.finish([len(text)])[0] - lm_scorer.usual_cost * len(text)
    assert total == pytest.approx(lm.predict([text.upper()])[0].log_probability, abs=1e-3)

    # The last tone is somewhat more like an `a` than a `b`.
    unclear = 0.55 * beeps("ab caa") + 0.45 * beeps("ab cab")
    assert model.predict([unclear], lm=lm, lm_weight=2)[0].text == "ab cab"


def test_error_rates():
    rates = error_rates(["The cat, sat.", "我 爱你。"], ["the bat sat down", "我你"])
    assert rates == {"wer": 3 / 6, "cer": 7 / 14, "substitutions": 1, "deletions": 1, "insertions": 1}
    assert error_rates(["it’s ok", "他说《你好》…，3个", "¿qué?"], ["it's ok", "他说你好3个", "qué"])["cer"] == 0
    assert error_rates(["it's 3.5 %"], ["its 35"])["wer"] == 1


def test_faulty_clips_are_all_named_before_training(write, tmp_path):
    good, short = (path.name for path in sound_files([beeps("ab"), beeps("a")], tmp_path))
    write("junk", "bad.flac")
    soundfile.write(tmp_path / "silent.wav", np.zeros(16_000), 16_000)
    for rows, message in (
        ([("gone.wav", "a"), ("lost.wav", "b")], r"(?s)data.txt:3: .*gone\.wav: No such file.*data.txt:4: .*lost"),
        ([("bad.flac", "b")], r"bad\.flac: this sound cannot be read"),
        ([("silent.wav", "b")], "data.txt:3: the clip is silent"),
        ([(good, "ba")], "another transcript"),
    ):
        with pytest.raises(InputError, match=message):
            Transcriber.train(write(table([(good, "ab"), *rows], ("path", "text"))))
    with pytest.raises(InputError, match=r"data.txt:3: the clip lasts 0.22 s, which is too short"):
        Transcriber.train(write(table([(good, "ab"), (short, "a long sentence")], ("path", "text"))))


def test_the_report_shows_spectrograms_and_errors(model, tmp_path):
    seqwise.report(model, [(beeps("ab c"), "ab <b>")], tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "data:image/png" in page and "&lt;b&gt;</mark>" in page


def test_sounds_are_classified(write, cli, tmp_path):
    words = ["ab", "ba", "cab"] * 10
    paths = sound_files([beeps(word, seed=seed) for seed, word in enumerate(words)], tmp_path)
    rows = table([(path.name, word, 0.5) for path, word in zip(paths, words, strict=True)], ("path", "text", "seconds"))
    Classifier.train(write(rows), output=tmp_path / "m", hidden=16, layers=1, steps=150)
    soundfile.write(tmp_path / "new.flac", 0.1 * beeps("ba", 44_100), 44_100)
    assert json.loads(cli("run", tmp_path / "m", tmp_path / "new.flac", "--json").out)["label"] == "ba"
