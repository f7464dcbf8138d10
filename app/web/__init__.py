"""The web site that `fupan serve` runs."""
