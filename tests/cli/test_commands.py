import json
import subprocess
import sys

import pytest
from toys import conll, names


def test_train_run_eval_info(cli, write, tmp_path):
    sentences = [([*words, str(number)], [*tags, "O"]) for number, (words, tags) in enumerate(names(400))]
    data, model = write(conll(sentences)), tmp_path / "名 字.seqwise"
    trained = cli("train", "tag", data, "-o", model, "--epochs", 5, "--hidden", 32, "--clip-value", 0.5)
    assert trained.out.startswith("dev: f1 1")
    assert "are the dev split" in trained.err
    assert "100%  epoch 5.0  loss" in trained.err

    assert cli("run", model, "--text", "Emma went to Oslo.").out == "[Emma](PER) went to [Oslo](LOC).\n"
    results = list(
        map(json.loads, cli("run", model, write("Emma\r\n\r\n-\r\n", "in", "utf-16"), "--json").out.splitlines())
    )
    assert [result["tokens"] for result in results] == [["Emma"], [], ["-"]]
    assert list(results[0]) == ["text", "entities", "tokens", "tags"]

    scores = json.loads(cli("eval", model, data, "--json").out)
    assert scores["f1"] == scores["accuracy"] == scores["per_label"]["PER"]["recall"] == 1
    assert "LOC" in cli("eval", model, data).out
    info = json.loads(cli("info", model, "--json").out)
    assert (info["task"], info["bytes"], len(info["curve"])) == ("tag", model.stat().st_size, 10)
    assert "hidden 32" in cli("info", model).out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train tag missing -o m", "missing: No such file"),
        ("train tag data.txt -o nowhere/m", "cannot write here"),
        ("train tag data.txt -o data.txt", "also an input"),
        ("train tag other -o data.txt", "Seqwise did not write it"),
        ("train tag data.txt -o m.seqwise --from m.best-so-far.seqwise", "would overwrite it"),
        ("train tag data.txt -o .", "folder"),
        ("train tag data.txt -o m --epochs 0", "--epochs is 0"),
        ("train tag data.txt -o m --device tpu", "offers only"),
        ("train tag data.txt", "--output"),
        ("run data.txt --text a", "not a Seqwise model"),
    ],
)
def test_bad_input_gives_a_message_and_status_2(cli, write, monkeypatch, arguments, message):
    data = write(conll(names(9)))
    monkeypatch.chdir(data.parent)
    result = cli(*arguments.split())
    assert (result.status, result.out) == (2, "")
    assert message in result.err.splitlines()[-1]
    assert list(data.parent.iterdir()) == [data]


def test_run_answers_each_line_as_it_arrives(toy_model):
    command = [sys.executable, "-m", "seqwise", "run", toy_model("tag")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as process:
        for place in ("Oslo", "Lima"):
            process.stdin.write(f"In {place} it rained.\n")
            assert process.stdout.readline() == f"In [{place}](LOC) it rained.\n"


def test_demo(cli, tmp_path):
    out = cli("demo", "-o", tmp_path / "demo.seqwise", "--steps", 350).out
    assert "1979-05-03" in out
    assert 'class="heat"' in (tmp_path / "demo.html").read_text("utf-8")


def test_several_tables_come_back_as_one(cli, toy_model, write):
    first, second, other = (
        write(f"{name},text\n1,good soup\n", f"{at}.csv") for at, name in enumerate(["id", "id", "no"])
    )
    lines = cli("run", toy_model("classify"), first, second, "--source-column", "text").out.splitlines()
    assert [line.split(",")[2] for line in lines] == ["prediction", "pos", "pos"]
    assert "columns differ" in cli("run", toy_model("classify"), first, other).err


def test_lines_that_start_with_a_header_are_refused(cli, toy_model, write):
    path = write("text\tlabel\ngood soup\tpos\n", "table.txt")
    assert (cli("run", toy_model("classify"), path).status, cli("run", toy_model("tag"), path).status) == (2, 2)
    assert cli("run", toy_model("classify"), path, "--text-column", "text").out.startswith("text\tlabel\tprediction")
