"""One item's sentences, with each word's value."""

import unicodedata

import pandas as pd
from matplotlib.figure import Figure

from headwise.figures import style
from headwise.figures.specs import MeansFigure
from headwise.figures.style import Drawing

MOST_SENTENCES, MOST_WORDS, LETTERS_A_LINE = 8, 40, 100


def draw_sentences(words: pd.DataFrame, spec: MeansFigure) -> Drawing:
    if not style.has_letters_for(spec.text):
        return style.message("The figures' fonts lack this script. See “Look at an item”.")
    words = words[words["item"] == words["item"].iloc[0]]
    every = [
        own
        for _, own in words.groupby([c for c in ("model", "seed", "row") if c in words], sort=False)
    ]
    sentences = [own.head(MOST_WORDS) for own in every[:MOST_SENTENCES]]
    largest, figure = max(own["value"].max() for own in sentences) or 1, Figure()
    from_right = any(unicodedata.bidirectional(char) in ("R", "AL") for char in spec.text)
    axes, line, right = figure.add_axes((0.01, 0, 0.98, 1)), 0.0, 30.0
    for own in sentences:
        axes.text(
            0,
            line + 0.3,
            ", ".join(own[spec.by].astype(str).iloc[0]),
            size=7,
            color="0.35",
            ha="right" if from_right else "left",
        )
        left, line = 0.0, line + 0.42
        for word, value, in_region in own[["word", "value", "in_region"]].to_numpy():
            width = (
                max(
                    sum(
                        2.0 if ord(char) > 0x10FF else 1.3 if char.isupper() or char in "mw" else 1
                        for char in word
                    ),
                    3.5,
                )
                + 1
            )
            if left + width > LETTERS_A_LINE:
                left, line = 0, line + 1
            shade = style.colour(1), 0.75 * max(value, 0) / largest if value == value else 0
            edge = "black" if in_region and spec.measure.anchor() else "none"
            axes.bar(
                left, 0.9, width - 0.3, line, align="edge", color=shade, ec=edge, linewidth=0.7
            )
            axes.text(left + width / 2 - 0.15, line + 0.4, word, ha="center", size=8)
            shown = f"{value:.1f}" if value == value else "–"
            axes.text(left + width / 2 - 0.15, line + 0.78, shown, ha="center", size=6.5)
            left, right = left + width, max(right, left + width)
        line += 1.1
    axes.set(xlim=(right, -0.3) if from_right else (-0.3, right), ylim=(line, 0))
    axes.axis("off")
    figure.set_layout_engine("none")
    figure.set_size_inches(style.PAGE_WIDTH_INCHES * right / LETTERS_A_LINE, 0.33 * line)
    caption = f"{spec.measure.unit()} of each word in item {words['item'].iloc[0]}."
    caption += " The measured words are outlined." * bool(spec.measure.anchor())
    caption += f" These are {MOST_SENTENCES} of its {len(every)} rows." * (
        len(every) > MOST_SENTENCES
    )
    caption += f" Only the first {MOST_WORDS} words are shown." * any(
        len(own) > MOST_WORDS for own in every
    )
    return Drawing(figure, caption)
