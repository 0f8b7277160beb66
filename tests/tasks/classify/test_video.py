import json

import pytest
from toys import fading_clip, table, tiny_encoder

import seqwise
from seqwise import InputError


def test_the_order_of_frames_counts(tmp_path, cli):
    for number in range(12):
        (folder := tmp_path / "clips" / ["dusk", "dawn"][number % 2]).mkdir(parents=True, exist_ok=True)
        fading_clip(folder / f"{number}.mp4", number % 2, 15 + number)
    model = tmp_path / "m.seqwise"
    assert not cli(
        "train", "classify", tmp_path / "clips", "-o", model, "--encoder", tiny_encoder(tmp_path), "--hidden", 16
    ).status
    new = [fading_clip(tmp_path / f"{rises}.mp4", rises, 40, rate=50) for rises in (0, 1)]
    assert [json.loads(line)["label"] for line in cli("run", model, *new, "--json").out.splitlines()] == [
        "dusk",
        "dawn",
    ]
    (tmp_path / "t.csv").write_text(table([("0.mp4", "dusk"), ("1.mp4", "dawn")], ("clip", "label")))
    assert seqwise.load(model).evaluate(tmp_path / "t.csv")["accuracy"] == 1
    new[0].write_bytes(new[0].read_bytes()[:300])
    with pytest.raises(InputError, match=r"0\.mp4: this video cannot be read"):
        seqwise.load(model).predict(new)
