"""Sum token scores into regions, words and predictions."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from headwise.files import Json
from headwise.measures.prediction_formula import Reference, parse_prediction
from headwise.measures.sources import Sources


def _scores(sources: Sources, run: Json) -> dict[str, np.ndarray]:
    dump = sources.dump(run).to_pandas()
    return dict(zip(dump["key"], dump["bits"], strict=True))


def _total(bits: np.ndarray, tokens: Sequence[int] | np.ndarray, sources: Sources) -> float:
    """By the chain rule a region's surprisal is a sum. A partial sum would understate it."""
    own = bits[np.asarray(tokens, dtype=int)]
    if sources.measure["kind"] == "surprisal" and np.isnan(own).all():
        return np.nan  # only a suite's convention makes a region without a score 0
    return float(np.nansum(own) if sources.measure["unscored"] == "skip" else own.sum())


def region_surprisal(sources: Sources) -> pd.DataFrame:
    parts = []
    for run, frame, links in sources.runs():
        scores = _scores(sources, run)
        linked = zip(links["keys"], links["regions"], strict=True)
        totals = [_total(scores[keys[0]], regions[0], sources) for keys, regions in linked]
        parts.append(frame.assign(value=np.array(totals, dtype=float)))
    return pd.concat(parts, ignore_index=True)


def word_surprisal(sources: Sources) -> pd.DataFrame:
    """Return a row per space-separated word. A word with an unscored token is always missing."""
    parts = []
    for run, frame, links in sources.runs():
        scores = _scores(sources, run)
        records = []
        for index, link in enumerate(links.to_dict("records")):
            bits, token_words = scores[link["keys"][0]], np.asarray(link["token_words"])
            measured = set(token_words[link["regions"][0]])
            for number, word in enumerate(link["sentence"].split(" ")):
                own = bits[token_words == number]
                value = own.sum() if len(own) else np.nan
                records.append((index, number + 1, word, len(own), number in measured, value))
        columns = ["index", "word_number", "word", "word_pieces", "in_region", "value"]
        words = pd.DataFrame(records, columns=columns).set_index("index")
        parts.append(frame.join(words, how="inner"))
    return pd.concat(parts, ignore_index=True)


def prediction_outcomes(sources: Sources) -> pd.DataFrame:
    """Return 1 for each item of which the formula holds, else 0; missing if a score is."""
    prediction = parse_prediction(sources.measure["formula"])
    parts = []
    for run, frame, _ in sources.runs():
        scores = _scores(sources, run)
        own = sources.links[sources.links["model"] == run["model"]].to_dict("records")
        links = {(link["item"], link["condition"]): link for link in own}
        values, flags = [], []
        for item in frame["item"]:
            bits: dict[Reference, float] = {}
            seen: list[str] = []
            for region, condition in prediction.references:
                link = links[item, condition]
                whole = np.flatnonzero(np.asarray(link["token_words"]) >= 0)
                tokens = whole if region is None else link["regions"][region - 1]
                bits[region, condition] = _total(scores[link["keys"][0]], tokens, sources)
                seen += link["flags"].split()
            missing = np.isnan(list(bits.values())).any()
            values.append(np.nan if missing else float(prediction.holds(bits)))
            flags.append(" ".join(dict.fromkeys(seen + ["unscored"] * int(missing))))
        parts.append(frame.assign(flags=flags, value=values))
    return pd.concat(parts, ignore_index=True)
