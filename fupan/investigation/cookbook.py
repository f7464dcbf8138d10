"""Finding and reading recipes: the workspace's `recipes/NAME/recipe.yaml`, over those that fupan ships."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path

from pydantic import ValidationError

from fupan.errors import InputError, suggest
from fupan.settings.recipe import Level, Pick, Recipe
from fupan.workspace import FILE, Place, _explain, _parse, _position, _unwrap

RECIPE = "recipe.yaml"
MOST_BYTES = 100_000


@dataclass(frozen=True)
class RecipeFile:
    name: str
    shipped: bool
    says: Recipe
    lines: Mapping[Place, int]

    def error(self, place: Place, message: str) -> InputError:
        return _error(self.name, self.lines, place, message)


def find_recipes(root: Path) -> dict[str, Traversable]:
    shelves = [shelf for shelf in (files("fupan.configs") / "recipes", root / "recipes") if shelf.is_dir()]
    found = {folder.name: folder / RECIPE for shelf in shelves for folder in shelf.iterdir() if folder.is_dir()}
    return {name: file for name, file in sorted(found.items()) if not name.startswith(".")}


def open_recipe(root: Path, name: str) -> RecipeFile:
    known = find_recipes(root)
    if name not in known:
        raise InputError(f'there is no recipe "{name}". {suggest(name, known)}')
    if not known[name].is_file():
        raise InputError(f"recipes/{name} has no {RECIPE}. Add one, or remove the folder.")
    with known[name].open("rb") as file:
        text = file.read(MOST_BYTES + 1)
    if len(text) > MOST_BYTES:
        raise InputError(f"{_path(name)} is larger than the limit of {MOST_BYTES:,} bytes. Shorten it.")
    lines: dict[Place, int] = {}
    try:
        document = _unwrap(_parse(text), (), lines)
    except InputError as error:
        message = str(error).replace("`tables:`", "`drill:`").removesuffix(" `fupan demo` writes a sample.")
        raise InputError(message.replace(FILE, _path(name), 1)) from None
    try:
        return RecipeFile(name, not (root / "recipes" / name).is_dir(), Recipe.model_validate(document), lines)
    except ValidationError as error:
        problem = error.errors()[0]
        *parents, key = place = problem["loc"]
        if problem["type"] != "extra_forbidden":
            raise _error(name, lines, place, _explain(problem)) from None
        block = Recipe if not parents else Level if parents[0] == "drill" else Pick
        message = f'{parents[0] if parents else "a recipe"} has no setting "{key}". '
        raise _error(name, lines, place, message + suggest(str(key), block.model_fields)) from None


def _path(name: str) -> str:
    return f"recipes/{name}/{RECIPE}"


def _error(name: str, lines: Mapping[Place, int], place: Place, message: str) -> InputError:
    return InputError(f"{_position(lines, place).replace(FILE, _path(name))}: {message}")
