"""Simulates towns.csv.gz. Run it from the project's root."""

from itertools import product

import numpy as np
import pandas as pd

COUNT = 60
STEMS = ["Alder", "Brack", "Corn", "Dun", "Elm", "Fern", "Gorse", "Hazel", "Kest", "Lark"]
ENDINGS = ["bourne", "combe", "garth", "holme", "mere", "wick"]
# Each cue's log odds in a town of middling size, and their rise with size.
CUES = {
    "Airport": (-2.2, 2.4),
    "University": (-0.8, 1.9),
    "Cathedral": (-0.9, 1.1),
    "Mainline_Station": (0.7, 1.5),
    "Football_Club": (-0.3, 1.0),
    "Harbour": (-0.8, 0.3),
    "Rural": (-0.6, -1.2),
    "Castle": (-0.2, 0.0),
}

rng = np.random.default_rng(5)
size = np.sort(rng.normal(size=COUNT))[::-1]
names = rng.permutation([stem + ending for stem, ending in product(STEMS, ENDINGS)])
towns = pd.DataFrame({"Name": names, "Population": np.exp(10.8 + 0.8 * size).round().astype(int)})
for cue, (level, slope) in CUES.items():
    towns[cue] = (level + slope * size + rng.logistic(size=COUNT) > 0).astype(int)
towns.to_csv("data/towns.csv.gz", index=False, compression={"method": "gzip", "mtime": 0})
