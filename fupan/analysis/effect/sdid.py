"""The two sets of weights of synthetic difference-in-differences (Arkhangelsky, Athey, Hirshberg, Imbens, Wager 2021).

Matrices are units by times. A `ridge` is the cost of each squared weight.
"""

import numpy as np

from fupan.analysis.panel import Floats


def weigh_units(controls: Floats, target: Floats, ridge: Floats) -> Floats:
    """The blend of controls that runs most nearly parallel to the target before the start."""
    misses = (controls - target).T
    return blend(misses - misses.mean(axis=0), ridge)


def weigh_times(before: Floats, after: Floats, ridge: Floats) -> Floats:
    """The blend of earlier times that best foretells each control's mean after the start, up to a constant."""
    misses = before - after[:, None]
    return blend(misses - misses.mean(axis=0), ridge)


def blend(misses: Floats, ridge: Floats) -> Floats:
    """The weights, none negative and one in all, that minimise `sum((misses @ w) ** 2) + sum(ridge * w ** 2)`.

    The cost is homogeneous in `w`, so asking non-negative least squares for a sum near one, and then rescaling, is
    exact (least distance programming: Lawson and Hanson 1974).
    """
    # Imported here so that only campaigns wait for scipy.optimize.
    from scipy.optimize import nnls

    costs = np.vstack([misses, np.diag(np.sqrt(ridge))])
    system = np.vstack([costs / np.abs(costs).max(), np.ones(len(ridge))])
    wanted = np.append(np.zeros(len(costs)), 1.0)
    weights: Floats = nnls(system, wanted, maxiter=30 * len(ridge))[0]
    return weights / float(weights.sum())
