"""A dbt semantic manifest as fupan's tables and metrics."""

from fupan.onboarding.dbt.importing import Imported, import_manifest

__all__ = ["Imported", "import_manifest"]
