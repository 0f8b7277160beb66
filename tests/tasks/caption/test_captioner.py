import json
import shutil

import numpy as np
import pytest
import torch
from toys import picture, picture_files, table, tiny_encoder
from transformers import ResNetModel

import seqwise
from seqwise import Captioner, InputError
from seqwise.features.image import ImageEncoder
from seqwise.tasks.caption.dataset import split_pictures
from seqwise.tasks.caption.settings import CaptionSettings


def test_the_stored_encoder_sees_what_the_pretrained_one_does(toy_model, tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (3, 64, 96, 3), np.uint8)
    scaled = (torch.tensor(pixels) / 255 - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
    expected = ResNetModel.from_pretrained(tiny_encoder(tmp_path))(scaled.permute(0, 3, 1, 2)).last_hidden_state
    found = ImageEncoder.from_bundle(seqwise.load(toy_model("caption")).bundle)(pixels)
    np.testing.assert_allclose(found, expected.detach().permute(0, 2, 3, 1), atol=0.01 * found.max())


def test_captions_of_one_picture_stay_together(tmp_path):
    paths = picture_files([picture("red", seed) for seed in range(320)], tmp_path)
    (tmp_path / "t.csv").write_text(
        table([(p.name, f"view {n}") for n in range(3) for p in paths], ("Image", "Caption"))
    )
    split = split_pictures([tmp_path / "t.csv"], None, CaptionSettings(), None)
    train, dev = split.train, split.dev
    assert (len(train), len(dev)) == (288, 32)
    assert all(len(one.target) == 3 for one in train + dev)


def test_a_folder_is_captioned_file_by_file(toy_model, cli, tmp_path):
    paths = picture_files([picture("green"), picture("blue")], tmp_path)
    records = map(json.loads, cli("run", toy_model("caption"), tmp_path, "--json").out.splitlines())
    assert [(r["path"], r["text"][:-1]) for r in records] == [
        (str(paths[0]), "It is all green"),
        (str(paths[1]), "It is all blue"),
    ]


def test_the_report_shows_where_each_word_looked(toy_model, tmp_path):
    seqwise.report(seqwise.load(toy_model("caption")), [(picture("red"), "A rose.")], tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "data:image/jpeg" in page and "<figcaption>all</figcaption>" in page


def test_bad_files_are_all_named_before_training(write, tmp_path):
    write("not a picture", "b.png")
    with pytest.raises(InputError, match=r"(?s)a\.png.*No such file.*b\.png"):
        Captioner.train(write("path,caption\na.png,one\nb.png,two\n", "t.csv"))


def test_a_folder_without_a_network_is_refused(tmp_path):
    shutil.move(f"{tiny_encoder(tmp_path)}/model.safetensors", tmp_path)
    with pytest.raises(InputError, match="not a convolutional network"):
        Captioner.train([(picture("red"), "red")], encoder=str(tmp_path / "encoder"))
