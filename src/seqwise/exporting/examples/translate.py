"""Translate greedily with ONNX Runtime alone: python example.py I love you.

A model of subwords also needs SentencePiece. For one of words, put spaces around punctuation.
"""

import json
import os
import sys
from pathlib import Path

import numpy as np

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # ONNX Runtime reads this when it is imported.
import onnxruntime

UNKNOWN = 0  # A vocabulary's first entry has the id 1.
END = 1  # It ends an input and an output, and is also the decoder's first input.

here = Path(__file__).parent
model = json.loads((here / "model.json").read_bytes())
source_ids = {token: token_id for token_id, token in enumerate(model["source"]["tokens"], 1)}

# Split the text into tokens.
text = " ".join(sys.argv[1:])
unit = model["source"]["unit"]
if unit == "word":
    source_tokens = text.split()
elif unit == "subword":
    from sentencepiece import SentencePieceProcessor

    processor = SentencePieceProcessor(str(here / "source.subwords.model"))
    source_tokens = []
    for piece in processor.encode(text, out_type=str):
        if piece in source_ids:
            source_tokens.append(piece)
        else:  # Its characters may be known.
            source_tokens.extend(list(piece))
else:
    source_tokens = list(text)

unknown = [token for token in source_tokens if token not in source_ids]
if unknown:
    print("Not known:", " ".join(unknown), file=sys.stderr)

# Encode them.
source = [source_ids.get(token, UNKNOWN) for token in source_tokens]
source.append(END)
encoder = onnxruntime.InferenceSession(here / "encode.onnx")
encoder_inputs = {"steps": np.array(source, np.int64), "lengths": np.array([len(source)], np.int64)}
memory = encoder.run(None, encoder_inputs)[0]  # a vector for each source token

# Decode, taking the likeliest token at each step.
decoder = onnxruntime.InferenceSession(here / "step.onnx")
length_ratio, extra_length = model["reach"]
most_tokens = length_ratio * len(source) + extra_length
trial_state = np.load(here / "trials.npz")["step.state"]  # Only its shape is needed.
state = np.zeros_like(trial_state[:1])
token_id = END
tokens: list[str] = []
while len(tokens) < most_tokens:
    decoder_inputs = {
        "ids": np.array([token_id], np.int64),
        "state": state,
        "values": memory[np.newaxis],  # a batch of one input,
        "mask": np.ones((1, len(source)), bool),  # with no padding
        "rows": np.zeros((1, 1), np.int64),  # These two lay out a beam, which here has one output.
        "cells": np.zeros(1, np.int64),
    }
    scores, _attention, state = decoder.run(None, decoder_inputs)
    token_id = 1 + scores[0, 1:].argmax()  # the likeliest, other than UNKNOWN
    if token_id == END:
        break
    tokens.append(model["target"]["tokens"][token_id - 1])
print(json.dumps(tokens, ensure_ascii=False))
