import random
import shutil
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from toys import WAKE_WORD, beeps, prepared, sound_files, spaced

import seqwise
from seqwise.data.examples import Example
from seqwise.features.audio.spectrogram import spectrogram
from seqwise.tasks.wake import synthesis
from seqwise.tasks.wake.audio_pool import Region
from seqwise.tasks.wake.endpointing import find_utterances
from seqwise.tasks.wake.formats import Sound
from seqwise.tasks.wake.synthesis import TextSampler, edits_within
from seqwise.tasks.wake.threshold import hold_out, threshold_above
from seqwise.tasks.wake.utterances import part_boundaries
from seqwise.tasks.wake.voices import Espeak, phonemes_of

QUICK = {"steps": 2, "hidden": 32, "layers": 1}
needs_espeak = pytest.mark.skipif(not shutil.which("espeak-ng"), reason="needs the program espeak-ng")


def frames_of(samples):
    return spectrogram(samples, 100)


def test_the_utterance_is_found_despite_a_louder_click_and_noise():
    sound = spaced(WAKE_WORD, pause=2)
    sound += np.random.default_rng(0).normal(0, 0.005, len(sound)).astype(np.float32)
    sound[8000:8100] = 1
    assert find_utterances(frames_of(sound)) == [pytest.approx((204, 263), abs=4)]


def test_a_long_recording_holds_many_utterances_near_and_far():
    sound = spaced(*[WAKE_WORD] * 8)
    sound[: 16_000 * 4] *= 15
    starts = [start for start, _ in find_utterances(frames_of(sound))]
    assert starts == pytest.approx(104 + 172 * np.arange(8), abs=3)


def test_utterances_are_cut_at_the_same_sounds():
    sounds = np.random.default_rng(0).normal(0, 2, (4, 10)).repeat(4, 1)
    paces = [[10, 10, 10, 10], [20, 8, 8, 8], [8, 8, 20, 8], [10, 12, 9, 18], [9, 9, 9, 9]]
    cuts = part_boundaries([sounds.repeat(pace, 0) for pace in paces])
    found = [np.arange(4).repeat(pace)[own[[1, 3, 5, 7]]].tolist() for pace, own in zip(paces, cuts, strict=True)]
    assert np.abs(np.subtract(found, range(4))).max() <= 1
    assert cuts[1, 3] > 17 > cuts[2, 3]


def test_parts_of_the_phrase_do_not_fire(toy_model):
    found = seqwise.load(toy_model("wake")).predict([spaced(word) for word in ("ab", "ca", "acba", WAKE_WORD)])
    assert [len(one.detections) for one in found] == [0, 0, 0, 1]


def test_false_triggers_are_unlearned_without_the_recordings(toy_model):
    model = seqwise.load(toy_model("wake"))
    words = [word for size in (4, 5) for word in map("".join, product("abc ", repeat=size)) if WAKE_WORD not in word]
    fired = [word for word, one in zip(words, model.predict(map(spaced, words)), strict=True) if one.detections]
    false = spaced(fired[0])
    better = seqwise.WakeWord.train(from_model=toy_model("wake"), background=[false], steps=250, batch_tokens=800)
    assert [len(one.detections) for one in better.predict([false, spaced(WAKE_WORD)])] == [0, 1]


@pytest.mark.parametrize("groups", [[None] * 3, [None] * 500, [str(row % 20) for row in range(500)]])
def test_held_out_sound_is_never_learned(groups):
    clips = [Example(Sound(None), None, group=group) for group in groups]
    sounds = [Region(3000 * row, 3000 * row + 3000, group) for row, group in enumerate(groups)]
    learned, held = hold_out(clips, sounds)
    frames = [np.concatenate([np.arange(one.start, one.end) for one in part]) for part in (learned, held)]
    assert np.array_equal(np.sort(np.concatenate(frames)), np.arange(3000 * len(groups)))
    assert len(frames[1]) == pytest.approx(300 * len(groups), rel=0.3)
    assert {one.name for one in learned} & {one.name for one in held} <= {None}


def test_the_phrase_in_held_out_background_is_named_and_does_not_raise_the_threshold(tmp_path, caplog):
    data, options = prepared("wake", tmp_path)
    (options["background"] / "dev").mkdir()
    sound_files([spaced(WAKE_WORD)], options["background"] / "dev")
    assert seqwise.WakeWord.train(data, **options).threshold == 0.6
    assert "dev/声 0.wav: this background sets the model off" in caplog.text


def test_what_is_missing_or_on_the_wrong_side_is_refused(cli, tmp_path, write):
    data, options = prepared("wake", tmp_path)
    noises, mixed = sorted(options["background"].iterdir()), write("path,text\na.wav,yes\nb.wav,no\n", "mixed.csv")
    for arguments, message in [
        ([data], "Give --background"),
        (["--background", noises[0]], "Give recordings"),
        ([data, "--background", data], "both a recording and --background"),
        (["--phrase", "hello", "--background", *noises], "this follows --background"),
        (["--phrase", "привет"], "Give --language"),
        ([mixed, "--background", noises[0]], "has 2 texts"),
        (["--phrase", "o", "--voice", "none"], "three to five syllables"),
        (["--phrase", "hello", "--language", "klingonish"], "--language is"),
        (["--phrase", "hello", "--voice", tmp_path / "none.onnx"], "not a Piper voice"),
    ]:
        result = cli("train", "wake", *arguments, "-o", tmp_path / "m")
        assert (result.status, message in result.err) == (2, True), result.err


def test_recordings_that_do_not_hold_the_phrase_are_named(caplog):
    good, background = [spaced(WAKE_WORD)] * 3, [spaced("cba", "bb")]
    seqwise.WakeWord.train([*good, np.zeros(9000), beeps("abc" * 5)], background=background, **QUICK)
    assert "Recording 4: no utterance" in caplog.text
    assert "Recording 5: the sound at 0.0 s lasts 2.4 s" in caplog.text
    with pytest.raises(seqwise.InputError, match="Recording 1: no utterance"):
        seqwise.WakeWord.train([np.zeros(9000)], background=background, **QUICK)


@given(st.text("abc", max_size=4), st.text("abc", max_size=6))
def test_edits_within_a_text_are_the_fewest_for_any_substring(pattern, text):
    from rapidfuzz.distance import Levenshtein

    substrings = (text[start:end] for start, end in product(range(len(text) + 1), repeat=2))
    assert edits_within(pattern, text) == min(Levenshtein.distance(pattern, substring) for substring in substrings)


@pytest.mark.parametrize(("phrase", "accent"), [("good morning", "en-us"), ("你好", "cmn-latn-pinyin")])
def test_negative_texts_never_say_the_phrase(phrase, accent):
    lines = TextSampler(phrase, lambda text: phonemes_of(text, accent), 0)
    assert any(phrase in sentence for sentence in lines.sentences)
    others = lines.negatives(400)
    assert len(others) == 400
    assert not any(lines.phrase_phonemes in phonemes_of(text, accent) for text in others)


@needs_espeak
def test_a_typed_phrase_is_learned_with_no_recordings(monkeypatch):
    monkeypatch.setattr(synthesis, "_PHRASES", 30)
    monkeypatch.setattr(synthesis, "_NEGATIVES", 50)
    options = {"steps": 500, "hidden": 64, "layers": 1, "learning_rate": 0.01, "batch_tokens": 800}
    model = seqwise.WakeWord.train(phrase="你好小智", voice="none", **options)
    voice, rng = Espeak(), random.Random(1)
    said, other = ([voice.say(text, "cmn-latn-pinyin", rng) for _ in range(20)] for text in ("你好小智", "晚上吃面条"))
    scores = model.evaluate(said, background=other)
    assert scores["miss_rate"] <= 0.3
    assert scores["false_accepts"] <= 1


def test_the_threshold_clears_every_held_out_sound_that_it_can():
    assert threshold_above(np.array([-3.0, 1.0])) == pytest.approx(1 / (1 + np.exp(-2)), abs=1e-3)
    assert threshold_above(np.array([-3.0, 2.9])) == 0.95
    assert threshold_above(np.array([-3.0, 8.0])) == 0.6
