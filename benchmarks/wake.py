"""Wake words: misses, false accepts, delay and listening cost, beside openWakeWord and microWakeWord."""

import argparse
import json
import random
import time
from pathlib import Path

import numpy as np
import soundfile
from harness import SEQWISE, rows_of, run, run_parts, unpacked

RATE, CHUNK = 16_000, 1280
PHRASES = ("alexa", "computer")
RUNS = [*(f"{phrase}-{kind}" for kind in ("100", "10", "0-typed") for phrase in PHRASES), "alexa-100-typed"]


def listed(options, name, paths):
    (table := options.work / f"{name}.tsv").write_text(
        "".join(f"{line}\n" for line in ["path", *map(Path.resolve, paths)])
    )
    return table


def recordings(options, phrase):
    """The first 100 that are undamaged, and the other undamaged ones."""
    folder = unpacked(options, "wake-words")
    paths = [folder / row[0] for row in rows_of(folder / f"{phrase}.tsv") if row[3] == "0"]
    return paths[:100], paths[100:]


def noises(options, folds):
    folder = unpacked(options, "esc10-noise")
    return [folder / row[0] for row in rows_of(folder / "clips.tsv") if row[2] in folds]


def negatives(options, phrase):
    folder, other = unpacked(options, "librispeech-small"), PHRASES[phrase == PHRASES[0]]
    speech = [folder / row[0] for part in ("dev", "test") for row in rows_of(folder / f"{part}.tsv")]
    return [*speech, *(path for part in recordings(options, other) for path in part)]


def in_noise(options, phrase):
    """Each test recording with a clip of fold 5, whose mean power is 10 dB below the recording's."""
    (folder := options.work / f"{phrase}-in-noise").mkdir(exist_ok=True)
    draw, clips, paths = random.Random(0), noises(options, "5"), []
    for path in recordings(options, phrase)[1]:
        speech = soundfile.read(path)[0]
        noise = np.resize(soundfile.read(draw.choice(clips))[0], len(speech))
        mixed = speech + noise * np.sqrt(speech @ speech / (noise @ noise + 1e-9) / 10)
        paths.append(folder / f"{path.stem}.wav")
        soundfile.write(paths[-1], mixed / max(1, np.abs(mixed).max()), RATE)
    return paths


def quality(options):
    commands = unpacked(options, "speech-commands")
    background = [
        unpacked(options, "librispeech-small") / "train.tsv",
        *(commands / f"{part}.tsv" for part in ("train", "dev", "test")),
        listed(options, "noise", noises(options, "1234")),
    ]
    for name in options.run or RUNS:
        (phrase, count, *typed), model = name.split("-"), options.work / f"{name}.seqwise"
        train, test = recordings(options, phrase)
        data = [listed(options, name, train[: int(count)])] * bool(int(count)) + ["--phrase", phrase] * bool(typed)
        flags = [part for table in background for part in ("--background", table)]
        training = run(SEQWISE, "train", "wake", *data, *flags, "-o", model, "--minutes", 10)
        flags = ["--background", listed(options, f"{name}-negatives", negatives(options, phrase))]
        flags += ["--report", model.with_suffix(".html")]
        clean = json.loads(run(SEQWISE, "eval", model, listed(options, f"{name}-test", test), "--json", *flags).out)
        noisy = listed(options, f"{name}-noisy", in_noise(options, phrase))
        noisy = json.loads(run(SEQWISE, "eval", model, noisy, "--json").out)
        print(
            f"{name}: {clean['miss_rate']:.1%} of {clean['utterances']} missed, {noisy['miss_rate']:.1%} in noise; "
            f"{clean['false_accepts']} false accepts in {clean['hours']:.2f} h; threshold {clean['threshold']}; "
            f"delay {clean['median_delay']} s; {training.seconds:.0f} s, {training.megabytes:.0f} MB"
        )


def engines(options):
    """For each, a function that starts a stream, which says of each chunk whether it holds a detection."""
    import openwakeword
    from pymicro_wakeword import MicroWakeWord, MicroWakeWordFeatures, Model

    import seqwise

    ours = seqwise.load(options.work / "alexa-100.seqwise")
    pool = Path(openwakeword.__file__).parent / "resources/models/alexa_v0.1.onnx"
    open_model, micro = openwakeword.Model([str(pool)]), MicroWakeWord.from_builtin(Model.ALEXA)

    def start_micro():
        features = MicroWakeWordFeatures()
        return lambda chunk: sum(
            bool(micro.process_streaming(one)) for one in features.process_streaming(chunk.tobytes())
        )

    return {
        "Seqwise": ours.stream,
        "microWakeWord": start_micro,
        "openWakeWord": lambda: lambda chunk: max(open_model.predict(chunk).values()) >= 0.5,
    }


def peers(options):
    """Each set is one stream in chunks of 80 ms, with a second of silence after each clip."""
    sets = {"clean": recordings(options, "alexa")[1], "noisy": in_noise(options, "alexa")}
    sets["other"] = negatives(options, "alexa")
    clips = {name: [np.pad(soundfile.read(path, dtype="int16")[0], (0, RATE)) for path in sets[name]] for name in sets}
    for engine, start in engines(options).items():
        fired, spent, seconds = {}, time.process_time(), 0
        for name, sounds in clips.items():
            hear, fired[name] = start(), 0
            for sound in sounds:
                chunks = sound[: len(sound) // CHUNK * CHUNK].reshape(-1, CHUNK)
                fired[name] += sum(map(bool, map(hear, chunks))) > 0
                seconds += chunks.size / RATE
        clean, noisy = (1 - fired[name] / len(clips[name]) for name in ("clean", "noisy"))
        print(
            f"{engine}: {clean:.1%} missed, {noisy:.1%} in noise; {fired['other']} false accepts; "
            f"{1000 * (time.process_time() - spent) / seconds:.2f} ms of CPU a second"
        )


if __name__ == "__main__":
    run_parts(argparse.ArgumentParser(description=__doc__), [quality, peers], RUNS)
