"""The columns of a fit's tables, and the level at which a test counts as significant."""

ALPHA = 0.05
_TEST = ["estimate", "se", "df", "statistic", "p"]
COEFFICIENT_COLUMNS = ["term", *_TEST, "ci_low", "ci_high", "meaning", "note"]
CONTRAST_COLUMNS = [
    *("family", "contrast", "within", *_TEST, "p_adjusted", "family_size"),
    *("ci_low", "ci_high", "note"),
]
