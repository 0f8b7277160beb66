"""Every task through every interface: loading, one input, and many. It uses the other scripts' models."""

import argparse
import json
import sys
import time
from itertools import cycle, islice

from harness import SEQWISE, median_seconds, rows_of, run, run_parts, unpacked
from serve import load, post, server, upload

RUNS = {  # model: its inputs, and how many are ten times a usual test set
    "conll-1": ("english", 35_000),
    "sst": ("english", 22_000),
    "waimai": ("chinese", 12_000),
    "glove-6b": ("english", 20_000),
    "ptb-2.5": ("english", 10_000),
    "jsb": ("rolls", 770),
    "en-zh": ("english", 10_000),
    "flickr": ("pictures", 100),
    "an4": ("sounds", 1300),
    "alexa-100": ("sounds", 1300),
}


def inputs_of(options, kind):
    """None of them played a part in tuning these models."""
    import xopen

    if kind in ("english", "chinese"):
        with xopen.xopen(options.data / "tatoeba_cmn_eng/cmn.txt.gz") as file:
            return [line.split("\t")[kind == "chinese"] for line in file][::-1]
    if kind == "rolls":
        return json.loads((options.data / "jsb-chorales/jsb-chorales-quarter.json").read_text())["test"]
    folder, table = (
        (unpacked(options, "fsdd"), "train.tsv")
        if kind == "sounds"
        else (unpacked(options, "flickr8k-small"), "split.tsv")
    )
    return [(folder / row[0]).resolve() for row in rows_of(folder / table)]


def through_commands(options, model, kind, items):
    suffix, header = {"rolls": (".json", None), "pictures": (".tsv", ["path"]), "sounds": (".tsv", ["path"])}.get(
        kind, (".txt", [])
    )
    results = []
    for some in (items[:1], items):
        text = json.dumps(some) if header is None else "".join(f"{item}\n" for item in [*header, *some])
        (path := options.work / f"inputs{suffix}").write_text(text, "utf-8")
        results.append(run(SEQWISE, "run", model, path, "--json"))
    return f"{results[0].seconds:.2f} s | {len(items) / results[1].seconds:,.0f}; {results[1].megabytes:.0f} MB"


def through_python(path, items):
    import seqwise

    loading, model, each = median_seconds(lambda: seqwise.load(path), 3), seqwise.load(path), cycle(items[:20])
    one = median_seconds(lambda: model.predict([next(each)]), 21)
    many = median_seconds(lambda: model.predict(items), 1)
    return f"{1000 * loading:.0f} ms | {1000 * one:.2f} ms | {len(items) / many:,.0f}"


def through_http(model, kind, items):
    route, times = f"{model.stem}/predict", {1: [], 32: []}
    is_file = kind in ("sounds", "pictures")
    requests = [
        upload(route, item.read_bytes()) if is_file else post(route, {"inputs": [item]}) for item in items[:300]
    ]
    with server(SEQWISE, "serve", model) as (port, _):
        for clients, own in times.items():
            start = time.perf_counter()
            load(
                port,
                requests,
                clients,
                1,
                lambda _, status, body, took, own=own: own.append(took) if status == 200 else sys.exit(body),
            )
    return (
        f"{1000 * sorted(times[1])[len(times[1]) // 2]:.2f} ms | {len(times[32]) / (time.perf_counter() - start):,.0f}"
    )


def interfaces(options):
    print("| Model | Command: one | many a second; memory | Python: load | one | many | HTTP: one | 32 clients |")
    rows = []
    for name in options.run or RUNS:  # The commands go first, since a child's peak memory starts from its parent's.
        (kind, count), model = RUNS[name], options.work / f"{name}.seqwise"
        items = list(islice(cycle(inputs_of(options, kind)), count))
        rows.append((model, kind, items, through_commands(options, model, kind, items)))
    for model, kind, items, commands in rows:
        print(f"| {model.stem} | {commands} | {through_python(model, items)} | {through_http(model, kind, items)} |")


if __name__ == "__main__":
    run_parts(argparse.ArgumentParser(description=__doc__), [interfaces], RUNS)
