"""Each bucket against its own past."""

import warnings

import numpy as np

from fupan.analysis.detect.series import HISTORY, Judged, Series


def judge(series: Series, first: int = 0, family: int = 1) -> Judged:
    """Judge the buckets from `first` on. `family` is how many series are watched together."""
    values, day = series.values, 24 if series.grain == "hour" else 1
    usual = values if series.unusual is None else np.where(series.unusual, np.nan, values)
    expected, width = np.full((2, len(values), values.shape[1] - first), np.nan)
    for at in range(max(first, 5 * day), values.shape[1]):
        step = day * (7 if at >= 21 * day else 1)
        past = usual[:, max(at - HISTORY[series.grain], at % step) : at : step]
        with warnings.catch_warnings(action="ignore"):
            middle = np.nanmedian(past, axis=1)
            spread = np.maximum(1.5 * np.nanmedian(abs(past - middle[:, None]), axis=1), 0.03 * abs(middle))
        if series.kind == "count":
            spread = np.maximum(spread, np.sqrt(middle + 1))
        elif series.kind == "share" and series.volume is not None:
            trials = np.maximum(series.volume[:, at], 1)
            spread = np.maximum(spread, np.sqrt((middle * (1 - middle) + 1 / trials) / trials))
        expected[:, at - first], width[:, at - first] = middle, np.where(spread == 0, 1, spread) * 5
    score = (values[:, first:] - expected) / width
    return Judged(expected, expected - width, expected + width, score, np.zeros(score.shape, bool))
