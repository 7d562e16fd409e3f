"""Simulated fluorescence, whose compounds are known."""

import numpy as np

from resamplr import tensor

EMISSION, EXCITATION = np.arange(280, 561, 8), np.arange(240, 401, 10)


def bell(waves, peaks, widths):
    return np.exp(-0.5 * ((waves[:, None] - peaks) / widths) ** 2)


def mixtures(rank, seed, samples=24, noise=0.02):
    """A tensor of compounds that are each absent from some samples, and their peak intensities."""
    rng = np.random.default_rng(seed)
    peaks = np.linspace(270, 360, rank) + rng.uniform(-8, 8, rank)
    excitation = bell(EXCITATION, peaks, rng.uniform(15, 30, rank))
    emission = bell(EMISSION, peaks + rng.uniform(60, 100, rank), rng.uniform(20, 40, rank))
    amounts = 100 * rng.lognormal(0, 0.5, (samples, rank)) * (rng.random((samples, rank)) < 0.7)
    values = np.einsum("ir,jr,kr->ijk", amounts, emission, excitation)
    values += rng.normal(0, 100 * noise, values.shape)
    labels = {0: [f"s{k:02d}" for k in range(samples)], 1: EMISSION, 2: EXCITATION}
    x = tensor.as_tensor(values, modes=["sample", "emission", "excitation"], labels=labels)
    return x, amounts * emission.max(axis=0) * excitation.max(axis=0)
