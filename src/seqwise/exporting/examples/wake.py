"""Listen with ONNX Runtime alone: python example.py sound.wav, which has one channel of 16 bits at 16 kHz."""

import json
import os
import sys
import wave
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # ONNX Runtime reads this when it is imported.
import onnxruntime

here = Path(__file__).parent
model = json.loads((here / "model.json").read_bytes())
with wave.open(sys.argv[1] if sys.argv[1:] else sys.exit(__doc__)) as file:
    if (file.getnchannels(), file.getsampwidth(), file.getframerate()) != (1, 2, 16_000):
        sys.exit(__doc__)
    samples = np.pad(np.frombuffer(file.readframes(file.getnframes()), "<i2") / 32768, (0, 4800))

hann = np.hanning(401)[:-1]
frames = sliding_window_view(samples, 400)[::160]
power = np.abs(np.fft.rfft((frames - (frames @ hann / hann.sum())[:, None]) * hann, 512)) ** 2
mels = np.log(power @ np.load(here / "mel_filters.npy") + 1e-7).astype(np.float32)

session = onnxruntime.InferenceSession(here / "listen.onnx")
last_above = -99
state = np.zeros_like(np.load(here / "trials.npz")["listen.state"])
for step, window in enumerate(sliding_window_view(mels.ravel(), 8 * 40)[:: 4 * 40]):
    odds, state = session.run(None, {"windows": window[None, None], "state": state})
    if 1 / (1 + np.exp(-odds.item())) >= model["threshold"]:
        if step - last_above > 15:
            print(f"{step * 0.04 + 0.095:.3f}")
        last_above = step
