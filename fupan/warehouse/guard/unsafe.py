"""How the guard says no."""

from fupan.errors import Refusal


class Unsafe(Refusal):
    """The SQL cannot run as it is written. The message says what to change, and holds nothing that a role hides."""
