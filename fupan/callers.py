"""Who is calling, and whether they may see what another computed."""

from pydantic import BaseModel, ConfigDict, Field

from fupan.segments import lies_within
from fupan.settings import Settings
from fupan.settings.roles import Role

OPERATOR = "operator"


class Caller(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    name: str = OPERATOR
    role: str | None = None
    access: Role | None = Field(default_factory=Role)
    """The role as it stood. None sees nothing."""

    @classmethod
    def reading(cls, settings: Settings, name: str, role: str | None) -> "Caller":
        """A user or a channel. Once there are data roles, one without a known role sees nothing."""
        return cls(name=name, role=role, access=settings.roles.get(role or "")) if settings.roles else cls(name=name)

    @property
    def sees_all(self) -> bool:
        return self.access is not None and self.access.sees_all

    def covers(self, other: Role) -> bool:
        """Only what the two roles themselves show counts: a city is not taken to lie in a region."""
        own = self.access
        if own is None or not {name.casefold() for name in own.hide} <= {name.casefold() for name in other.hide}:
            return False
        return not own.rows or (lies_within(other.rows, own.rows) and set(other.shared) <= set(own.shared))
