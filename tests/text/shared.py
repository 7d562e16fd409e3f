"""Simulated documents, whose words follow Zipf's law and tell a little about the outcomes."""

import numpy as np
import pandas as pd


def documents(n, words=600, length=30, seed=0):
    random = np.random.default_rng(seed)
    shares = 1 / (np.arange(words) + 3)
    effects = random.normal(size=(3, words)) * (random.random((3, words)) < 0.1)
    sizes = random.poisson(length, n) + 1
    drawn = np.split(
        random.choice(words, sizes.sum(), p=shares / shares.sum()), sizes.cumsum()[:-1]
    )
    scores = np.array([effects[:, ids].sum(axis=1) / len(ids) ** 0.5 for ids in drawn])
    scores = 2 * (scores - scores.mean(axis=0)) / scores.std(axis=0)
    return pd.DataFrame(
        {
            "text": [" ".join(f"w{id}" for id in ids) for ids in drawn],
            "year": random.normal(2000, 5, n),
            "shop": random.choice(["a", "b", "c"], n),
            "number": scores[:, 0] + random.normal(size=n),
            "count": random.poisson(np.exp(scores[:, 0] / 4)),
            "two": np.where(scores[:, 0] > random.logistic(size=n), "good", "poor"),
            "three": np.array(["x", "y", "z"])[
                (scores + random.gumbel(size=(n, 3))).argmax(axis=1)
            ],
        }
    )
