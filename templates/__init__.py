"""All wording and presentation, in English and Chinese."""
