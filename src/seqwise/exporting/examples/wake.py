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

RATE = 16_000  # samples a second
TRAILING_SILENCE = 4800  # samples, since the sound may end with the phrase
FRAME_LENGTH = 400  # samples
FRAME_HOP = 160  # samples between frames
FFT_SIZE = 512
POWER_FLOOR = 1e-7
STEP_WIDTH = 8  # frames that the network reads at each step
STEP_HOP = 4  # frames between steps
REFRACTORY_STEPS = 15  # below the threshold, before the phrase can be detected again

here = Path(__file__).parent
model = json.loads((here / "model.json").read_bytes())

# Read the sound.
if len(sys.argv) < 2:
    sys.exit(__doc__)
with wave.open(sys.argv[1]) as file:
    if file.getnchannels() != 1 or file.getsampwidth() != 2 or file.getframerate() != RATE:
        sys.exit(__doc__)
    integers = np.frombuffer(file.readframes(file.getnframes()), "<i2")  # 16 bits, little-endian
samples = integers / 2**15
samples = np.concatenate([samples, np.zeros(TRAILING_SILENCE)])

# Compute its log-mel spectrogram.
hann = np.hanning(FRAME_LENGTH + 1)[:-1]  # a periodic Hann window
frames = sliding_window_view(samples, FRAME_LENGTH)[::FRAME_HOP]  # (frames, FRAME_LENGTH)
weighted_means = frames @ hann / hann.sum()
centred = frames - weighted_means[:, np.newaxis]
spectra = np.fft.rfft(centred * hann, FFT_SIZE)
power = np.abs(spectra) ** 2
mel_power = power @ np.load(here / "mel_filters.npy")
log_mels = np.log(mel_power + POWER_FLOOR).astype(np.float32)  # (frames, bands)

# Run the network a step at a time, and print the time of each detection.
session = onnxruntime.InferenceSession(here / "listen.onnx")
trial_state = np.load(here / "trials.npz")["listen.state"]  # Only its shape is needed.
state = np.zeros_like(trial_state)
steps_below = REFRACTORY_STEPS  # The phrase may come at once.
for first_frame in range(0, len(log_mels) - STEP_WIDTH + 1, STEP_HOP):
    window = log_mels[first_frame : first_frame + STEP_WIDTH]
    windows = window.reshape(1, 1, -1)  # a batch of one sound, with one step
    log_odds, state = session.run(None, {"windows": windows, "state": state})
    probability = 1 / (1 + np.exp(-log_odds.item()))
    if probability >= model["threshold"]:
        if steps_below >= REFRACTORY_STEPS:
            last_frame = first_frame + STEP_WIDTH - 1
            end_sample = last_frame * FRAME_HOP + FRAME_LENGTH
            print(f"{end_sample / RATE:.3f}")
        steps_below = 0
    else:
        steps_below += 1
