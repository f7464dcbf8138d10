"""`fupan init` with a dbt manifest."""

import pytest

from fupan.onboarding.origins import sort_origins
from tests import test_dbt
from tests.newcomer import drafted, notes

pytestmark = pytest.mark.usefixtures("in_utc")


def test_only_dbt_writes_a_manifest(tmp_path):
    (cargo := tmp_path / "shipping_manifest.json").write_text('[{"ship": "Ada", "tons": 3}]')
    assert sort_origins([str(cargo)]).files == [cargo]


def test_a_dbt_manifest_is_imported_and_what_is_left_out_is_listed(folder):
    tables = test_dbt.tables(0)
    manifest = test_dbt.manifest(folder.write(**tables).path)
    outcome = folder.json("init", str(manifest), str(folder.path))
    assert folder.json("check")["score"] == outcome["score"]
    comments = [line for line in (folder.path / "fupan.yaml").read_text().splitlines() if line.startswith("#")]
    for metric in test_dbt.LEFT_OUT.values():
        assert metric["name"] in notes(outcome) and metric["name"] in " ".join(comments)
        assert metric["name"] not in drafted(folder)["metrics"]
