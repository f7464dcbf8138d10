"""How far each cell moved, and how far a cell moves when nothing has happened."""

from dataclasses import dataclass
from math import comb, lgamma, log, pi

import numpy as np

from fupan.analysis.localize_cells import Floats, Indices

# What is assumed of a frame too small to show its own noise, and how many cells that assumption is worth.
USUAL_NOISE = 0.05
USUAL_NOISE_CELLS = 2
# Without a floor, rounding would be a cause in a frame that has no noise.
LEAST_NOISE = 0.005
FEW_CELLS = 30
SAMPLE = 2000
# Student's degrees of freedom, from very heavy tails to normal ones. A few cells cannot rule out heavy tails.
NORMAL = 300.0
TAILS = np.array([2.5, 3.5, 5, 8, 15, 40, NORMAL])
TAIL_OF_FEW = np.array([4.0])
# A move cannot pass 1, so the variance of counts levels off below about this size.
SMALL_COUNT = 2.5
PRI = 0.1
FLAT = 0.03


@dataclass(frozen=True)
class Moves:
    """Each cell's change over the larger of its two sides: -1 is gone, 0 unchanged, 0.5 doubled and 1 new."""

    actual: Floats
    expected: Floats
    size: Floats
    move: Floats
    counts: bool

    @classmethod
    def between(cls, actual: Floats, expected: Floats, counts: bool) -> "Moves":
        size = np.maximum(abs(actual), abs(expected))
        return cls(actual, expected, size, np.clip((actual - expected) / size, -1, 1), counts)

    def of_total(self, cells: Indices) -> float:
        actual, expected = self.actual[cells], self.expected[cells]
        return float((actual.sum() - expected.sum()) / max(abs(actual).sum(), abs(expected).sum()))


@dataclass(frozen=True)
class Noise:
    """A calm cell's move is `centre` plus Student's t, with a sampling and a proportional part to its variance."""

    centre: float
    sampling: Floats
    proportional: float
    tail: float
    cells: int  # how many it was fitted to
    freedom: float  # how well the variance is known

    def variance(self, cells: Indices | slice = slice(None)) -> Floats:
        return self.sampling[cells] + self.proportional


def fit_noise(moves: Moves, calm: Indices) -> Noise:
    """Fit the noise to the cells thought calm, among which there may still be causes."""
    if (shared := _exact_move(moves, calm)) is not None:
        return Noise(shared, np.zeros(len(moves.size)), LEAST_NOISE**2, NORMAL, len(calm), NORMAL)
    centre, terms, tail = 0.0, np.array([USUAL_NOISE**2, 0.0, 0.0]), NORMAL
    if len(calm):
        centre, terms, tail = _fit_centre_and_variance(moves, sample(calm, SAMPLE))
    freedom = len(calm) + USUAL_NOISE_CELLS
    # A few counts that happen to agree do not show that counts are free of Poisson noise.
    terms[1] += moves.counts * USUAL_NOISE_CELLS / freedom
    return Noise(
        centre, _sampling(terms, moves.size), float(max(terms[0], LEAST_NOISE**2)), tail, len(calm), max(freedom, 6)
    )


def sample(cells: Indices, most: int) -> Indices:
    if len(cells) <= most:
        return cells
    # Golden-ratio steps do not fall in with the cycles of a sorted grid, as even steps would.
    return cells[(np.arange(most) * 0.6180339887498949 % 1 * len(cells)).astype(np.intp)]


def t_density(squares: Floats, variance: Floats, tail: float) -> Floats:
    return _t_peak(tail) / np.sqrt(variance) * np.exp(-(tail + 1) / 2 * np.log1p(squares / (tail * variance)))


def _t_peak(tail: float) -> float:
    return float(np.exp(lgamma((tail + 1) / 2) - lgamma(tail / 2) - log(tail * pi) / 2))


def _sampling(terms: Floats, size: Floats) -> Floats:
    return np.asarray((terms[1] + terms[2] / size) / size)


def _exact_move(moves: Moves, calm: Indices) -> float | None:
    """The move that most of a few cells share to the last digit, as in a worked example, unless by chance."""
    if not 2 <= len(calm) <= FEW_CELLS:
        return None
    shared = float(np.median(moves.move[calm]))
    tied = calm[abs(moves.move[calm] - shared) < 1e-9]
    if 2 * len(tied) < len(calm) or abs(shared) == 1:
        return None
    # The first tie is free unless it is at zero. A Poisson count hits a given value about 0.4 / sqrt(size) of the time.
    witnesses = moves.size[tied[1:] if shared else tied]
    chance = comb(len(calm), len(tied)) * np.prod(np.minimum(0.4 / np.sqrt(witnesses), 1.0)) * moves.counts
    return shared if chance < 0.02 else None


def _fit_centre_and_variance(moves: Moves, cells: Indices) -> tuple[float, Floats, float]:
    move, size, vote = moves.move[cells], moves.size[cells], _votes(moves, cells)
    centre = _median_move(move, vote)
    for _ in range(2):
        terms, tail = _fit_variance((move - centre) ** 2, size + moves.counts * SMALL_COUNT, vote)
        if not centre and len(cells) <= FEW_CELLS:
            break
        variance = _sampling(terms, size) + terms[0] + LEAST_NOISE**2
        before, centre = centre, _t_mean(move, variance, max(tail, 8), centre)
        # Expected is what was expected: it takes three standard errors to show that all cells are off.
        if centre**2 * (1 / variance).sum() < 9:
            centre = 0.0
        if (centre - before) ** 2 * np.mean(1 / variance) < 0.05:
            break
    return centre, terms, tail


def _votes(moves: Moves, cells: Indices) -> Floats:
    """A cell that expects a hundredth of an order, and has none, says next to nothing about the noise."""
    seen = abs(moves.actual[cells])
    seen = seen[seen > 0]
    if not len(seen):
        return np.ones(len(cells))
    return np.minimum(moves.size[cells] / np.partition(seen, len(seen) // 10)[len(seen) // 10], 1.0)


def _median_move(move: Floats, vote: Floats) -> float:
    """The median move, or zero if the cells are few and disagree."""
    order = np.argsort(move, kind="stable")
    median = float(move[order[np.searchsorted(np.cumsum(vote[order]), vote.sum() / 2)]])
    if len(move) > FEW_CELLS:
        return median
    agreeing = vote[move * median > 0].sum() / vote.sum()
    return median if agreeing >= 0.7 and abs(median) >= 3 * np.std(move) / np.sqrt(len(move)) else 0.0


def _t_mean(move: Floats, variance: Floats, tail: float, mean: float) -> float:
    for _ in range(4):
        weight = 1 / (tail * variance + (move - mean) ** 2)
        mean = float(weight @ move / weight.sum())
    return mean


def _fit_variance(squares: Floats, size: Floats, vote: Floats) -> tuple[Floats, float]:
    """The variance's three terms (constant, over size, over size squared), and the tail."""
    many = len(size) > FEW_CELLS
    powers = np.stack([np.ones(len(size)), 1 / size, 1 / size**2])
    shapes = _shapes(float(np.median(size)), additive=many)
    some = sample(np.arange(len(size)), SAMPLE // 4)
    scales, fits = _fit_scales(squares[some], shapes @ powers[:, some], vote[some], np.array([8.0]), FLAT)
    # Proportional noise of 10% is ordinary. Far more is more likely a cause, or small counts.
    fits -= np.sqrt(scales * shapes[:, 0]) / PRI
    # Where the cells cannot tell the shapes apart, each cell gets the benefit of the doubt.
    belief = np.exp(fits - fits.max())
    belief[belief < 0.05] = 0
    shape = belief @ shapes / belief.sum()
    tails, strays = (TAILS, 0.01) if many else (TAIL_OF_FEW, 0.002)
    scales, fits = _fit_scales(squares, (shape @ powers)[None], vote, tails, strays)
    return shape * scales[fits.argmax()], float(tails[fits.argmax()])


def _shapes(typical: float, additive: bool) -> Floats:
    """Proportional noise mixed with sampling noise, or with additive noise. Each is 1 in a cell of typical size."""
    shares = [0.001, 0.01, 0.05, 0.2, 0.5, 0.8, 0.95, 0.99, 1.0]
    shapes = [(1 - share, share * typical, 0.0) for share in [0.0, *shares]]
    if additive:
        shapes += [(1 - share, 0.0, share * typical**2) for share in shares[::2]]
    return np.array(shapes)


def _fit_scales(squares: Floats, shapes: Floats, vote: Floats, tails: Floats, strays: float) -> tuple[Floats, Floats]:
    """The scale and log-likelihood of a t distribution for each shape or tail, by EM (Lange, Little and Taylor 1989).

    A flat density, `strays`, takes the cells of causes.
    """
    tail, scaled = tails[:, None], squares / shapes
    peak = np.array([[_t_peak(freedom)] for freedom in tails]) / np.sqrt(shapes)
    strays = max(strays, 0.3 / (len(vote) + 1) ** 2)
    scale = _first_scale(scaled[:, vote > 0.5])
    for _ in range(5):
        spread = 1 + scaled / (tail * scale)
        density = peak / np.sqrt(scale) * np.exp(-(tail + 1) / 2 * np.log(spread))
        weight = density / ((density + strays) * spread) * ((tail + 1) / tail)
        total = (weight * scaled) @ vote + USUAL_NOISE_CELLS * USUAL_NOISE**2
        scale = (total / (weight @ vote + USUAL_NOISE_CELLS))[:, None]
    return scale[:, 0], np.log(density + strays) @ vote


def _first_scale(scaled: Floats) -> Floats:
    """The median square is about half of the variance. Three cells or fewer may well all be causes."""
    if scaled.shape[1] < 4:
        return np.full((len(scaled), 1), USUAL_NOISE**2)
    middle = (scaled.shape[1] - 1) // 2
    return np.maximum(2 * np.partition(scaled, middle, axis=1)[:, middle, None], LEAST_NOISE**2)
