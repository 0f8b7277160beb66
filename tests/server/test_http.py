import io
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from server.running import rounded
from toys import TOYS, WAKE_WORD, spaced
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

import seqwise
from seqwise.server import limits

TOKEN = "0123456789abcdef"


@pytest.fixture(scope="module")
def client(served):
    with httpx2.Client(base_url=served(TOYS), trust_env=False, timeout=60) as client:
        yield client


def uploads(paths):
    return [("files", (path.name, path.read_bytes())) for path in paths]


@pytest.mark.parametrize("task", TOYS)
def test_every_task_answers_as_python_does(client, toy_model, task, tmp_path):
    model, inputs = seqwise.load(toy_model(task)), TOYS[task]["inputs"]
    if model.reads in ("sound", "picture"):
        inputs = TOYS[task]["files"]([item for item in inputs if len(item)], tmp_path)
        response = client.post(f"/models/{task}/predict", files=uploads(inputs))
    else:
        response = client.post(f"/models/{task}/predict", json={"inputs": inputs})
    assert response.json() == {"results": rounded(model.predict(inputs))}
    assert client.get(f"/models/{task}").json()["task"] == task


def test_sampling_neighbours_and_attention(client, toy_model):
    def post(path, **request):
        return client.post(f"/models/{path}", json=request).json()["results"]

    lm, music, vectors = (seqwise.load(toy_model(task)) for task in ("lm", "music", "embed"))
    assert post("lm/sample", n=3, seed=1, prefix="the") == lm.sample(3, seed=1, prefix="the")
    assert post("music/sample", seed=1, length=8, prefix=[[60]]) == rounded(
        music.sample(seed=1, length=8, prefix=[[60]])
    )
    assert [tuple(one.values()) for one in post("embed/similar", word="cat", count=3)] == vectors.similar("cat", 3)
    assert post("embed/analogy", a="cat", b="dog", c="red")[0]["word"] == vectors.analogy("cat", "dog", "red")[0].word
    blank, found = post("translate/predict", inputs=["", "120"], attention=True)
    assert "attention" not in blank
    assert np.shape(found["attention"]["weights"]) == (len(found["attention"]["output"]), 4)


def test_openapi_types_every_task(client):
    document = client.get("/openapi.json").json()
    assert {f"/models/{task}/predict" for task in TOYS} <= document["paths"].keys()
    assert list(document["components"]["schemas"]["Entity"]["properties"]) == [
        "start",
        "end",
        "text",
        "label",
        "confidence",
    ]
    assert "multipart/form-data" in document["paths"]["/models/caption/predict"]["post"]["requestBody"]["content"]


def test_concurrent_requests_get_their_own_answers(client, toy_model):
    texts = [f"{'Emma and ' * (number % 7)}Alice left Oslo {number}" for number in range(200)]
    with ThreadPoolExecutor(16) as pool:
        found = pool.map(
            lambda text: client.post("/models/tag/predict", json={"inputs": [text]}).json()["results"][0], texts
        )
    assert list(found) == rounded(seqwise.load(toy_model("tag")).predict(texts))


def test_a_request_cannot_name_a_file(client, toy_model, tmp_path):
    (rolls := tmp_path / "rolls.json").write_text("[[60]]")
    sound = uploads(TOYS["wake"]["files"]([np.zeros(900)], tmp_path))
    for path, request in [
        ("music/predict", {"json": {"inputs": [str(rolls)]}}),
        ("music/sample", {"json": {"prefix": str(rolls)}}),
        ("caption/predict", {"data": {"files": str(rolls)}}),
        ("transcribe/predict", {"files": sound, "data": {"lm": str(toy_model("lm"))}}),
    ]:
        assert client.post(f"/models/{path}", **request).status_code == 422
    detail = client.post("/models/transcribe/predict", files=[("files", (str(rolls), b"junk"))]).json()["detail"]
    assert detail.startswith("File 1: this sound cannot be read")


def test_limits_are_refused(client):
    Image.new("1", (8000, 8000)).save(picture := io.BytesIO(), "PNG")
    soundfile.write(silence := io.BytesIO(), np.zeros(2000 * (limits.SOUND_SECONDS + 1), np.int16), 2000, format="FLAC")
    for path, request, status in [
        ("tag/predict", {"json": {"inputs": ["a"] * (limits.ITEMS + 1)}}, 422),
        ("tag/predict", {"json": {"inputs": ["a" * limits.CHARACTERS, "a"]}}, 422),
        ("tag/predict", {"content": b" " * (limits.JSON_BYTES + 1)}, 413),
        ("tag/predict", {"content": iter([b" " * limits.JSON_BYTES, b" "])}, 413),
        ("translate/predict", {"json": {"inputs": ["1"], "beam": limits.BEAM + 1}}, 422),
        ("translate/predict", {"json": {"inputs": ["1" * 50] * 1000, "beam": 60}}, 422),
        ("translate/predict", {"json": {"inputs": ["1" * 600], "attention": True}}, 422),
        ("classify/predict", {"json": {"inputs": ["a " * 6000], "explain": True}}, 422),
        ("caption/predict", {"files": [("files", ("a", picture.getvalue()))]}, 422),
        ("tag/predict", {"content": b"[" * 9999, "headers": {"content-type": "application/json"}}, 422),
        ("lm/sample", {"json": {"length": 10**6}}, 422),
        ("wake/predict", {"files": [("files", ("a", silence.getvalue()))]}, 422),
        ("wake/predict", {"files": [("files", ("a", b""))] * (limits.FILES + 1)}, 422),
    ]:
        assert client.post(f"/models/{path}", **request).status_code == status, path


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=8) | st.just("\ud800"),
    lambda inner: st.lists(inner, max_size=3),
)
KEYS = st.sampled_from(["inputs", "beam", "alpha", "n", "prefix", "temperature", "top_k", "seed", "word", "explain"])
ROUTES = [*(f"{task}/predict" for task in TOYS), "lm/sample", "music/sample", "embed/similar"]


@given(st.dictionaries(KEYS, JSON, max_size=2))
def test_no_request_is_a_server_error(client, request_body):
    for route in ROUTES:
        response = client.post(
            f"/models/{route}", content=json.dumps(request_body), headers={"content-type": "application/json"}
        )
        assert response.status_code in (200, 422), response.text


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "rebound.example"},
        {"origin": "http://other.example"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
    ],
)
def test_other_sites_are_refused(client, headers):
    assert client.post("/models/tag/predict", json={"inputs": ["a"]}, headers=headers).status_code == 403
    assert client.get("/models", headers={"origin": str(client.base_url).rstrip("/")}).status_code == 200


def test_a_wake_word_listens_over_a_websocket(client, toy_model):
    address, samples = f"ws://{client.base_url.netloc.decode()}/models/wake/listen", spaced(WAKE_WORD) * 32768
    with connect(address, proxy=None) as socket:
        socket.send(samples.astype("<i2").tobytes())
        assert len(json.loads(socket.recv())["detections"]) == 1
    with pytest.raises(InvalidStatus):
        connect(address, origin="http://other.example", proxy=None).close()


def test_a_token_guards_all_but_the_page_and_the_health_check(served, cli, toy_model):
    assert "needs a token" in cli("serve", toy_model("tag"), "--host", "0.0.0.0").err
    with httpx2.Client(base_url=served(["tag"], "--token", TOKEN), trust_env=False) as client:
        assert [client.get(path).status_code for path in ("/", "/health", "/models", "/openapi.json")] == [
            200,
            200,
            401,
            401,
        ]
        for token, status in ((TOKEN, 200), (TOKEN[::-1], 401)):
            assert client.get("/models", headers={"authorization": f"Bearer {token}"}).status_code == status


def test_the_page_fetches_nothing_from_outside():
    assert not [
        path for path in (Path(seqwise.__file__).parent / "server/page").iterdir() if b"://" in path.read_bytes()
    ]
