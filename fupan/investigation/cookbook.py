"""Finding and reading recipes: the workspace's `recipes/NAME/recipe.yaml`, over those that fupan ships."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path

from fupan.errors import InputError, suggest
from fupan.settings.recipe import Recipe
from fupan.yaml_files import position, read_yaml
from fupan.yaml_values import Place

RECIPE = "recipe.yaml"
MOST_BYTES = 100_000


@dataclass(frozen=True)
class RecipeFile:
    name: str
    shipped: bool
    says: Recipe
    lines: Mapping[Place, int]

    def error(self, place: Place, message: str) -> InputError:
        return InputError(f"{position(_path(self.name), self.lines, place)}: {message}")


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
    return RecipeFile(name, not (root / "recipes" / name).is_dir(), *read_yaml(_path(name), text, Recipe))


def _path(name: str) -> str:
    return f"recipes/{name}/{RECIPE}"
