"""Whatever the data, the pieces add up to the change."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from fupan.analysis.decompose import split_product, split_ratio
from tests import marketplace

NUMBERS = st.integers(-50, 50).map(lambda number: number / 4)


@given(st.integers(1, 5).flatmap(lambda count: arrays(float, (2, count), elements=NUMBERS)))
def test_a_product_leaves_no_residual_even_with_zeros_and_negatives(values):
    split = split_product(lambda rows: rows.prod(axis=0), *values)
    assert split.contributions.sum() == pytest.approx(values[1].prod() - values[0].prod(), abs=1e-9)
    assert split.contributions == pytest.approx(split.slopes * (values[1] - values[0]), abs=1e-9)


def test_two_factors_share_their_interaction_evenly():
    split = split_product(lambda rows: rows.prod(axis=0), np.array([100.0, 10]), np.array([120.0, 12]))
    assert split.contributions == pytest.approx([20 * 11, 2 * 110])


@given(arrays(float, (2, 2, 5), elements=st.integers(0, 6).map(float)).filter(lambda v: v[:, 1].sum(axis=1).all()))
def test_rate_mix_new_and_gone_make_a_ratios_change(values):
    split = split_ratio(*values)
    before, after = (side[0].sum() / side[1].sum() for side in values)
    assert split.rate + split.mix + split.new + split.gone == pytest.approx(after - before, abs=1e-9)


def close(change, metric):
    return pytest.approx(change, rel=1e-9, abs=1e-9 * max(1, abs(metric["baseline"] or 0) / 1e3))


def assert_factors_add_up(factors, change, metric):
    if factors:
        assert sum(factor["contribution"] for factor in factors) == close(change, metric)
    for factor in factors:
        assert_factors_add_up(factor["factors"], factor["contribution"], metric)


def total(level):
    return sum(row["contribution"]["value"] for row in level["rows"]) + (level["overlap"] or {"value": 0})["value"]


@pytest.mark.slow
@settings(max_examples=8)
@given(
    seed=st.integers(0, 10_000),
    days=st.sampled_from([1, 3, 7, 10]),
    baseline=st.sampled_from(["weekdays", "previous", "2026-02-01..2026-02-11"]),
)
def test_a_whole_retrospective_adds_up(new_folder, seed, days, baseline):
    random, frame = np.random.default_rng(seed), marketplace.orders(seed, daily=300)
    first = pd.Timestamp("2026-03-09") - pd.Timedelta(days=days)
    period = frame["at"] >= first
    frame.loc[period & (frame["city"] == random.choice(["A", "B"])), ["fare", "wait"]] *= 2
    frame.loc[period & (frame["channel"] == "web") & (frame["at"] >= "2026-03-07"), "cancelled"] = True
    frame.loc[period & (frame["city"] == "E"), "city"] = None
    folder = new_folder().write(marketplace.YAML, orders=frame)
    names = ["gmv", "cancel_rate", "wait", "longest_wait", "drivers", "load", "completion"]
    report = folder.retro(*names, "--period", f"{first:%Y-%m-%d}..2026-03-08", "--baseline", baseline)

    assert "formula" not in {kind for kind, _ in report.problems}
    attributions = report.findings["attributions"]
    for metric in report["metrics"]:
        change, found = metric["change"], attributions[metric["metric"]]
        assert sum(cause["contribution"] for cause in metric["causes"]) + metric["remainder"] == close(change, metric)
        assert_factors_add_up(metric["factors"], change, metric)
        assert total(found["days"]) == close(change, metric)
        for level in found["overview"]:
            assert total(level) == close(change, metric)
        if found["heat"] and metric["metric"] in ("gmv", "cancel_rate", "wait", "completion"):
            assert sum(cell["value"] for row in found["heat"]["rows"] for cell in row["cells"]) == close(change, metric)
        for cause in found["causes"]:
            for above, below in zip(cause["path"], cause["path"][1:], strict=False):
                chosen = [row["contribution"]["value"] for row in above["rows"] if row["chosen"]]
                if not above["overlap"]:
                    assert total(below) == close(sum(chosen) if chosen else total(above), metric)
