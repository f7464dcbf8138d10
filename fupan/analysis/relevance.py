"""BM25 (Robertson and Zaragoza, 2009) in whole numbers, so that Python and every store rank exactly alike."""

from dataclasses import dataclass
from math import log
from typing import Any

SCALE = 1000
K1, B = 1.2, 0.75


@dataclass(frozen=True)
class Scorer:
    texts: int
    total_length: int

    def rarity(self, holding: int) -> int:
        """The weight of a term that this many texts hold."""
        return max(1, round(SCALE * log(1 + (self.texts - holding + 0.5) / (holding + 0.5))))

    def score(self, weight: Any, times: Any, length: Any) -> Any:
        """One term's part of a text's score. It takes integers, or SQL columns of them."""
        usual = max(1, self.total_length // self.texts)
        damping = round(SCALE * K1 * (1 - B)) + round(SCALE * K1 * B) * length // usual
        return weight * times * SCALE**2 // (times * SCALE + damping)
