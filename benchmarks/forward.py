"""Attention and surprisal, beside what a researcher would run instead. Weights are loaded first,
and both sides are timed from sentences to numbers."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib.util import find_spec

import numpy as np
import torch
import transformers as tf
from subjects import Row as Stimulus
from subjects import Subject, peak_flops
from timing import Row, in_turns, result, timed

from headwise.models.attention import region_attention
from headwise.models.loading import load_model
from headwise.models.surprisal import token_surprisal
from headwise.stimuli.regions import find_region

BATCH_SIZES = (16, 32, 64, 192)


def per_row_attention(subject: Subject) -> Callable[[Sequence[Stimulus]], np.ndarray]:
    tokenizer = tf.AutoTokenizer.from_pretrained(subject.folder)
    model = tf.AutoModel.from_pretrained(subject.folder, attn_implementation="eager")
    model.to(subject.device).eval()

    @torch.inference_mode()
    def run(rows: Sequence[Stimulus]) -> np.ndarray:
        values = []
        for sentence, source, target in rows:
            masked = re.sub(rf"\b{source}\b", tokenizer.mask_token, sentence)
            inputs = tokenizer(masked, return_tensors="pt")
            start, end = find_region(masked, target)
            first, last = inputs.char_to_token(start), inputs.char_to_token(end - 1)
            query = inputs["input_ids"][0].tolist().index(tokenizer.mask_token_id)
            layers = model(**inputs.to(subject.device), output_attentions=True).attentions
            values.append(torch.cat(layers)[:, :, query, first : last + 1].sum(-1).flatten().cpu())
        return torch.stack(values).numpy()

    return run


def attention(subject: Subject, rows: Sequence[Stimulus], rounds: int) -> Iterator[Row]:
    tokenizer, baseline = subject.tokenizer(), per_row_attention(subject)
    network, inputs = load_model(subject.setup(), "base"), set()
    setups = {precision: subject.setup(precision) for precision in ("float32", "bfloat16")}

    def ours(rows: Sequence[Stimulus], precision: str = "float32") -> np.ndarray:
        requests = []
        encoded = tokenizer.encode([row[0] for row in rows], False, False)
        for key, (own, (sentence, *words)) in enumerate(zip(encoded, rows, strict=True)):
            spans = [find_region(sentence, word) for word in words]
            masked = own.masked(spans[0], tokenizer.mask_id or 0)
            source, target = map(masked.tokens_in, spans)
            requests.append({"key": key, "ids": masked.ids, "source": source, "target": target})
            inputs.add(tuple(masked.ids))
        keys, values = zip(*region_attention(network, setups[precision], requests), strict=True)
        return np.concatenate(values)[np.argsort(np.concatenate(keys))]

    sample = rows[:: len(rows) // 16]  # also the warm-up
    apart = np.abs(ours(sample) - baseline(sample)).max()
    rounded = np.abs(ours(sample, "bfloat16") - ours(sample)).max()
    times = in_turns({"theirs": lambda: baseline(rows), "ours": lambda: ours(rows)}, rounds)
    floor = 2 * subject.body_weights * sum(map(len, inputs)) / peak_flops(subject.device)
    note = (
        f"on {len(sample)} rows, all heads: {apart:.1g} apart; bfloat16 moves one by {rounded:.2g}"
    )
    yield result("attention", times["theirs"], times["ours"], floor, note)


def surprisal(subject: Subject, sentences: Sequence[str], rounds: int) -> Iterator[Row]:
    tokenizer, network = subject.tokenizer(), load_model(subject.setup(), "language_model")
    setups = {precision: subject.setup(precision) for precision in ("float32", "bfloat16")}

    def ours(sentences: Sequence[str], precision: str = "float32") -> np.ndarray:
        encoded = tokenizer.encode(sentences, True, False)
        requests = [{"ids": own.ids, "method": "causal"} for own in encoded]
        return np.array(
            [b[1:].sum() for b in token_surprisal(network, setups[precision], requests, 0, [])]
        )

    sample = sentences[:: len(sentences) // 8]
    rounded = np.abs(ours(sample, "bfloat16") - ours(sample)).max()
    note = f"bfloat16 moves a sentence by {rounded:.2g} bits"
    contenders = {"ours": lambda: ours(sentences)}
    if find_spec("minicons"):
        from minicons.scorer import IncrementalLMScorer

        scorer = IncrementalLMScorer(str(subject.folder), str(subject.device))
        ordered = sorted(sentences, key=len)  # as a careful user would, to pad less

        def theirs(sentences: Sequence[str], size: int) -> np.ndarray:
            batches = (list(sentences[n : n + size]) for n in range(0, len(sentences), size))
            options = {"reduction": lambda bits: -bits.sum().item(), "base_two": True}
            return np.concatenate(
                [scorer.sequence_score(b, bos_token=True, **options) for b in batches]
            )

        apart = np.abs(ours(sample) - theirs(sample, 8)).max()
        best = min(BATCH_SIZES, key=lambda size: timed(partial(theirs, ordered, size)))
        contenders["theirs"] = lambda: theirs(ordered, best)
        note = f"minicons in sorted batches of {best}; {apart:.1g} bits apart; {note}"
    times = in_turns(contenders, rounds)
    ids = [own.ids for own in tokenizer.encode(sentences, True, False)]
    prefixes = len({tuple(own[:end]) for own in ids for end in range(1, len(own))})
    weights = subject.body_weights + subject.config.vocab_size * subject.config.hidden_size
    floor = 2 * weights * prefixes / peak_flops(subject.device)
    yield result("surprisal", times.get("theirs"), times["ours"], floor, note)


def minicons_agreement(bert: Subject, gpt2: Subject, sentences: Sequence[str]) -> Iterator[Row]:
    """Not a race: the largest difference from minicons on any token, for each method."""
    from minicons.scorer import IncrementalLMScorer, MaskedLMScorer

    causal, masked = IncrementalLMScorer(str(gpt2.folder)), MaskedLMScorer(str(bert.folder))
    masked.tokenizer.batch_encode_plus = masked.tokenizer  # a name that transformers 5 dropped
    methods = {
        "causal": (gpt2, causal, {"bos_token": True}),
        "word_boundary": (gpt2, causal, {"bos_token": True, "bow_correction": True}),
        "original": (bert, masked, {"PLL_metric": "original"}),
        "within_word": (bert, masked, {"PLL_metric": "within_word_l2r"}),
    }
    for method, (subject, scorer, options) in methods.items():
        tokenizer, setup = subject.tokenizer(), subject.setup()
        encoded = tokenizer.encode(sentences, True, False)
        requests = [{"ids": own.ids, "words": own.words, "method": method} for own in encoded]
        starts = tokenizer.word_initial_ids()
        network = load_model(setup, "language_model")
        ours = token_surprisal(network, setup, requests, tokenizer.mask_id or 0, starts)
        apart = 0.0
        for sentence, bits in zip(sentences, ours, strict=True):
            (tokens,) = scorer.token_score([sentence], surprisal=True, base_two=True, **options)
            own = bits[~np.isnan(bits)]
            theirs = [score for _, score in tokens][-len(own) :]
            apart = max(apart, np.abs(own - theirs).max())
        yield {"case": f"minicons_{method}", "note": f"at most {apart:.1g} bits apart on a token"}
