"""Whole files are read whole, joined ones too, and those that are cut or damaged are refused."""

import io
import struct

import av
import numpy as np
import pytest
import soundfile
from toys import beeps

from seqwise import InputError
from seqwise.io.audio.live import from_pipe
from seqwise.io.audio.ogg import checksum_of
from seqwise.io.audio.reading import read_sound
from seqwise.io.video import read_frames

TEXT = "abcab" * 5
SAMPLES = len(beeps(TEXT))
ID3V2 = b"ID3\x03\0\0\0\0\0\x40" + bytes(64)
ID3V1 = b"TAG" + b"A title".ljust(125, b"\0")
APE = b"APETAGEX" + bytes(range(256))


class Pipe(io.BytesIO):
    """An encoder cannot go back in it to write the length."""

    def seekable(self):
        return False


def by_libsndfile(container, subtype=None):
    def encode(rate=16_000, channels=1):
        samples = np.stack([beeps(TEXT, rate)] * channels, 1)
        soundfile.write(file := io.BytesIO(), samples, rate, subtype, format=container)
        return file.getvalue()

    return encode


def by_ffmpeg(container, codec, file_type=io.BytesIO, **options):
    def encode(rate=16_000, channels=1):
        layout = "mono" if channels == 1 else "stereo"
        with av.open(file := file_type(), "w", container, options=options) as output:
            stream = output.add_stream(codec, rate, layout=layout)
            stream.bit_rate = 48_000
            frame = av.AudioFrame.from_ndarray(np.stack([beeps(TEXT, rate)] * channels), "fltp", layout)
            frame.rate = rate
            frame.pts = 0
            output.mux([*stream.encode(frame), *stream.encode()])
        return file.getvalue()

    return encode


ENCODERS = {
    "wav": by_libsndfile("WAV"),
    "float.wav": by_libsndfile("WAV", "FLOAT"),
    "rf64.wav": by_libsndfile("RF64"),
    "aiff": by_libsndfile("AIFF"),
    "flac": by_libsndfile("FLAC"),
    "ogg": by_libsndfile("OGG", "VORBIS"),
    "opus": by_libsndfile("OGG", "OPUS"),
    "mp3": by_libsndfile("MP3"),
    "ffmpeg.wav": by_ffmpeg("wav", "pcm_s24le"),
    "ffmpeg.flac": by_ffmpeg("flac", "flac"),
    "ffmpeg.opus": by_ffmpeg("ogg", "libopus"),
    "flac.oga": by_ffmpeg("ogg", "flac"),
    "ffmpeg.mp3": by_ffmpeg("mp3", "mp3"),
    "uncounted.mp3": by_ffmpeg("mp3", "mp3", write_xing="0", id3v2_version="0"),
    "m4a": by_ffmpeg("mp4", "aac"),
    "fragmented.m4a": by_ffmpeg("mp4", "aac", movflags="empty_moov"),
    "aac": by_ffmpeg("adts", "aac"),
    "wma": by_ffmpeg("asf", "wmav2"),
    "avi": by_ffmpeg("avi", "pcm_s16le"),
    "webm": by_ffmpeg("webm", "libopus"),
    "live.webm": by_ffmpeg("webm", "libopus", Pipe),
}
JOINABLE = ["wav", "aiff", "flac", "ogg", "opus", "mp3", "ffmpeg.mp3"]


@pytest.fixture
def read(write):
    return lambda content, name: np.concatenate(list(read_sound(write(content, f"a.{name}"))))


def with_a_hole(content):
    middle = len(content) // 2
    return content[:middle] + bytes(1500) + content[middle + 1500 :]


@pytest.mark.parametrize("name", ENCODERS)
def test_a_file_is_read_whole_or_refused(name, read):
    content = ENCODERS[name]()
    assert len(read(content, name)) == pytest.approx(SAMPLES, abs=2048)
    for size in (20, *(int(share * len(content)) | 1 for share in (0.3, 0.5, 0.9))):
        with pytest.raises(InputError, match=f"a.{name}: this sound cannot be read"):
            read(content[:size], name)


@pytest.mark.parametrize("name", [name for name in ENCODERS if not name.endswith(("wav", "aiff", "avi", "wma"))])
def test_damage_is_refused(name, read):
    with pytest.raises(InputError, match=f"a.{name}: this sound cannot be read"):
        read(with_a_hole(ENCODERS[name]()), name)


@pytest.mark.parametrize("name", JOINABLE)
def test_joined_files_are_read_one_after_another(name, read):
    files = [ENCODERS[name](rate, channels) for rate, channels in [(16_000, 1), (16_000, 1), (48_000, 2), (8000, 1)]]
    expected = np.concatenate([read(content, name) for content in files])
    np.testing.assert_allclose(read(b"".join(files), name), expected, atol=1e-3)
    with pytest.raises(InputError, match="cannot be read"):
        read(files[0] + files[1][:-999], name)


@pytest.mark.parametrize("name", ["uncounted.mp3", "aac"])
def test_the_rate_may_change_between_frames(name, read):
    content = ENCODERS[name](16_000, 1) + ENCODERS[name](48_000, 2)
    assert len(read(content, name)) == pytest.approx(2 * SAMPLES, abs=4096)


@pytest.mark.parametrize("name", ["mp3", "uncounted.mp3"])
def test_the_tags_of_mp3s_are_passed_over(name, read):
    content = ENCODERS[name]()
    tagged = ID3V2 + bytes(10) + content + APE + ID3V1
    np.testing.assert_array_equal(read(2 * tagged, name), np.tile(read(content, name), 2))


@pytest.mark.parametrize("name", ["wav", "flac", "ogg", "m4a", "webm"])
def test_a_tag_at_the_end_is_no_damage(name, read):
    content = ENCODERS[name]()
    np.testing.assert_array_equal(read(content + ID3V1, name), read(content, name))


@pytest.mark.parametrize("size", [0, 3200, 0x7FFF0000, 0x7FFFF000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF])
def test_a_wav_whose_length_was_never_written_is_read(size, read):
    content = ENCODERS["wav"]()
    streamed = content[:40] + struct.pack("<I", size) + content[44:]
    np.testing.assert_array_equal(read(streamed, "wav"), read(content, "wav"))


def test_chunks_after_the_samples_are_not_heard(read):
    content = ENCODERS["wav"]() + b"LIST" + struct.pack("<I", 5000) + bytes(5000)
    assert len(read(content, "wav")) == SAMPLES


@pytest.mark.parametrize(
    ("container", "codec"), [("wav", "pcm_s16le"), ("aiff", "pcm_s16be"), ("flac", "flac"), ("mp3", "mp3")]
)
def test_what_an_encoder_wrote_to_a_pipe_is_read(container, codec, read):
    content = by_ffmpeg(container, codec, Pipe)()
    assert len(read(content, container)) == pytest.approx(SAMPLES, abs=2048)


def test_an_ogg_that_lacks_whole_pages_is_refused(read):
    pages = ENCODERS["ffmpeg.opus"]().split(b"OggS")
    for kept in (pages[:-1], pages[:4] + pages[5:]):
        with pytest.raises(InputError, match="cannot be read"):
            read(b"OggS".join(kept), "opus")


@pytest.mark.parametrize(("index", "flags"), [(-1, 0), (-3, 4)])
def test_a_voice_message_that_marks_its_end_wrongly_is_read(index, flags, read):
    pages = [bytearray(b"OggS" + page) for page in ENCODERS["opus"]().split(b"OggS")[1:]]
    pages[index][5] = flags
    pages[index][22:26] = struct.pack("<I", checksum_of(pages[index]))
    assert len(read(b"".join(pages), "opus")) == pytest.approx(SAMPLES, abs=400)


@pytest.mark.parametrize("name", ["mp3", "uncounted.mp3", "live.webm", "fragmented.m4a"])
def test_a_file_on_standard_input_is_not_taken_for_raw_samples(name):
    stream = io.BufferedReader(io.BytesIO(ENCODERS[name]()))
    assert sum(map(len, from_pipe(stream))) == pytest.approx(SAMPLES, abs=2048)


def test_raw_samples_may_begin_like_an_mp3():
    raw = b"\xff\xfb\x90\x00" + (beeps(TEXT) * 2**15).astype("<i2").tobytes()
    assert sum(map(len, from_pipe(io.BufferedReader(io.BytesIO(raw))))) == len(raw) // 2


def test_a_chained_ogg_on_standard_input_is_heard_whole():
    stream = io.BufferedReader(io.BytesIO(ENCODERS["opus"]() + ENCODERS["opus"]()))
    assert sum(map(len, from_pipe(stream))) == pytest.approx(2 * SAMPLES, abs=2048)


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.mp4", "h264", {}),
        ("a.mp4", "h264", {"movflags": "faststart"}),
        ("a.mkv", "h264", {}),
        ("a.webm", "libvpx", {}),
        ("a.avi", "mpeg4", {}),
    ],
)
def test_a_video_is_read_whole_or_refused(name, codec, options, tmp_path):
    random = np.random.default_rng(0)
    with av.open(path := tmp_path / name, "w", options=options) as output:
        stream = output.add_stream(codec, 8, width=48, height=48)
        for _ in range(24):
            output.mux(stream.encode(av.VideoFrame.from_ndarray(random.integers(0, 256, (48, 48, 3), np.uint8))))
        output.mux(stream.encode())
    assert len(list(read_frames(path, 8, 8))) == 24
    content = path.read_bytes()
    for faulty in (content[: len(content) // 2], content[: len(content) * 9 // 10], with_a_hole(content)):
        path.write_bytes(faulty)
        with pytest.raises(InputError, match=f"{name}: this video cannot be read"):
            list(read_frames(path, 8, 8))
