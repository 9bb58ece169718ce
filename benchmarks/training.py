"""One training step on the same batches of 16, taking turns with the usual recipes."""

import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from importlib.util import find_spec
from typing import Any

import torch
import transformers as tf
from subjects import Subject, peak_flops
from timing import Row, result, timed

from headwise.models.training import Trainer

BATCH, WARM_UP, STEPS = 16, 2, 8
SETTINGS = {"learning_rate": 1e-4, "adam_epsilon": 8e-8, "weight_decay": 0, "clip_norm": 1}


def has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported()
    return device.type == "cpu" and bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())


def _our_steps(subject: Subject, sentences: Sequence[str], precision: str) -> Callable[[int], Any]:
    encoded = subject.tokenizer().encode(sentences, False, False)
    examples = [
        {"ids": own.ids, "side": "train", "label": str(n % 2)} for n, own in enumerate(encoded)
    ]
    trainer = Trainer(subject.setup(precision), SETTINGS | {"classes": ["0", "1"]}, examples, 42)
    trainer.network.train()
    return lambda step: trainer.step(torch.arange(BATCH) + step * BATCH, 1e-4).item()


def _their_model(subject: Subject) -> tuple[Any, Any]:
    model = tf.AutoModelForSequenceClassification.from_pretrained(subject.folder)
    return model.to(subject.device).train(), tf.AutoTokenizer.from_pretrained(subject.folder)


def _beside_trainer(
    subject: Subject, sentences: Sequence[str], ours: Callable[[int], Any], bfloat16: bool
) -> tuple[float, float]:
    """Return the mean seconds a step of transformers' Trainer, and of `ours` in between."""
    model, tokenizer = _their_model(subject)
    own: list[float] = []
    theirs: list[float] = []

    class InOrder(tf.Trainer):
        def _get_train_sampler(self, *_: Any) -> Any:
            return torch.utils.data.SequentialSampler(self.train_dataset)

    class Turns(tf.TrainerCallback):
        def on_step_begin(self, *_: Any, **__: Any) -> None:
            self.started = time.perf_counter()

        def on_step_end(self, *_: Any, **__: Any) -> None:
            next(model.parameters()).flatten()[0].item()  # wait for a GPU
            theirs.append(time.perf_counter() - self.started)
            own.append(timed(lambda: ours(len(own))))

    data = [{**tokenizer(text), "labels": n % 2} for n, text in enumerate(sentences)]
    with tempfile.TemporaryDirectory() as scratch:
        arguments = tf.TrainingArguments(
            scratch,
            per_device_train_batch_size=BATCH,
            max_steps=WARM_UP + STEPS,
            learning_rate=1e-4,
            bf16=bfloat16,
            use_cpu=subject.device.type == "cpu",
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
        )
        trainer = InOrder(model, arguments, tf.DataCollatorWithPadding(tokenizer), data)
        trainer.remove_callback(tf.PrinterCallback)
        trainer.add_callback(Turns())
        trainer.train()
    return statistics.mean(theirs[WARM_UP:]), statistics.mean(own[WARM_UP:])


def _floor(subject: Subject, sentences: Sequence[str], dtype: torch.dtype) -> float:
    """A step is three passes over the layers' weights, for the tokens that are not padding."""
    encoded = subject.tokenizer().encode(sentences, False, False)
    tokens = BATCH * statistics.mean(len(own.ids) for own in encoded)
    return 6 * subject.body_weights * tokens / peak_flops(subject.device, dtype)


def training_paper(subject: Subject, sentences: Sequence[str], rounds: int) -> Iterator[Row]:
    model, tokenizer = _their_model(subject)
    optimiser = torch.optim.AdamW(model.parameters(), 1e-4, eps=8e-8)
    ours = _our_steps(subject, sentences, "float32")

    def theirs(step: int, length: int = 256) -> None:
        texts = list(sentences[step * BATCH : (step + 1) * BATCH])
        inputs = tokenizer(texts, padding="max_length", max_length=length, return_tensors="pt")
        labels = torch.arange(BATCH, device=subject.device) % 2
        loss = model(**inputs.to(subject.device), labels=labels).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        loss.item()

    theirs(0, 40)
    ours(0)
    pairs = [
        (timed(lambda s=step: theirs(s)), timed(lambda s=step: ours(s)))
        for step in range(1, rounds + 1)
    ]
    slow, fast = map(statistics.mean, zip(*pairs, strict=True))
    yield result("training_paper", slow, fast, _floor(subject, sentences, torch.float32))


def training_trainer(subject: Subject, sentences: Sequence[str]) -> Iterator[Row]:
    if not find_spec("accelerate"):
        return
    ours = _our_steps(subject, sentences, "float32")
    times = _beside_trainer(subject, sentences, ours, bfloat16=False)
    yield result("training_trainer", *times, _floor(subject, sentences, torch.float32))


def training_bfloat16(subject: Subject, sentences: Sequence[str]) -> Iterator[Row]:
    if not find_spec("accelerate") or not has_bfloat16(subject.device):
        return
    ours = _our_steps(subject, sentences, "bfloat16")
    times = _beside_trainer(subject, sentences, ours, bfloat16=False)
    own_bfloat16, _ = _beside_trainer(subject, sentences, lambda _: None, bfloat16=True)
    note = f"Trainer's own bfloat16 takes {own_bfloat16:.3g} s"
    yield result("training_bfloat16", *times, _floor(subject, sentences, torch.bfloat16), note)
