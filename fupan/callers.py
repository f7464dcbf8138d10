"""Who is calling, and whether they may see what another computed."""

from os.path import normpath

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
        if not settings.roles:
            return cls(name=name)
        known = settings.roles.get(role or "")
        return cls(name=name, role=role, access=known and _hiding_in_twins(known, settings))

    @property
    def sees_all(self) -> bool:
        return self.access is not None and self.access.sees_all

    def covers(self, other: Role) -> bool:
        """Only what the two roles themselves show counts: a city is not taken to lie in a region."""
        own = self.access
        if own is None or not {name.casefold() for name in own.hide} <= {name.casefold() for name in other.hide}:
            return False
        return not own.rows or (lies_within(other.rows, own.rows) and set(other.shared) <= set(own.shared))


def _hiding_in_twins(role: Role, settings: Settings) -> Role:
    """A hidden column is hidden in every table over the same file or warehouse table."""
    origins = {
        name.casefold(): (source.path and normpath(source.path), source.sheet, source.connection, source.table)
        for name, table in settings.tables.items()
        if not (source := table.source).sql
    }
    twins = [
        f"{twin}.{column}"
        for table, _, column in (entry.partition(".") for entry in role.hide)
        for twin, origin in origins.items()
        if column and twin != table.casefold() and origin == origins.get(table.casefold())
    ]
    return role.model_copy(update={"hide": [*role.hide, *twins]}) if twins else role
