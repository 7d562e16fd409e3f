"""Simulates data/diary.csv.gz. Run it from the project's root."""

import numpy as np
import pandas as pd

CODES = ["Plan", "Read", "Watch", "Practice", "Struggle", "Help", "Insight"]
LEVELS = ["Beginner", "Intermediate", "Advanced"]
WEEKS = 10

rng = np.random.default_rng(4)
rows = []
for writer in range(24):
    mentored, level = writer % 2, writer % 3
    habits = rng.normal(0, 0.2, len(CODES))
    for week in range(1, WEEKS + 1):
        late = (week - 1) / (WEEKS - 1) - 0.5
        last = dict.fromkeys(CODES, 0)
        for line in range(1, rng.integers(10, 19)):
            odds = [
                -1.7 + 0.6 * level,
                -1.8 - 1.2 * late + 0.8 * last["Plan"],
                -2.2 - 1.2 * late,
                -1.0 + 1.0 * late + 0.8 * last["Plan"],
                -1.2 - 1.6 * late + (0.5 - late) * last["Practice"],
                -2.4 + mentored * (0.6 + 2.0 * last["Struggle"]),
                -1.8 + 1.8 * late + (0.5 + late) * last["Practice"] + 0.8 * last["Help"],
            ]
            present = rng.logistic(size=len(CODES)) < odds + habits
            last = dict(zip(CODES, present.astype(int), strict=True))
            entry = {
                "Writer": f"W{writer + 1:02}",
                "Cohort": "Mentored" if mentored else "Solo",
                "Level": LEVELS[level],
                "Week": week,
                "Line": line,
            }
            rows.append(entry | last)
pd.DataFrame(rows).to_csv(
    "data/diary.csv.gz", index=False, compression={"method": "gzip", "mtime": 0}
)
