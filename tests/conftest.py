import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings
from toys import prepared, tiny_text_encoder

from seqwise.cli.main import main
from seqwise.tasks import TASKS

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def toy_model(tmp_path_factory):
    """The path of a model trained on a task's toy data, which lies beside it as `data.txt`."""
    paths = {}

    def train(name):
        if name not in paths:
            data, options = prepared(name, tmp_path_factory.mktemp(name))
            paths[name] = data.with_name("model.seqwise")
            next(task for task in TASKS if task.name == name).model_class().train(data, output=paths[name], **options)
        return paths[name]

    return train


@pytest.fixture(scope="session")
def text_encoder(tmp_path_factory):
    return Path(tiny_text_encoder(tmp_path_factory.mktemp("encoder")))


@pytest.fixture
def write(tmp_path):
    def write(content, name="data.txt", encoding="utf-8"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return tmp_path / name

    return write


@pytest.fixture
def cli(capsys):
    """Run the command in this process."""

    def run(*arguments):
        status = 0
        try:
            main(list(map(str, arguments)))
        except SystemExit as stop:
            status = stop.code
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run


@pytest.fixture(scope="session")
def served(toy_model, tmp_path_factory):
    """Start `seqwise serve` on toy models, each named for its task. Gives the address that it announces."""
    folder, processes = tmp_path_factory.mktemp("served"), []

    def serve(tasks, *flags):
        paths = [shutil.copy(toy_model(task), folder / f"{task}.seqwise") for task in tasks]
        command = [sys.executable, "-m", "seqwise", "serve", *paths, "--port", "0", *flags]
        processes.append(process := subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
        announced = process.stderr.readline()
        assert announced.startswith("Serving at "), announced + process.stderr.read()
        return announced.split()[2]

    yield serve
    for process in processes:
        process.terminate()
    assert "Traceback" not in "".join(process.communicate()[1] for process in processes)
