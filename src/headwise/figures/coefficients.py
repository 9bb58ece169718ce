"""A fit's effects with their intervals."""

from matplotlib.figure import Figure

from headwise.figures import style
from headwise.figures.style import Drawing
from headwise.stats.results import Fit
from headwise.study.labels import Labels

MOST_TERMS = 40


def draw_coefficients(fit: Fit, unit: str, labels: Labels) -> Drawing:
    every = [own for own in fit.coefficients if own.term != "(Intercept)" and not own.is_mean]
    if fit.status != "ok" or not (tests := every[:MOST_TERMS]):
        return style.message("This fit has no effects to show.")
    figure = Figure(figsize=(4.8, 0.7 + 0.19 * len(tests)))
    axes, colour = figure.subplots(), style.colour(0)
    axes.axvline(0, color="0.6", linewidth=0.6)
    for place, test in enumerate(tests):
        if test.ci_low is None or "one_answer" in test.flags:
            axes.text(0, place, " no finding", size=6, va="center")
            continue
        axes.plot([test.ci_low, test.ci_high], [place] * 2, color=colour, linewidth=1.2)
        face = colour if test.significant and not test.concludes_otherwise_by_item else "white"
        axes.plot(test.estimate, place, "o", color=colour, mfc=face, ms=4.5)
    axes.set_yticks(range(len(tests)), [labels.term(own.term) for own in tests])
    axes.set(ylim=(len(tests) - 0.5, -0.5), xlabel=f"Estimate: {unit}")
    some = f" These are the first {MOST_TERMS} of {len(every)}." * (len(every) > MOST_TERMS)
    caption = "Each coefficient with its 95% interval. Filled marks have p < .05, by item too."
    return Drawing(figure, caption + some)
