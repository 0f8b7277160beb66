"""Speech: error rates in a time budget, the speed of transcribing, and prefix search beside flashlight-text's."""

import argparse
import json
from functools import partial

from harness import SEQWISE, median_seconds, rows_of, run, run_parts, unpacked

RUNS = {  # name: task, data set, flags
    "an4": ("transcribe", "an4", "--minutes", "2.5"),
    "an4-attention": ("transcribe", "an4", "--minutes", "2.5", "--decoder", "attention"),
    "fsdd": ("transcribe", "fsdd", "--minutes", "1", "--group-column", "none"),
    "commands": ("classify", "speech-commands", "--minutes", "2"),
    "librispeech": ("transcribe", "librispeech-small", "--minutes", "3"),
}
WITH_LM = {"an4": "word", "librispeech": "char"}


def scores(model, test, *flags):
    found = json.loads(run(SEQWISE, "eval", model, test, "--json", *flags).out)
    return ", ".join(f"{key} {100 * found[key]:.2f}%" for key in ("wer", "cer", "accuracy") if key in found)


def quality(options):
    for name in options.run or RUNS:
        (task, data, *flags), model = RUNS[name], options.work / f"{name}.seqwise"
        folder = unpacked(options, data)
        dev = ["--dev", folder / "dev.tsv"] if (folder / "dev.tsv").exists() else []
        training = run(SEQWISE, "train", task, folder / "train.tsv", "-o", model, *dev, *flags)
        found = scores(model, folder / "test.tsv", "--report", model.with_suffix(".html"))
        print(f"{name}: {found}; {training.out.strip()}; {training.seconds:.0f} s, {training.megabytes:.0f} MB")
        if name in WITH_LM:  # It learns from the training transcripts alone.
            lm = options.work / f"{name}-lm.seqwise"
            training = run(SEQWISE, "train", "lm", folder / "train.tsv", "-o", lm, "--unit", WITH_LM[name])
            print(f"  with --lm ({training.seconds:.0f} s more): {scores(model, folder / 'test.tsv', '--lm', lm)}")


def speed(options):
    import numpy as np
    import soundfile

    folder, model = unpacked(options, "an4"), options.work / "an4.seqwise"
    paths = [folder / row[0] for row in rows_of(folder / "test.tsv")]
    sounds = [soundfile.read(path, dtype="float32")[0] for path in paths]
    seconds = sum(map(len, sounds)) / 16_000
    with soundfile.SoundFile(hour := options.work / "hour.wav", "w", 16_000, 1) as file:
        for sound in sounds * round(3600 / seconds):
            file.write(np.concatenate([sound, sound[:800]]))
    for name, path in (("one clip", paths[0]), ("an hour", hour)):
        result = run(SEQWISE, "run", model, path)
        print(
            f"seqwise run, {name}: {result.seconds:.2f} s, {result.megabytes:.0f} MB, {len(result.out.split())} words"
        )

    import seqwise

    loaded = seqwise.load(model)
    for name, inputs, flags in (
        ("samples", sounds, {}),
        ("Opus files", paths, {}),
        ("samples, with the language model", sounds, {"lm": options.work / "an4-lm.seqwise"}),
    ):
        print(
            f"from {name}: {seconds / median_seconds(partial(loaded.predict, inputs, **flags), 3):,.0f} times real time"
        )


def search(options):
    import numpy as np
    import torch
    from flashlight.lib.text import decoder as flashlight

    import seqwise
    from seqwise.decoding.ctc import prefix_search
    from seqwise.features.audio.segments import Segment
    from seqwise.features.audio.spectrogram import spectrogram

    for name in ("an4", "librispeech"):
        folder, recogniser = (
            unpacked(options, RUNS[name][1]),
            seqwise.load(options.work / f"{name}.seqwise")._recogniser,
        )
        segments = [Segment(0, spectrogram(folder / row[0], 60)) for row in rows_of(folder / "test.tsv")[:30]]
        clips = [np.maximum(own, -1e4) for own in recogniser.encode(segments)[1]]
        # With a threshold of 16 it prunes as Seqwise does, and it sums over paths as well.
        settings = flashlight.LexiconFreeDecoderOptions(
            100, clips[0].shape[1], 16, 0, 0, True, flashlight.CriterionType.CTC
        )
        peer = flashlight.LexiconFreeDecoder(settings, flashlight.ZeroLM(), 0, 0, [])

        def by_flashlight(own, peer=peer):
            path = np.array(peer.decode(own.ctypes.data, *own.shape)[0].tokens)
            return path[(np.diff(path, prepend=0) != 0) & (path != 0)].tolist()

        for who, read in (("Seqwise", lambda own: prefix_search(own, 100)[0]), ("flashlight-text", by_flashlight)):
            texts = list(map(read, clips))
            speed = sum(map(len, clips)) / median_seconds(lambda read=read, clips=clips: list(map(read, clips)), 3)
            loss = sum(
                torch.nn.functional.ctc_loss(torch.tensor(own), torch.tensor(ids), [len(own)], [len(ids)], 0, "sum")
                for own, ids in zip(clips, texts, strict=True)
            )
            print(f"{name}, {who}: {speed:,.0f} frames/s, exact log probability of its texts {-loss:.2f}")


if __name__ == "__main__":
    run_parts(argparse.ArgumentParser(description=__doc__), (quality, speed, search), RUNS)
