"""Train one of `--pretrained`'s peers, and print its test score and its training time.

Usage: pretrained_peers.py model2vec|setfit|tuned ENCODER TRAIN TEST SECONDS
"""

import csv
import os
import random
import sys
import tempfile
import time
from pathlib import Path

STARTED = time.perf_counter()
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

import torch  # noqa: E402

BATCH = 16


def read(path):
    if path.endswith(".csv"):
        with Path(path).open(encoding="utf-8") as file:
            return list(csv.reader(file))[1:]
    sentences = Path(path).read_text("utf-8").strip().split("\n\n")
    return [tuple(map(list, zip(*(line.split("\t") for line in text.split("\n")), strict=True))) for text in sentences]


def columns(rows):
    return tuple(map(list, zip(*rows, strict=True)))


def model2vec(encoder, train, seconds):
    """Its defaults. Distilling the table is done once for an encoder, so it is not timed."""
    from model2vec import StaticModel
    from model2vec.distill import distill
    from model2vec.train import StaticModelForClassification

    global STARTED
    before = time.perf_counter()
    folder = Path(tempfile.gettempdir(), "model2vec", encoder)
    if not folder.exists():
        with torch.backends.mkldnn.flags(enabled=True, fp32_precision="bf16"):
            distill(encoder).save_pretrained(folder)
    STARTED += time.perf_counter() - before
    classifier = StaticModelForClassification.from_static_model(model=StaticModel.from_pretrained(folder))
    classifier.fit(*columns(train), test_size=max(0.1, len({label for _, label in train}) / len(train)))
    return classifier.predict


def setfit(encoder, train, seconds):
    """Its defaults, in bfloat16, with the contrastive phase stopped after `seconds`."""
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments
    from transformers import TrainerCallback

    class Deadline(TrainerCallback):
        def on_train_begin(self, *_, **__):
            self.end = time.perf_counter() + seconds

        def on_step_end(self, arguments, state, control, **_):
            control.should_training_stop |= time.perf_counter() > self.end

    texts, labels = columns(train)
    model = SetFitModel.from_pretrained(encoder)
    with tempfile.TemporaryDirectory() as scratch, torch.autocast("cpu", cache_enabled=False):
        arguments = TrainingArguments(scratch, max_steps=3 * int(seconds), save_strategy="no", report_to="none")
        data = Dataset.from_dict({"text": texts, "label": labels})
        Trainer(model, arguments, data, callbacks=[Deadline()]).train_embeddings(texts, labels)
    model.fit(texts, labels, num_epochs=1)
    return model.predict


def tuned(encoder, train, seconds):
    """Fine-tune the whole encoder in bfloat16. The rate warms up, and falls to zero at the deadline."""
    import transformers

    is_tagging = isinstance(train[0][0], list)
    names = sorted({name for _, target in train for name in (target if is_tagging else [target])})
    kind = "Token" if is_tagging else "Sequence"
    model = getattr(transformers, f"AutoModelFor{kind}Classification").from_pretrained(encoder, num_labels=len(names))
    casing = {"do_lower_case": True} if "chinese" in encoder else {}  # Its vocabulary has no capitals.
    tokenizer = transformers.AutoTokenizer.from_pretrained(encoder, **casing)

    def logits_of(inputs):
        """Return the logits of each text, or of each word's first piece."""
        options = {"padding": True, "pad_to_multiple_of": 8, "truncation": True, "return_tensors": "pt"}
        batch = tokenizer(inputs, is_split_into_words=is_tagging, **options)
        with torch.autocast("cpu"):
            logits = model(**batch).logits.float()
        if not is_tagging:
            return logits[:, None].unbind()
        spans = [[batch.word_to_tokens(row, word) for word in range(len(words))] for row, words in enumerate(inputs)]
        return [logits[row, [span.start if span else 0 for span in own]] for row, own in enumerate(spans)]

    optimizer = torch.optim.AdamW(model.train().parameters(), fused=True)
    start = time.perf_counter()
    batches = []
    while (progress := (time.perf_counter() - start) / seconds) < 1:
        if not batches:  # Similar lengths share a batch, to save padding.
            rows = sorted(train, key=lambda row: len(row[0]) * random.uniform(0.6, 1.4))
            batches = [rows[at : at + BATCH] for at in range(0, len(rows), BATCH)]
            random.shuffle(batches)
        inputs, targets = columns(batches.pop())
        numbers = [names.index(name) for target in targets for name in (target if is_tagging else [target])]
        optimizer.param_groups[0]["lr"] = 1e-4 * min(progress / 0.1, (1 - progress) / 0.9)
        torch.nn.functional.cross_entropy(torch.cat(logits_of(inputs)), torch.tensor(numbers)).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        optimizer.zero_grad()
    model.eval()

    @torch.no_grad()
    def predict(inputs):
        found = [logits for at in range(0, len(inputs), 64) for logits in logits_of(inputs[at : at + 64])]
        answers = [[names[number] for number in logits.argmax(1)] for logits in found]
        return answers if is_tagging else [answer for (answer,) in answers]

    return predict


def main(peer, encoder, train, test, seconds):
    random.seed(0)
    torch.manual_seed(0)
    predict = {"model2vec": model2vec, "setfit": setfit, "tuned": tuned}[peer](encoder, read(train), float(seconds))
    took = time.perf_counter() - STARTED
    inputs, truth = columns(sorted(read(test), key=lambda row: len(row[0])))
    answers = predict(inputs)
    if test.endswith(".csv"):
        score = sum(answer == label for answer, label in zip(answers, truth, strict=True)) / len(truth)
    else:
        from seqeval.metrics import f1_score

        score = f1_score(truth, answers)
    print(f"{100 * score:.1f}, {took:.0f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
