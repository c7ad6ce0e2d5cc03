"""The statistics by which LeRobot's policies normalise their inputs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

Stats = dict[str, Any]
"""Nested lists, by the statistic's name."""

MOMENTS = ("min", "max", "mean", "std", "count")

_QUANTILES = {"q01": 0.01, "q10": 0.1, "q50": 0.5, "q90": 0.9, "q99": 0.99}


def moments(rows: np.ndarray) -> Stats:
    values = (rows.min(0), rows.max(0), rows.mean(0), rows.std(0), np.array([len(rows)]))
    return {name: value.tolist() for name, value in zip(MOMENTS, values, strict=True)}


def quantiles(rows: np.ndarray) -> Stats:
    values = np.quantile(rows, list(_QUANTILES.values()), axis=0)
    return dict(zip(_QUANTILES, values.tolist(), strict=True))


def image_moments(image: np.ndarray) -> Stats:
    """Per channel, from 0 to 1."""
    return moments(image[::8, ::8].reshape(-1, 3, 1, 1) / 255) | {"count": [1]}


def pooled(parts: Sequence[Mapping[str, Any]]) -> Stats:
    low, high, mean, std, count = (np.array([part[name] for part in parts]) for name in MOMENTS)
    overall = np.average(mean, 0, count[:, 0])
    variance = np.average(std**2 + (mean - overall) ** 2, 0, count[:, 0])
    values = (low.min(0), high.max(0), overall, np.sqrt(variance), count.sum(0))
    return {name: value.tolist() for name, value in zip(MOMENTS, values, strict=True)}
