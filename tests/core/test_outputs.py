"""One rule for every output: only what Seqwise wrote is replaced, unless forced."""

import os
import resource
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import toys

import seqwise

SAVED = Path(__file__).parents[1] / "saved"
COMMANDS = {
    "run {classify} new.csv -o out.csv": "out.csv",
    "run {classify} new.csv -o out.xlsx": "out.xlsx",
    "eval {classify} new.csv --report out.html": "out.html",
    "train embed corpus.txt -o glove.txt --epochs 1": "glove.txt",
    "train embed corpus.txt -o out.seqwise --epochs 1": "out.seqwise",
    "vectors convert {embed} -o out.vec": "out.vec",
    "sample {lm} -o out.txt --length 5": "out.txt",
    "sample {music} -o out.mid --length 5": "out.mid",
    "sample {music} -n 2 -o out.json --length 5": "out-2.json",
    "export {tag} -o .": "example.py",
}
MODELS = {
    task: shlex.quote(str(SAVED / f"{task}-format-1.seqwise")) for task in ("classify", "embed", "lm", "music", "tag")
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, write):
    monkeypatch.chdir(tmp_path)
    write(toys.table(toys.reviews(4)), "new.csv")
    write(toys.topics(50), "corpus.txt")


@pytest.mark.parametrize(("command", "name"), COMMANDS.items())
def test_only_what_seqwise_wrote_is_replaced(command, name, cli):
    arguments, output = shlex.split(command.format(**MODELS)), Path(name)
    mine = b"cat 0.5 1.5\ndog 2.5 0.5\n"
    output.write_bytes(mine)
    refused = cli(*arguments)
    assert (refused.status, output.read_bytes()) == (2, mine)
    assert name in refused.err and "--force" in refused.err

    assert cli(*arguments, "--force").status == 0
    assert output.read_bytes() != mine
    assert cli(*arguments).status == 0

    if output.suffix != ".seqwise":
        output.write_bytes(edited := output.read_bytes() + b"\n")
        assert (cli(*arguments).status, output.read_bytes()) == (2, edited)


def test_saving_from_python_follows_the_rule():
    model, before = seqwise.load(SAVED / "tag-format-1.seqwise"), Path("new.csv").read_bytes()
    with pytest.raises(seqwise.InputError, match="did not write"):
        model.save("new.csv")
    assert Path("new.csv").read_bytes() == before
    model.save("new.csv", force=True)
    assert seqwise.load("new.csv").labels == model.labels


def test_text_never_replaces_a_model_and_nothing_replaces_an_input(cli):
    seqwise.load(SAVED / "tag-format-1.seqwise").save("model")
    assert "this is a model" in cli("sample", SAVED / "lm-format-1.seqwise", "-o", "model").err
    assert "also an input" in cli("run", "model", "new.csv", "-o", "new.csv", "--force").err


def test_an_export_leaves_files_that_were_edited_or_added():
    seqwise.export(seqwise.load(SAVED / "lm-format-1.seqwise"), "out")
    Path("out/read.onnx").write_text("edited")
    Path("out/notes.txt").write_text("added")
    seqwise.export(seqwise.load(SAVED / "tag-format-1.seqwise"), "out")
    assert (Path("out/read.onnx").read_text(), Path("out/notes.txt").read_text()) == ("edited", "added")
    assert not Path("out/step.onnx").exists()


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_full_disk_under_standard_output_is_an_error(unbuffered, write):
    command = [sys.executable, "-m", "seqwise", "run", SAVED / "classify-format-1.seqwise", "many.csv"]
    write(toys.table(toys.reviews(200)), "many.csv")
    with Path("out.csv").open("wb") as output:
        result = subprocess.run(
            command,
            stdout=output,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
        )
    assert (result.returncode, result.stderr) == (1, "The output: File too large.\n")


@pytest.mark.parametrize("error", [MemoryError(), RuntimeError("DefaultCPUAllocator: can't allocate memory")])
def test_running_out_of_memory_gives_a_message(error, cli, monkeypatch):
    def fail(self, texts):
        raise error

    monkeypatch.setattr(seqwise.Tagger, "predict", fail)
    result = cli("run", SAVED / "tag-format-1.seqwise", "--text", "a")
    assert result.status == 1 and "memory ran out" in result.err
