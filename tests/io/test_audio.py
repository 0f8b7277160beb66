import av
import numpy as np
import pytest
import soundfile
import torch
from hypothesis import given
from hypothesis import strategies as st
from toys import beeps

from seqwise import InputError
from seqwise.data.batches import Ragged
from seqwise.features.audio import augmentation, spectrogram
from seqwise.io.audio.reading import read_sound

SOUND = beeps("abcab")


def heard(item):
    return spectrogram.spectrogram(item, 100)


def write_m4a(path, samples, rate):
    with av.open(path, "w") as container:
        stream = container.add_stream("aac", rate, layout="stereo")
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples.T), "fltp", "stereo")
        frame.rate, frame.pts = rate, 0
        container.mux([*stream.encode(frame), *stream.encode()])


@pytest.mark.parametrize(
    ("name", "rate", "subtype"),
    [
        ("a.wav", 8000, "PCM_U8"),
        ("a.WAV", 44_100, "PCM_24"),
        ("a.wav", 96_000, "FLOAT"),
        ("a.flac", 22_050, None),
        ("a.mp3", 44_100, None),
        ("a.ogg", 32_000, "VORBIS"),
        ("a.ogg", 48_000, "OPUS"),
        ("a.m4a", 44_100, None),
    ],
)
def test_the_same_sound_in_any_format(name, rate, subtype, tmp_path):
    stereo = beeps("abcab", rate)[:, None] * np.array([1.5, 0.5], np.float32)
    if name.endswith("m4a"):
        write_m4a(tmp_path / name, stereo, rate)
    else:
        soundfile.write(tmp_path / name, stereo, rate, subtype)
    found, expected = heard(tmp_path / name), heard(SOUND)
    assert 0 <= len(found) - len(expected) <= 3
    assert np.abs(found[: len(expected)] - expected)[expected > expected.max() - 4].mean() < 0.15


def test_arrays_of_any_type_and_rate():
    expected = heard(SOUND)
    for item in ((SOUND * 32768).astype(np.int16), (np.stack([beeps("abcab", 48_000)] * 2), 48_000), SOUND.tolist()):
        assert np.abs(heard(item) - expected)[expected > 0].max() < 0.05


def test_the_spectrogram_is_pytorchs():
    padded = torch.nn.functional.pad(torch.tensor(SOUND), (56, 56))  # It centres the window in the transform.
    power = torch.stft(padded, 512, 160, 400, torch.hann_window(400), center=False, return_complex=True).abs().T ** 2
    expected = np.log(power.numpy() @ spectrogram.FILTERS + spectrogram.FLOOR)
    np.testing.assert_allclose(heard(SOUND)[:, 4:], expected[:, 4:], atol=0.02)  # Below that, ours has no offset.


@given(st.lists(st.integers(0, len(SOUND)), max_size=12).map(sorted))
def test_chunks_give_the_frames_of_the_whole(cuts):
    np.testing.assert_allclose(
        np.concatenate(list(spectrogram.log_mels(np.split(SOUND, cuts)))), heard(SOUND), atol=1e-4
    )


def test_loudness_does_not_count():
    loud, soft = (spectrogram.normalize_gain(Ragged.of([heard(SOUND * gain)])).values for gain in (1, 0.05))
    np.testing.assert_allclose(loud, soft, atol=0.05)


@given(st.lists(st.integers(1, 80), min_size=1, max_size=4), st.integers(0, 99))
def test_variations_are_finite_and_long_enough(lengths, seed):
    clips, random = Ragged.of([heard(SOUND)[:length] for length in lengths]), np.random.default_rng(seed)
    values, found = augmentation.spec_augment(
        spectrogram.normalize_gain(augmentation.augment(clips, random, np.array(lengths))), random
    )
    assert np.isfinite(values).all() and (found >= lengths).all() and found.sum() == len(values)


def test_many_spectrograms_stay_on_disk(monkeypatch):
    expected = spectrogram.spectrograms([SOUND, SOUND[:999]], 9, 1)
    monkeypatch.setattr(spectrogram, "_IN_MEMORY", 0)
    found = spectrogram.spectrograms([SOUND, SOUND[:999]], 9, 1)
    assert isinstance(found.values.base.base, np.memmap) and np.array_equal(found.values, expected.values)


@pytest.mark.parametrize("name", ["a.wav", "a.m4a"])
def test_a_damaged_file_is_named(name, write):
    with pytest.raises(InputError, match=f"{name}: this sound cannot be read"):
        list(read_sound(write("RIFF and no more", name)))


def test_faulty_recorders(tmp_path):
    expected = heard(SOUND)
    for item in (SOUND + 0.1, np.stack([SOUND, -SOUND], 1), (16_000, SOUND)):
        np.testing.assert_allclose(heard(item), expected, atol=0.05)
    soundfile.write(path := tmp_path / "a.wav", SOUND, 16_000)
    content = path.read_bytes()
    path.write_bytes(content[:40] + bytes(4) + content[44:])  # It never wrote the length.
    assert len(heard(path)) == len(expected)
    write_m4a(tmp_path / "a.m4a", np.stack([SOUND] * 2, 1), 16_000)
    assert len(heard((tmp_path / "a.m4a").rename(tmp_path / "misnamed.wav"))) >= len(expected)


def test_an_mp3_is_read_to_its_end_whatever_it_starts_like(tmp_path):
    samples = np.concatenate([np.random.default_rng(0).normal(0, 0.2, 16_000), np.zeros(160_000), SOUND])
    soundfile.write(path := tmp_path / "a.mp3", samples, 16_000, bitrate_mode="VARIABLE", compression_level=0.2)
    path.write_bytes(path.read_bytes().replace(b"Xing", bytes(4), 1))
    assert sum(map(len, read_sound(path))) >= len(samples)
