"""What a data role may see."""

from pydantic import Field

from fupan.settings.fields import Block, Names, Values


class Role(Block):
    rows: dict[str, Values] = Field({}, description="Only these rows: `{region: [华东]}`. By default, all.")
    shared: Names = Field([], description="Tables with a `time` that lack those dimensions, and may be read whole.")
    hide: Names = Field([], description="Tables, and columns as `TABLE.COLUMN`, with whatever is computed from them.")

    @property
    def sees_all(self) -> bool:
        return not (self.rows or self.hide)
