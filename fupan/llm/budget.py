"""What one run has spent on the model, and what it has learnt about the endpoint."""

from dataclasses import dataclass, field
from threading import Lock

from fupan.settings.model import Budget, Output


@dataclass
class Habits:
    """What an endpoint has shown of itself. It is found out once in a run, and not at each step."""

    output: Output
    limit_field: str = "max_tokens"
    temperature: bool = True
    down: str | None = None


@dataclass
class Spending:
    calls: int = 0
    tokens: int = 0
    seconds: float = 0
    lock: Lock = field(default_factory=Lock)

    def reserve(self, budget: Budget, tokens: int) -> str | None:
        """Set one call's worst case aside, so that calls in parallel cannot overspend. Or else say what is spent."""
        with self.lock:
            if self.calls >= budget.calls:
                return f"the run's {budget.calls:,} calls are spent. Raise model.budget.calls"
            if self.tokens + tokens > budget.tokens:
                return f"this call could pass the run's {budget.tokens:,} tokens. Raise model.budget.tokens"
            if self.seconds >= budget.seconds:
                return f"the run's {budget.seconds:g} s are spent. Raise model.budget.seconds"
            self.calls += 1
            self.tokens += tokens
            return None

    def add(self, *, tokens: int = 0, seconds: float = 0) -> None:
        with self.lock:
            self.tokens += tokens
            self.seconds += seconds
