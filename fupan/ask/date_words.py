"""The words and patterns that dates are made of."""

import re
from typing import Literal

Unit = Literal["day", "week", "month", "quarter", "year"]

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_COUNTS = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen".split()  # noqa: SIM905
_ORDINALS = ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth"]
UNITS: dict[str, Unit] = {
    "day": "day",
    "天": "day",
    "日": "day",
    "week": "week",
    "周": "week",
    "星期": "week",
    "礼拜": "week",
    "month": "month",
    "月": "month",
    "quarter": "quarter",
    "季度": "quarter",
    "year": "year",
    "年": "year",
    "季": "quarter",
    "w": "week",
    "m": "month",
    "q": "quarter",
    "y": "year",
}
STEPS = {
    "this": 0,
    "current": 0,
    "last": -1,
    "本": 0,
    "这": 0,
    "当": 0,
    "今": 0,
    "上": -1,
    "去": -1,
    "上上": -2,
    "前": -2,
}
DAYS_AGO = {
    "today": 0,
    "今天": 0,
    "今日": 0,
    "yesterday": 1,
    "昨天": 1,
    "昨日": 1,
    "前天": 2,
    "大前天": 3,
    "day before yesterday": 2,
}

ZH = r"(?:\d{1,3}|[一二两三四五六七八九十]{1,3})"
COUNT = rf"(?:\d{{1,3}}|(?:{'|'.join(_COUNTS)})\b)"
ORDINAL = rf"(?:\d{{1,2}}(?:st|nd|rd|th)|{'|'.join(_ORDINALS)})"
MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
YEAR = r"(?P<year>(?:19|20|21)\d\d)"
ZH_YEAR = rf"(?:(?:{YEAR} ?|(?P<short>[12]\d)|(?P<ago>[今去前]))年的? ?)"
EN_YEAR = rf"(?:,? (?:of )?(?:{YEAR}|(?P<ago>this|last) year))"
NTH = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?(?![\d:])"
WEEKS = "周|星期|礼拜"
EN_UNIT = r"(?P<unit>day|week|month|quarter|year)"
ZH_UNIT = rf"(?P<unit>天|日|{WEEKS}|月|季度|年)"
SO_FAR = "(?:至今|以来|(?:到|截至|截止)(?:现在|目前|今天)(?:为止)?)"
TO = r" ?(?:\.\.|-{1,2}|[~–—]{1,2}|(?:开始|起)?[到至]|to |through |thru |until |till ) ?(?:the )?"
NUMERIC_DAY = re.compile(
    r"(?<![\w/.了-])(?<!by )\d\d?(?:/\d\d?(?:/\d+)?|[.-]\d\d?(?:[.-]\d{4}|(?=[日号])))(?![\w/]| of\b)"
    r"|(?:(?<=\bon )|(?<=\bsince ))\d\d?-\d\d?(?![\w:-])",
    re.ASCII,
)
"""Such as 3/2, unless the words around it make it a fraction or a decimal."""
END = r"(?!(?<=[a-z0-9])[a-z0-9])"


def number(word: str | None) -> int:
    if not word:
        return 1
    for names, key in ((_COUNTS, word), (_ORDINALS, word), (_MONTHS, word[:3])):
        if key in names:
            return names.index(key) + 1
    try:
        from cn2an import cn2an  # Here, since every retrospective loads this module and few need it.

        return int(digits[0]) if (digits := re.match(r"\d+", word)) else int(cn2an(word, "smart"))
    except ValueError:
        return 0
