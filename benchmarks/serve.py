"""Serving and several ranks: latency, throughput beside a plain handler, a soak test, Wyoming streams, and scaling."""

import argparse
import asyncio
import contextlib
import json
import random
import re
import socket
import statistics
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
import uvloop
from harness import SEQWISE, rows_of, run, run_parts, unpacked

PLAIN = """
import sys, fastapi, pydantic, seqwise, uvicorn
app, model = fastapi.FastAPI(), seqwise.load(sys.argv[1])
class Request(pydantic.BaseModel):
    inputs: list[str]
@app.post("/models/conll-1/predict")
{kind} predict(request: Request):
    return {{"results": model.predict(request.inputs)}}
uvicorn.run(app, port=int(sys.argv[-1]), log_level="error", access_log=False)
"""


@contextlib.contextmanager
def server(*command):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen([*map(str, command), "--port", str(port)]) as process:
        while process.poll() is None:
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.02)
        try:
            yield port, Path(f"/proc/{process.pid}")
        finally:
            process.terminate()


def megabytes(process):
    return int(re.search(r"VmRSS:\s*(\d+)", (process / "status").read_text())[1]) // 1000


def post(path, body, kind="application/json"):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    head = f"POST /models/{path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: {kind}\r\n"
    return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body


def upload(path, content):
    head = b'--cut\r\nContent-Disposition: form-data; name="files"; filename="a"\r\n\r\n'
    return post(path, head + content + b"\r\n--cut--\r\n", "multipart/form-data; boundary=cut")


def load(port, requests, clients, seconds, seen):
    """A bare client, since the usual ones take more CPU than the server. Tells `seen` of each answer."""

    async def client(draw):
        (reader, writer), end = await asyncio.open_connection("127.0.0.1", port), time.perf_counter() + seconds
        while (start := time.perf_counter()) < end:
            writer.write(request := draw.choice(requests))
            head = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
            seen(request, int(head[9:12]), body, time.perf_counter() - start)
        writer.close()

    async def together():
        await asyncio.gather(*(client(random.Random()) for _ in range(clients)))

    uvloop.run(together())


def sentences(options):
    folder = unpacked(options, "librispeech-small")
    return [row[1].capitalize() for row in rows_of(folder / "train.tsv")]


def http(options):
    model, requests = (
        options.work / "conll-1.seqwise",
        [post("conll-1/predict", {"inputs": [text]}) for text in sentences(options)],
    )
    commands = {"Seqwise": [SEQWISE, "serve", model]}
    commands |= {
        f"plain, {kind}": [sys.executable, "-c", PLAIN.format(kind=kind), model] for kind in ("def", "async def")
    }
    for name, command in commands.items():
        with server(*command) as (port, _):
            for clients in (1, 32):
                times = []
                load(port, requests, clients, 4, lambda *answer, times=times: times.append(answer[-1]))
                print(f"{name}, {clients} clients: {1000 * statistics.median(times):.2f} ms, {len(times) / 4:,.0f}/s")


def soak(options):
    """Good and bad requests to five models. A good one must get the answer that it got alone."""
    texts, folder = sentences(options)[:100], unpacked(options, "an4")
    sounds = [(folder / row[0]).read_bytes() for row in rows_of(folder / "test.tsv")[:10]]
    good = [post(f"{name}/predict", {"inputs": [text]}) for name in ("conll-1", "sst", "en-zh") for text in texts]
    good += [upload(f"{name}/predict", sound) for name in ("an4", "alexa-100") for sound in sounds]
    bad = [
        post("conll-1/predict", body)
        for body in (b"{", b"\xff", b"[" * 9999, {"inputs": [1]}, {"inputs": ["a"] * 2000})
    ]
    bad += [
        post("en-zh/predict", {"inputs": ["a " * 9000]}),
        post("none/predict", {}),
        post("sst/predict", b" " * 2_100_000),
    ]
    bad += [upload("an4/predict", sounds[0][:50]), post("an4/predict", b"junk", "multipart/form-data")]
    expected, counts, memory = {}, Counter(), []

    def numbers_and_rest(body):
        return np.array(re.findall(rb"-?\d+\.\d+(?:e-?\d+)?", body), float), re.sub(
            rb"-?\d+\.\d+(e-?\d+)?|\de-\d+", b"", body
        )

    def seen(request, status, body, _):
        counts[status] += 1
        if status == 200 and expected.setdefault(request, body) != body:
            (mine, rest), (theirs, their_rest) = numbers_and_rest(body), numbers_and_rest(expected[request])
            counts["wrong"] += rest != their_rest or (
                len(mine) == len(theirs) and not np.allclose(mine, theirs, 0, 1e-4)
            )
        counts["wrong"] += (status == 200) == (request in bad)

    paths = [options.work / f"{name}.seqwise" for name in ("conll-1", "sst", "en-zh", "an4", "alexa-100")]
    with server(SEQWISE, "serve", *paths) as (port, process):
        load(port, good, 1, 8, seen)
        for _ in range(10):
            load(port, good + 6 * bad, 16, 60, seen)
            memory.append(megabytes(process))
    print(f"Answers: {dict(counts)}. MB after each minute: {memory}")


def wyoming(options):
    import soundfile
    from wyoming.audio import AudioChunk, AudioStart, AudioStop
    from wyoming.client import AsyncTcpClient
    from wyoming.info import Describe

    folder, seconds = unpacked(options, "wake-words"), 20
    clips = [soundfile.read(folder / row[0], dtype="int16")[0] for row in rows_of(folder / "alexa.tsv")[-20:]]
    chunks = np.concatenate(clips)[: 16_000 * seconds].reshape(-1, 160)  # Home Assistant sends 10 ms at a time.

    async def stream(port):
        async with AsyncTcpClient("127.0.0.1", port) as client:
            await client.write_event(AudioStart(16_000, 2, 1).event())
            start, heard = time.perf_counter(), 0
            for index, chunk in enumerate(chunks):
                await asyncio.sleep(start + index / 100 - time.perf_counter())
                await client.write_event(AudioChunk(16_000, 2, 1, chunk.tobytes()).event())
            for message in (AudioStop(), Describe()):
                await client.write_event(message.event())
            while (await client.read_event()).type == "detection":
                heard += 1
            return heard, time.perf_counter() - start - seconds

    async def together(port):
        return await asyncio.gather(*(stream(port) for _ in range(20)))

    def cpu(process):
        return sum(map(int, (process / "stat").read_text().split()[13:15])) / 100

    with server("taskset", "-c", 0, SEQWISE, "serve", options.work / "alexa-100.seqwise", "--wyoming") as (
        port,
        process,
    ):
        time.sleep(0.5)
        before, (heard, lags) = cpu(process), zip(*asyncio.run(together(port)), strict=True)
        print(f"{(cpu(process) - before) / seconds:.0%} of a core, {1000 * max(lags):.0f} ms behind; {set(heard)}")


def ranks(options):
    folder, model = options.data / "ptb", options.work / "ranks.seqwise"
    train = ["-m", "seqwise", "train", "lm", folder / "ptb.train.txt.gz", "--dev", folder / "ptb.valid.txt.gz"]
    train += ["-o", model, "--epochs", 3, "--threads", 1, "--running-text"]
    for count in (1, 2):
        result = run(SEQWISE.with_name("torchrun"), "--nproc-per-node", count, *train)
        curve = json.loads(run(SEQWISE, "info", model, "--json").out)["curve"]
        pace = (curve[-1]["epoch"] - curve[0]["epoch"]) / (curve[-1]["seconds"] - curve[0]["seconds"])
        print(f"{count} ranks: {60 * pace:.2f} epochs a minute; {result.out.strip()}; {result.seconds:.0f} s in all")


if __name__ == "__main__":
    run_parts(argparse.ArgumentParser(description=__doc__), [http, soak, wyoming, ranks], [])
