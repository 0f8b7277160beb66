"""The real client, against a hub of our own on this machine."""

import hashlib
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from huggingface_hub import constants

from seqwise import InputError
from seqwise.features import video
from seqwise.io import hub
from seqwise.tasks.caption.settings import DEFAULT_ENCODER
from seqwise.tasks.wake.voices import fetch_voice

NEWEST = "a" * 40
CONTENTS = {"README.md": b"---\nlicense: mit\n---\n", "weights": bytes(2_000_000)}


class Hub(BaseHTTPRequestHandler):
    """Most files hold their own name."""

    def do_HEAD(self):
        self.server.requests.append((self.path, self.headers["User-Agent"]))
        revision, _, name = self.path.partition("/resolve/")[2].partition("/")
        self.content = CONTENTS.get(name, name.encode())
        self.send_response(404 if name in ("", "absent") else 200)
        self.send_header("X-Repo-Commit", NEWEST if revision == "main" else revision)
        self.send_header("ETag", hashlib.sha256(self.content).hexdigest())
        self.send_header("Content-Length", str(len(self.content)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.content)

    def log_message(self, *_):
        pass


@pytest.fixture
def requests(tmp_path, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests = []
        endpoint = f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, endpoint)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", endpoint)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", False)
        monkeypatch.setenv("HF_XET_TELEMETRY_ENABLED", "1")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server.requests
        server.shutdown()


@pytest.mark.parametrize("repository", ["someone/network", DEFAULT_ENCODER, video.DEFAULT_ENCODER])
def test_a_model_is_fetched_once_and_the_defaults_are_pinned(repository, requests):
    folder = hub.fetch(repository, "a.json", "deep/b.bin", remedy="")
    assert (folder / "deep/b.bin").read_text() == "deep/b.bin"
    assert folder.name == (NEWEST if repository == "someone/network" else hub.REVISIONS[repository])
    requests.clear()
    assert hub.fetch(repository, "a.json", "deep/b.bin", remedy="") == folder
    assert not requests


def test_only_files_are_asked_for_and_nothing_is_reported(requests):
    voice = fetch_voice("en_US-john-medium")
    assert voice.read_text() == "en/en_US/john/medium/en_US-john-medium.onnx"
    assert voice.with_suffix(".onnx.json").exists()
    for path, agent in requests:
        assert path.startswith(f"/rhasspy/piper-voices/resolve/{hub.REVISIONS['rhasspy/piper-voices']}/")
        assert "torch" not in agent and "agent" not in agent
    assert os.environ["HF_XET_TELEMETRY_ENABLED"] == "0"


def test_the_size_and_licence_are_said_first_and_an_optional_file_may_be_absent(requests, caplog):
    caplog.set_level("INFO", "seqwise")
    folder = hub.fetch("someone/network", "config.json", "weights", optional=["absent", "vocab.txt"], remedy="")
    assert "2 MB, under the licence mit" in caplog.text
    assert (folder / "vocab.txt").exists()


def test_a_file_that_cannot_be_fetched_is_named(requests):
    with pytest.raises(InputError, match=r"someone/network: absent could not be fetched .* or give a folder\."):
        hub.fetch("someone/network", "absent", remedy="give a folder")
