import json

import mido
import pytest
from hypothesis import given
from hypothesis import strategies as st
from toys import arpeggios

import seqwise
from seqwise import Composer, InputError
from seqwise.tasks.music.formats import piece_of, read_examples
from seqwise.tasks.music.piece import TOKENS, Note, Piece

ROLLS = st.lists(st.sets(st.sampled_from([0, 60, 61, 127])).map(sorted), max_size=12)


def write_midi(path, notes, ticks=96):
    """`notes` have their start and end in beats."""
    events = sorted(
        (round(beat * ticks), on, pitch) for *ends, pitch in notes for beat, on in zip(ends, (64, 0), strict=True)
    )
    times = [0, *(time for time, _, _ in events)]
    track = [
        mido.Message("note_on", note=p, velocity=on, time=t - last)
        for (t, on, p), last in zip(events, times, strict=False)
    ]
    mido.MidiFile(ticks_per_beat=ticks, tracks=[mido.MidiTrack(track)]).save(path)
    return path


def onsets(path):
    file, now = mido.MidiFile(path), 0
    for message in mido.merge_tracks(file.tracks):
        now += message.time
        if message.type == "note_on" and message.velocity:
            yield now / file.ticks_per_beat, message.note


@given(ROLLS)
def test_tokens_spell_a_roll_exactly(roll):
    assert Piece.of_tokens(Piece.of_roll(roll).tokens().tolist()).roll() == roll


@given(st.lists(st.integers(0, TOKENS - 1), max_size=40))
def test_any_tokens_make_a_piece(tokens):
    piece = Piece.of_tokens(tokens)
    assert Piece.of_tokens(piece.tokens().tolist()) == piece


def test_midi_keeps_repeated_notes_apart_from_held_ones(tmp_path):
    path = write_midi(tmp_path / "a.MID", [(0, 0.5, 60), (0.5, 1, 60), (0, 1, 48)])
    piece = piece_of(read_examples([path], None)[0], 2)
    assert Piece.of_tokens(piece.tokens().tolist()).notes == [Note(0, 1, 60), Note(0, 2, 48), Note(1, 2, 60)]


def test_learns_a_folder_of_midi_and_continues_an_opening(tmp_path, cli):
    (folder := tmp_path / "tunes").mkdir()
    scale = [(n / 3, (n + 1) / 3, 60 + n) for n in range(12)]
    for number in range(30):
        write_midi(folder / f"{number}.mid", scale + [(a + 4, b + 4, 60 + p % 12) for a, b, p in scale])
    model, tune = tmp_path / "m.seqwise", tmp_path / "tune.mid"
    assert not cli("train", "music", folder, "-o", model, "--hidden", 32, "--transpose", 0, "--epochs", 40).status
    opening = write_midi(tmp_path / "opening.mid", scale[:4], ticks=120)
    assert not cli("sample", model, "--prefix", opening, "--temperature", 0, "--length", 5, "-o", tune).status
    assert list(onsets(tune)) == [(pytest.approx(start), pitch) for start, _, pitch in scale[:9]]
    assert cli("sample", model, "--prefix", opening, "-o", opening).status == 2


def test_the_score_is_per_step_and_test_pieces_alone_count(toy_model, write, tmp_path):
    model, test = seqwise.load(toy_model("music")), arpeggios(3, 1)
    scores = seqwise.report(model, write(json.dumps({"train": [[[1]]], "test": test}), "x.json"), tmp_path / "r.html")
    assert scores["nll_per_step"] == pytest.approx(-sum(r.log_probability for r in model.predict(test)) / 48, abs=1e-4)
    assert (tmp_path / "r.html").read_text("utf-8").count("fill: #3c82dc") > 100  # notes


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.mid", "MThd junk", "not a MIDI file"),
        ("a.json", "[[[60], [200]]]", "piece 1, step 2: 200 is not a MIDI pitch"),
        ("a.json", "[]", "no music"),
        ("a.json", json.dumps([[0] * 87 + [1]]), "zeros and ones"),
        ("a.txt", "do re mi", "neither"),
    ],
)
def test_faults_are_named(name, content, message, write):
    with pytest.raises(InputError, match=message):
        Composer.train(write(content, name))
