"""No invented number: what a text may say."""

from datetime import date

import pytest
from cn2an import an2cn
from hypothesis import given
from hypothesis import strategies as st

from fupan.claims import Claim
from fupan.grounding.binding import Ungrounded, bind_model_text, bind_typed_text
from fupan.grounding.facts import Fact, Ground, numbered
from fupan.report.audit import _reads_as
from fupan.report.page import Page
from fupan.settings import Settings
from fupan.voice import Voice


def fact(name, value, style="value", unit="percent", method="period"):
    return Fact(name, Claim(value=value, style=style, unit=unit, method=method), "offered")


FACTS = [
    fact("rate.current", 0.152195),
    fact("rate.baseline", 0.021641),
    fact("rate.change", 0.130554, "change"),
    fact("cause.current", 929, unit="单"),
    fact("cause.amplification", 2.04, "times", None),
    fact("gmv.current", 35_200, unit=None),
    fact("cause.days", 2, "number", None, "count"),
]
GROUND = Ground(
    FACTS,
    names=["三亚", "九江", "9E", "取消率", "visibility", "7-Eleven", "carrier 7"],
    strangers=["上海", "LGA"],
    moves={"": {1}, "取消率": {1}, "visibility": {-1}},
    steady=["gmv.current"],
    days=[date(2013, 2, day) for day in (8, 9, 10)],
    better={"": -1},
    ids=numbered(FACTS),
)
VOICE = Voice(Settings(tables={}), 2013)


def written(text):
    return str(Page(VOICE, "text").prose(bind_model_text(text, GROUND, "m"))).replace("\u00a0", " ")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It rose to {c1} from {c2}.", "It rose to 15.22% from 2.16%."),
        ("It {c3.direction} by {c3}.", "It rose by 13.06 pp."),
        ("The change ({c3}) is large, at c1%.", "The change (+13.06 pp) is large, at 15.22%."),
        ("It rose by 13 percentage points to 15.2 percent.", "It rose by 13.06 pp to 15.22%."),
        ("取消率升至百分之十五点二，共九百二十九单。", "取消率升至15.22%，共929 单。"),
        ("达到１５．２％，约3.5万，翻倍", "达到15.22%，约35,200，2.04×"),
        ("三亚和九江在第一周的两天里进一步恶化，十分一致。", None),
        ("2月8日至9日（周五）18:00、二月八日八点，取消率上升。", None),
        ("On 8-9 Feb 2013, the first of two days, 9E, 7-Eleven and carrier 7 saw one rise.", None),
        ("It rose with lower visibility. It did not fall on Feb 10th.", None),
    ],
)
def test_quantities_are_bound_and_the_rest_is_kept(text, expected):
    assert written(text) == (expected or text)


@pytest.mark.parametrize(
    "text",
    [
        *(
            "It rose to 16%.",
            "It is 20% now.",
            "It is 15.2.",
            "It rose 15.22 pp.",
            "It is -15.2%.",
            "About 1000 were lost.",
        ),
        *(
            "上升了三成",
            "取消了一半",
            "百分之二十",
            "有三百单",
            "十五个百分点",
            "数百单",
            "三分之一",
            "共伍佰元",
            "只有一单",
        ),
        *(
            "It tripled.",
            "Fifteen percent.",
            "Hundreds were hit.",
            "A third of them.",
            "It is ½ or so.",
            "It is 1\u200b6%.",
        ),
        *("It is {c1}0 now.", "It is {c4}万.", "It is {c9}.", "It is {value}.", "In May 16% were lost.", "It is ٩٩."),
        *(
            "It fell to {c1}.",
            "It fell by {c3}.",
            "取消率下降",
            "It improved.",
            "It did not rise.",
            "Then visibility rose.",
        ),
        *(
            "It rose to {c2} from {c1}.",
            "It rose to {c6}.",
            "It was on Monday.",
            "It was on 8-12 Feb.",
            "发生在周三",
            "{c1} = 15.22%",
            "It was LGA.",
            "原因在上海",
            "See https://x.example.",
            "<b>Bad</b>",
            "",
            "x" * 601,
        ),
    ],
)
def test_what_the_findings_do_not_say_is_rejected(text):
    with pytest.raises(Ungrounded):
        written(text)


@given(st.integers(3, 10**7).filter(lambda n: n != 929 and abs(n - 35_200) > 1), st.booleans())
def test_no_other_number_passes(number, chinese):
    with pytest.raises(Ungrounded):
        written(f"共有{an2cn(number) if chinese else number}笔")


@given(st.text("0123456789.%{}c三十万第周 月日a-"))
def test_any_text_is_bound_or_rejected(text):
    try:
        prose = bind_model_text(text, GROUND, "m")
    except Ungrounded:
        return
    assert all(reference.claim in [each.claim for each in FACTS] for reference in prose.references)


def test_a_reviewers_number_is_traced_only_if_it_is_the_reports():
    prose = bind_typed_text("15.22%，约 15%，损失 8 万元，2 天，第一周", GROUND, VOICE, "小王")
    assert [(each.written, each.claim.origin) for each in prose.references] == [
        ("15.22%", "queried"),
        *((text, "entered") for text in ("15%", "8 万", "2")),
    ]
    assert "8 万 (entered, untraceable)" in Page(VOICE, "markdown").prose(prose)


@given(
    st.floats(-1e15, 1e15),
    st.sampled_from(["value", "change", "share", "growth", "times", "number"]),
    st.sampled_from([None, "percent", "m2"]),
    st.booleans(),
)
def test_every_number_reads_back_as_its_claim_and_no_other(value, style, unit, signed):
    claim = Claim(value=value, style=style, unit=unit, method="period")
    text = VOICE.number(claim, signed=signed)
    assert _reads_as(text, claim)
    assert not _reads_as(text, claim.model_copy(update={"value": 2 * abs(value) + 2}))
