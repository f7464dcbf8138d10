"""A workspace with trouble in one city, for the tests of reviews, cases and actions."""

import shutil

import numpy as np

from tests.marketplace import WEEK, YAML, during, orders

SETTINGS = YAML.replace("better: lower}", "better: lower, synonyms: [取消率], owner: risk}")


def troubled(first="2026-03-02", last="2026-03-08", then=None, through="2026-03-22", seed=0):
    """City A cancels 40% of its orders on those days, and afterwards the share `then`."""
    frame = orders(seed, weeks=12, daily=900, last="2026-03-22")
    chance, city = np.random.default_rng(seed + 100).random(len(frame)), frame["city"] == "A"
    if then:
        frame["cancelled"] = frame["cancelled"].mask(city & during(frame, first, through), chance < then)
    frame["cancelled"] = frame["cancelled"].mask(city & during(frame, first, last), chance < 0.4)
    return frame[during(frame, "2025-01-01", through)]


def drafted(folder, frame, settings=""):
    return folder.write(SETTINGS + settings, orders=frame).retro("cancel_rate", "--period", WEEK)


def copy(source, folder):
    shutil.copytree(source.path, folder.path)
    return folder
