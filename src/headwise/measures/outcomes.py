"""The trained models' predictions in one table, and what shortcuts achieve without a model."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from headwise.models.spec import Notes, Run
from headwise.selection import select

SHORTCUT_PREFIX = "shortcut:"
NEARLY_ALL = 0.95


def join_predictions(epochs: Sequence[pd.DataFrame], records: Sequence[Notes]) -> pd.DataFrame:
    """Add `outcome`, and `models_agree`: all models right, or all wrong, at that epoch and seed."""
    frame = pd.concat(
        [
            part.assign(model=record.model, epoch=record.epoch, seed=record.seed)
            for part, record in zip(epochs, records, strict=True)
        ],
        ignore_index=True,
    )
    frame["outcome"] = np.where(frame["prediction"] == frame["label"], "correct", "incorrect")
    kinds = frame.groupby(["row", "epoch", "seed"])["outcome"].transform("nunique")
    return frame.assign(models_agree=np.where(kinds == 1, "yes", "no"))


def gives_one_answer(predictions: pd.DataFrame, run: Run) -> bool:
    """Whether a trained classifier gives one label to nearly all, and to more than have it."""
    own = select(predictions, {name: [str(level)] for name, level in vars(run).items()})
    if not run.epoch or own.empty:
        return False
    answer = own["prediction"].mode().iloc[0]
    others = (own["prediction"] != answer).mean()
    return bool(others <= min(1 - NEARLY_ALL, (own["label"] != answer).mean() / 2))


def loss_table(records: Sequence[Notes]) -> pd.DataFrame:
    return pd.DataFrame(map(vars, records))[["model", "seed", "epoch", "loss"]].dropna()


def score_shortcuts(examples: pd.DataFrame) -> pd.DataFrame:
    """Fit each shortcut on the training side. Return `row`, `shortcut` and `value` (1 if right)."""
    train, test = (examples[examples["side"] == side] for side in ("train", "test"))
    majority = train["label"].mode().iloc[0]
    guesses = {"Majority class": majority, "Bag of words": _bag_of_words(train, test)}
    for column in examples.columns:
        if column.startswith(SHORTCUT_PREFIX):
            usual = train.groupby(column)["label"].agg(lambda labels: labels.mode().iloc[0])
            guesses[column.removeprefix(SHORTCUT_PREFIX)] = test[column].map(usual).fillna(majority)
    return pd.concat(
        test[["row"]].assign(shortcut=name, value=(test["label"] == guess).astype(float))
        for name, guess in guesses.items()
    )


def _bag_of_words(train: pd.DataFrame, test: pd.DataFrame) -> np.ndarray:
    """Logistic regression on which space-separated words occur, blind to their order."""
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    model = make_pipeline(
        CountVectorizer(analyzer=str.split, binary=True), LogisticRegression(max_iter=1000)
    )
    return np.asarray(model.fit(train["sentence"], train["label"]).predict(test["sentence"]))
