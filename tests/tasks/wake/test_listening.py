import io
import json
import subprocess
import sys
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2
from toys import OTHER_WORDS, WAKE_WORD, beeps, sound_files, spaced

import seqwise
from seqwise.io.audio.live import Pcm, from_microphone
from seqwise.tasks.wake.listener import REFRACTORY_STEPS, triggers
from seqwise.tasks.wake.scoring import poisson_upper_bound

SOUND = spaced(WAKE_WORD, "cba", "ab", WAKE_WORD, WAKE_WORD)
SHORTS = (SOUND * 32768).astype("<i2")
ENDS = [1.64, 6.32, 8.04]  # seconds


@pytest.fixture(scope="module")
def model(toy_model):
    return seqwise.load(toy_model("wake"))


def times(detections):
    return [detection.time for detection in detections]


def test_each_utterance_is_detected_once_and_soon_after_its_end(model):
    assert times(model.predict([SOUND])[0].detections) == pytest.approx(np.add(ENDS, 0.13), abs=0.16)


def test_a_recording_may_end_with_the_phrase(model):
    assert len(model.predict([beeps(WAKE_WORD)[:-1000]])[0].detections) == 1


@pytest.mark.parametrize("largest", [3, 200, 1280, 50_000])
@pytest.mark.parametrize("as_bytes", [False, True])
def test_chunks_of_any_size_give_the_whole_files_detections(model, largest, as_bytes):
    samples = SHORTS[: 40_000 if largest == 3 else None]
    (whole,), listener, data = model.predict([samples]), model.stream(), samples.tobytes() if as_bytes else samples
    cuts = np.random.default_rng(0).integers(largest, size=3 * len(data) // largest + 9).cumsum()
    found = [one for start, end in zip([0, *cuts], [*cuts, None], strict=True) for one in listener(data[start:end])]
    assert times(found) == times(whole.detections) != []
    assert [one.confidence for one in found] == pytest.approx([one.confidence for one in whole.detections], abs=1e-4)


def test_an_hour_of_listening_neither_drifts_nor_takes_memory(model):
    listener, talk = model.stream(), spaced(*OTHER_WORDS)[: 16_000 * 15]
    tracemalloc.start()
    assert not [found for _ in range(240) for found in listener(talk)]
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 3e6
    assert times(listener(SOUND)) == pytest.approx(np.add(times(model.stream()(SOUND)), 3600), abs=0.05)


@pytest.mark.parametrize("chunk", [np.full(2000, np.nan), np.zeros((2000, 2)), "abc", np.full(2000, 1e30)])
def test_a_bad_chunk_is_refused_and_does_no_harm(model, chunk):
    listener = model.stream()
    with pytest.raises(seqwise.InputError, match="one channel"):
        listener(chunk)
    assert len(listener(SOUND)) == 3


@given(st.lists(st.booleans() | st.just(False) | st.just(False) | st.none()))
def test_a_trigger_follows_a_refractory_period(pattern):
    above = [flag for one in pattern for flag in ([False] * 7 if one is None else [one])]
    expected = [
        step for step, flag in enumerate(above) if flag and not any(above[max(0, step - REFRACTORY_STEPS) : step])
    ]
    assert triggers(np.array(above, float), 0.5).tolist() == expected


@given(st.lists(st.binary(max_size=9)))
def test_bytes_become_the_same_samples_wherever_they_are_cut(chunks):
    whole, pcm = b"".join(chunks), Pcm()
    expected = np.frombuffer(whole[: len(whole) // 2 * 2], "<i2") / 32768
    assert [sample for chunk in chunks for sample in pcm(chunk)] == expected.tolist()


def wave(rate, subtype="PCM_16", form="WAV"):
    samples = soxr.resample(SOUND, 16_000, rate)
    soundfile.write(file := io.BytesIO(), np.stack([samples, samples], 1), rate, subtype, format=form)
    return file.getvalue()


def listen(path, content):
    command = [sys.executable, "-m", "seqwise", "listen", path, "--json"]
    return subprocess.run(command, input=content, capture_output=True)


@pytest.mark.parametrize(
    "content",
    [
        SHORTS.tobytes(),
        wave(44_100, "PCM_24", "WAVEX"),
        wave(16_000, form="FLAC"),
        wave(16_000)[:40] + bytes(4) + wave(16_000)[44:],
    ],
    ids=["raw", "wav", "flac", "no length"],
)
def test_listen_reads_standard_input(toy_model, model, content):
    found = [json.loads(line)["time"] for line in listen(toy_model("wake"), content).stdout.splitlines()]
    assert found == pytest.approx(times(model.predict([SOUND])[0].detections), abs=0.05)


@pytest.mark.parametrize("content", [b"", b"RIFFabc"])
def test_listen_refuses_what_is_not_sound(toy_model, content):
    result = listen(toy_model("wake"), content)
    assert result.returncode == 2
    assert result.stderr.startswith(b"Standard input")


def test_listen_answers_while_the_pipe_is_open(toy_model):
    command = [sys.executable, "-m", "seqwise", "listen", toy_model("wake")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(wave(16_000)[: 4 * 16_000 * 2])
        assert process.stdout.readline().startswith(b"1.")


def test_a_microphone_is_read_at_its_own_rate(model, monkeypatch):
    class Stream(io.BytesIO):
        samplerate, device = 48_000.0, 0

        def read(self, count):
            return np.frombuffer(super().read(4 * count), np.float32)[:, None], False

    recorded = soxr.resample(SOUND, 16_000, 48_000).tobytes()
    device = SimpleNamespace(
        InputStream=lambda **_: Stream(recorded), query_devices=lambda _: {"name": "mock"}, PortAudioError=OSError
    )
    monkeypatch.setitem(sys.modules, "sounddevice", device)
    listener, chunks = model.stream(), from_microphone(None)
    assert sum(len(listener(next(chunks))) for _ in range(105)) == 3


@pytest.mark.parametrize("count", [0, 1, 7, 3000])
def test_the_bound_is_the_exact_poisson_limit(count):
    assert poisson_upper_bound(count) == pytest.approx(chi2.ppf(0.95, 2 * count + 2) / 2, rel=1e-4)


def test_eval_counts_utterances_and_false_accepts(toy_model, cli, tmp_path):
    long = spaced(*[WAKE_WORD] * 7, "cbcb")
    *said, background = sound_files([spaced(WAKE_WORD), spaced("cba"), long, SOUND], tmp_path)
    background = background.rename(tmp_path / "other.wav")
    page = tmp_path / "page.html"
    scores = json.loads(
        cli("eval", toy_model("wake"), *said, "--background", background, "--json", "--report", page).out
    )
    hours = len(SOUND) / 16_000 / 3600
    assert (scores["misses"], scores["utterances"], scores["false_accepts"]) == (2, 10, 3)
    assert scores["false_accepts_per_hour"] == pytest.approx(3 / hours)
    assert scores["false_accepts_per_hour_at_most"] == pytest.approx(7.754 / hours, rel=1e-3)
    assert "against false accepts" in page.read_text("utf-8")
