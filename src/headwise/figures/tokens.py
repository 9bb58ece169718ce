"""One sentence's attention, token by token and merged into words."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from headwise.figures import style
from headwise.figures.specs import Matrix
from headwise.figures.style import Drawing
from headwise.selection import parse_head

NOT_A_WORD = "(special)"


def merge_into_words(
    matrix: np.ndarray, token_words: Sequence[int]
) -> tuple[list[int], np.ndarray]:
    """Average over the attending word's tokens and sum over the attended word's."""
    words = sorted(set(token_words), key=lambda word: (word < 0, word))
    member = np.equal.outer(words, token_words).astype(float)  # word × token
    return words, (member / member.sum(axis=1, keepdims=True)) @ matrix @ member.T


def draw_tokens(specs: Sequence[Matrix], attention: Sequence[np.ndarray], head: str) -> Drawing:
    """`attention` has, for each of `specs`, an array of layer × head × query × key."""
    figure = Figure(figsize=(style.PAGE_WIDTH_INCHES, 3.2 * len(specs)))
    rows = figure.subplots(len(specs), 2, squeeze=False)
    for axes, spec, every_head in zip(rows, specs, attention, strict=True):
        if chosen := parse_head(head):
            layer, number = chosen
            matrix = every_head[layer - 1, number - 1]
        else:
            matrix = every_head.mean(axis=(0, 1))
        numbers, merged = merge_into_words(matrix, spec.token_words)
        words = [spec.words[n] if n >= 0 else NOT_A_WORD for n in numbers]
        views = {"token": (matrix, spec.tokens), "word": (merged, words)}
        for axis, (unit, (values, labels)) in zip(axes, views.items(), strict=True):
            mesh = axis.pcolormesh(values, cmap="viridis", vmin=0, vmax=1)
            # The bytes of one character all show it, so label only the first.
            labels = [text * (i == 0 or text != labels[i - 1]) for i, text in enumerate(labels)]
            places, size = (
                np.arange(len(labels)) + 0.5,
                min(8, 190 / len(set(labels)), 8 - len(labels) / 20),
            )
            axis.set_xticks(places, labels, rotation=90, size=size)
            axis.set_yticks(places, labels, size=size)
            axis.tick_params(length=0)
            axis.invert_yaxis()
            run = spec.run
            title = f"{run.model}, epoch {run.epoch}: {unit}s"
            axis.set(title=title, xlabel=f"Attended {unit}", ylabel=f"Attending {unit}")
    figure.colorbar(mesh, ax=rows, label="Attention weight (0–1)", shrink=0.5)
    where = "averaged over all heads" if head == "mean" else f"at head {head}"
    caption = (
        f"Attention in “{specs[0].sentence}”, unmasked, {where}: between tokens, and merged "
        "into words by averaging over the attending word's tokens and summing over the attended's."
    )
    return Drawing(figure, caption)
