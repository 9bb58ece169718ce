"""Made-up data, and a way to have R fit them as the workflow does."""

from itertools import product

import numpy as np
import pandas as pd
from support import plain, read_tsv

AB = {"A": ["z", "a"], "B": ["NA", "null"]}


def design(levels, items, seed=0, item_sd=1.0):
    generator = np.random.default_rng(seed)
    data = pd.DataFrame(
        product(map(str, range(items)), *levels.values()), columns=["item", *levels]
    )
    offsets = generator.normal(0, item_sd, items)[data["item"].astype(int)]
    return data.assign(row=data.index + 1, value=offsets + generator.normal(size=len(data)))


def analyse(r_env, folder, data, formula, levels, **changes):
    settings = {"kind": "regression", "formula": formula, "levels": levels}
    record = r_env("fitting.analyse", plain(data), settings | changes, str(folder))
    return record, read_tsv(folder / "coefficients.tsv").set_index("term")
