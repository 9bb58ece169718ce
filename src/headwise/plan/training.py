"""Check the training block, split the rows, and prepare each model's examples."""

import pandas as pd

from headwise.models.spec import Recipe
from headwise.plan.design import Design
from headwise.plan.encoding import Start, encode_rows
from headwise.plan.plan import Overlap, PlannedTraining
from headwise.problems import counted, suggest
from headwise.stimuli.grid import fold
from headwise.stimuli.split import split_rows
from headwise.study.schema import Training
from headwise.tokens.model_card import ModelCard


def plan_training(
    design: Design, training: Training, cards: dict[str, ModelCard]
) -> tuple[PlannedTraining, list[int]] | None:
    """Return the plan and the test rows, or None after an error."""
    if design.word_places or design.fillers:
        message = 'takes whole sentences with labels. Give it a table without "word" or "fillers".'
        design.file.error(("training",), message)
        return None
    labels = _labels(design, training)
    sides = _sides(design, training)
    shortcuts = _shortcut_keys(design, training)
    if labels is None or sides is None:
        return None
    classes = class_names(design)
    if absent := set(labels.unique()) - set(labels[sides == "train"]):
        message = f"no training row has the label {', '.join(sorted(absent))}. Change the split."
        design.file.error(("training", "split"), message)
    if labels[sides == "test"].nunique() == 1:
        design.file.warn(("training", "split"), "every test row has the same label.")
    used = sides.index[sides != "unused"]
    base = pd.DataFrame({"side": sides, "label": labels}).loc[used]
    sentences = dict(zip(used, design.frame["sentence"].loc[used], strict=True))
    start, examples, tokens = Start(training.bos, training.space_first_word), {}, {}
    for label, card in cards.items():
        inputs = encode_rows(design, card, sentences, start)
        ids = [inputs[row].encoded.ids if row in inputs else [] for row in used]
        examples[label] = design.store(
            "examples", base.assign(ids=pd.Series(ids, used)).reset_index()
        )
        tokens[label] = sum(map(len, ids))
    features = pd.DataFrame({"sentence": design.frame["sentence"], **shortcuts})
    recipe = Recipe(
        classes=classes,
        epochs=training.epochs,
        batch_size=training.batch_size,
        learning_rate=training.learning_rate,
        adam_epsilon=training.adam_epsilon,
        weight_decay=training.weight_decay,
        schedule=training.schedule,
        warmup_steps=training.warmup_steps,
        clip_norm=training.clip_norm,
    )
    plan = PlannedTraining(
        keys=training,
        recipe=recipe,
        examples=examples,
        tokens=tokens,
        baselines=design.store("baselines", base.join(features).reset_index()),
        sides={side: int((sides == side).sum()) for side in ("train", "test", "unused")},
        overlap=_overlap(design, training, sides),
    )
    return plan, sides.index[sides == "test"].tolist()


def _known_labels(design: Design) -> pd.Series:
    training = design.file.study.training
    labels = _labels(design, training) if training else None
    return pd.Series(dtype=object) if labels is None else labels


def class_names(design: Design) -> list[str]:
    training, factors = design.file.study.training, design.file.study.factors
    return factors.get(training.label if training else "") or sorted(_known_labels(design).unique())


def class_numbers(design: Design) -> dict[int, int]:
    """Return the number of each row's label."""
    numbers, labels = {name: n for n, name in enumerate(class_names(design))}, _known_labels(design)
    return {row: numbers.get(label, 0) for row, label in zip(labels.index, labels, strict=True)}


def _labels(design: Design, training: Training) -> pd.Series | None:
    key = ("training", "label")
    if training.label in design.factors:
        labels = design.frame[training.label]
    elif design.require(training.label, key):
        cells = design.table.filled(training.label)
        labels = cells.groupby(cells.map(fold)).transform("first")
    else:
        return None
    if labels.nunique() < 2:
        message = f'"{training.label}" has the one class "{labels.iloc[0]}". It needs two or more.'
        design.file.error(key, message)
        return None
    return labels


def _sides(design: Design, training: Training) -> pd.Series | None:
    split, key = training.split, ("training", "split")
    # The random split keeps copies of one sentence together too: they would test memory.
    columns = [design.cells(name, (*key, "by")) for name in split.by or ["sentence"]]
    found = [cells for cells in columns if cells is not None]
    if len(found) < len(columns):
        return None
    keys = dict(zip(design.frame.index, zip(*found, strict=True), strict=True))
    sides = pd.Series(split_rows(keys, split.test, split.seed))
    sides.index.name = "row"
    for side in ("train", "test"):
        if not (sides == side).any():
            advice = 'Change "test", or split by columns with more distinct values.'
            design.file.error(key, f"the {side} side would be empty. {advice}")
            return None
    if unused := int((sides == "unused").sum()):
        message = f"{counted(unused, 'row')} mix held-out and training values, and are left out."
        design.file.warn(key, message)
    return sides


def _shortcut_keys(design: Design, training: Training) -> dict[str, pd.Series]:
    """Return, per shortcut, all that it may know of each row."""
    keys = {}
    for name, shortcut in training.shortcuts.items():
        key = ("training", "shortcuts", name)
        columns = {column: design.cells(column, key) for column in shortcut.columns}
        if any(cells is None for cells in columns.values()):
            continue
        known = pd.DataFrame(columns)
        if shortcut.count is None:
            keys[f"shortcut:{name}"] = known.agg("\t".join, axis=1)
            continue
        counts = (known.map(fold) == fold(shortcut.count)).sum(axis=1)
        if not counts.any():
            choices = suggest(shortcut.count, dict.fromkeys(known.to_numpy().ravel()))
            design.file.error((*key, "count"), f'"{shortcut.count}" never occurs. {choices}')
        keys[f"shortcut:{name}"] = counts.astype(str)
    return keys


def _overlap(design: Design, training: Training, sides: pd.Series) -> list[Overlap]:
    """Count the test side's distinct values that training also sees."""
    columns = {
        "sentences": design.frame["sentence"],
        "items": design.frame["item"],
        "word forms": design.frame["sentence"].str.split(" ").explode(),
    }
    for name in training.split.by or []:
        if name not in ("item", "sentence") and (found := design.cells(name, ())) is not None:
            columns[f"values of {name}"] = found
    overlap = []
    for name, cells in columns.items():
        train, test = (set(cells.loc[sides.index[sides == side]]) for side in ("train", "test"))
        overlap.append(Overlap(what=name, test=len(test), shared=len(test & train)))
    return overlap
