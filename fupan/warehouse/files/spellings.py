"""The ways in which numbers and times are written: for each, a pattern, and SQL that gives the value."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from fupan.warehouse.files.cells import contains, literal, matches


@dataclass(frozen=True)
class Spelling:
    pattern: str
    """In the syntax that Python and DuckDB share."""
    type: str
    standard: Callable[[str], str] = str
    """From SQL for the text, SQL for text that DuckDB casts to `type`."""
    setting: tuple[str, str] | None = None
    """The setting and its value that choose this spelling over another that fits too."""
    label: str = ""
    """The note that tells the user of it. A plain spelling has none."""

    @property
    def is_time(self) -> bool:
        return self.type.startswith(("DATE", "TIME"))

    def value(self, text: str) -> str:
        return f"CASE WHEN {matches(text, self.pattern)} THEN try_cast({self.standard(text)} AS {self.type}) END"

    def admits(self, text: str) -> bool:
        return bool(re.fullmatch(self.pattern, text, re.ASCII))


_WHOLE = r"-?(?:0|[1-9]\d{0,14})"  # A leading zero marks a code, and so do more digits than a double holds exactly.
_SIGNED = rf"{_WHOLE}|\+(?:0|[1-9]\d{{0,6}})"  # With more digits, it is a telephone number.
_REAL = rf"{_SIGNED}|[+-]?(?:(?:0|[1-9]\d*)\.\d*|\.\d+)(?:[eE][+-]?\d+)?|[+-]?\d[eE][+-]?\d+"
_DAY = r"\d{4}[-/]\d{1,2}[-/]\d{1,2}"
_CLOCK = r"[ T]\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?"
_OFFSET = r"(?:Z| UTC|[+-]\d\d(?::?\d\d)?)"
ISO_TIME = rf"{_DAY}(?:{_CLOCK}{_OFFSET}?)?"

WHOLE = Spelling(_SIGNED, "BIGINT")
REAL = Spelling(_REAL, "DOUBLE")
PLAIN = (
    WHOLE,
    REAL,
    Spelling("(?i)true|false", "BOOLEAN"),
    Spelling(_DAY, "DATE"),
    Spelling(rf"{_DAY}(?:{_CLOCK})?", "TIMESTAMP"),
    Spelling(ISO_TIME, "TIMESTAMPTZ"),
)

WIDE, NARROW = "０１２３４５６７８９．，％－＋（）：／−’\u202f\u2009", "0123456789.,%-+():/-'  "
CURRENCY = r"(?:US|HK|NT|[ACRS])?\$|[¥￥€£₹₩]|CNY|RMB|USD|EUR|GBP|HKD|JPY|CHF|元"
SAME_MONEY = {"￥": "¥", "元": "¥", "CNY": "¥", "RMB": "¥", "US$": "$", "USD": "$", "EUR": "€", "GBP": "£"}


def narrowed(text: str) -> str:
    translated = f"translate({text}, {literal(WIDE)}, {literal(NARROW)})"
    return f"CASE WHEN strlen({text}) = len({text}) THEN {text} ELSE {translated} END"


def _swap(text: str, pattern: str, replacement: str, options: str = "") -> str:
    return f"regexp_replace({text}, {literal(pattern)}, {literal(replacement)}, {literal(options)})"


def _number(mark: str, text: str) -> str:
    """The exponent is left to the cast, so that 12.3% is the very double that 0.123 is."""
    digits = f"replace({_swap(text, f'[^0-9{mark}]', '', 'g')}, ',', '.')"
    sign = f"CASE WHEN {contains(text, '[-(]')} THEN '-' ELSE '' END"
    powers = " ".join(
        f"WHEN contains({text}, '{sign}') THEN 'e{power}'"
        for sign, power in {"%": -2, "‰": -3, "万": 4, "亿": 8}.items()
    )
    scientific = contains(text, r"\d[eE][+-]?\d")
    return (
        f"CASE WHEN {scientific} THEN replace({text}, ',', '.') "
        f"ELSE {sign} || coalesce(nullif({digits}, ''), '0') || CASE {powers} ELSE '' END END"
    )


def _numbers(name: str, mark: str, group: str) -> list[Spelling]:
    whole = rf"0|[1-9]\d{{0,14}}|[1-9]\d{{0,2}}(?:(?:[{group}]\d{{3}}){{1,4}}|(?:[ ']\d{{3}}){{1,4}})"
    whole += rf"|[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}}" if mark == "." else ""  # As in India.
    money = f"(?:{CURRENCY})"

    def dressed(figure: str) -> str:
        amount = f"(?:{money} ?)?{figure}(?: ?{money})?"
        bracketed = rf"(?:{money} ?)?\( ?{amount} ?\)(?: ?{money})?"
        # Accountants' formats write nothing as "$ -".
        return rf"(?:- ?)?{amount}|{money} ?[+-] ?{figure}|{amount}-|{bracketed}|{money} *-|\+{money} ?{figure}"

    real = rf"(?:(?:{whole})(?:[{mark}]\d+)?|[{mark}]\d+)(?: ?[%‰万亿])?"
    others = (
        rf"{_SIGNED}|\+(?:{whole})?(?:[{mark}]\d+%?|%)|\+\d{{1,3}}[{group}]\d{{3}}|[+-]?\d+(?:[{mark}]\d+)?[eE][+-]\d+"
    )
    spelling = partial(Spelling, standard=partial(_number, mark), setting=("decimal", name), label=name)
    return [spelling(dressed(f"(?:{whole})"), "BIGINT"), spelling(f"{dressed(real)}|{others}", "DOUBLE")]


_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = f"(?:{'|'.join(_MONTHS)})[a-z]*"
_YEAR = r"(?P<y>\d{4}|\d\d)"
_WEEKDAY = r"(?: ?\(?(?:星期|周)[一二三四五六日天]\)?)?"
_EARLY, _LATE = "am|上午|凌晨|早上", "pm|下午|晚上|中午"
_TIME = (
    rf"(?:,? *|t)(?P<before>{_EARLY}|{_LATE})? ?(?P<h>\d{{1,2}})[:时点](?:(?P<n>\d{{1,2}})分?)?"
    rf"(?::?(?P<s>\d{{1,2}}(?:\.\d+)?)秒?)? ?(?P<after>{_EARLY}|{_LATE})?"
)
_ORDERS = (
    (r"(?P<y>\d{4}) ?[-/.年] ?(?P<m>\d\d?) ?[-/.月] ?(?P<d>\d\d?) ?[日号]?", None),
    (r"(?P<y>\d\d)年(?P<m>\d\d?)月(?P<d>\d\d?)[日号]", None),
    (rf"(?P<d>\d\d?)[-/.](?P<m>\d\d?)[-/.]{_YEAR}", "day-first"),
    (rf"(?P<m>\d\d?)[-/.](?P<d>\d\d?)[-/.]{_YEAR}", "month-first"),
    (r"(?P<y>\d\d)[-/.](?P<m>\d\d?)[-/.](?P<d>\d\d?)", "year-first"),
    (rf"(?:[a-z]+,? )?(?P<d>\d\d?)(?:st|nd|rd|th|\.)?[-/ ]?(?P<m>{_MONTH})\.?,?[-/ ]?{_YEAR}", None),
    (rf"(?:[a-z]+,? )?(?P<m>{_MONTH})\.?[-/ ](?P<d>\d\d?)(?:st|nd|rd|th)?,?[-/ ]{_YEAR}", None),
)


def _moment(pattern: str, text: str) -> str:
    groups = list(re.compile(pattern).groupindex)
    year = (
        "CASE WHEN len(_part.y) = 4 THEN '' WHEN _part.y < '69' THEN '20' ELSE '19' END || _part.y"  # As strptime does.
    )
    month = f"coalesce(list_position({literal(list(_MONTHS))}, lower(_part.m[:3]))::varchar, _part.m)"
    moment = f"{year} || '-' || {month} || '-' || {'_part.d' if 'd' in groups else 1}"
    if "h" in groups:
        half, hour = "lower(_part.before || _part.after)", "coalesce(try_cast(_part.h AS int), 0)"
        moment += (
            f" || ' ' || CASE WHEN {half} = '' OR {hour} > 12 OR ({half} = '中午' AND {hour} > 10) THEN {hour} "
            f"WHEN {matches(half, _LATE)} THEN {hour} % 12 + 12 ELSE {hour} % 12 END || ':' "
            "|| lpad(_part.n, 2, '0') || ':' || coalesce(nullif(_part.s, ''), '00')"
        )
    if "z" in groups:
        moment += " || upper(_part.z)"
    parts = f"regexp_extract({text}, {literal(f'{pattern}$')}, {literal(groups)})"
    return f"list_transform([{parts}], lambda _part: {moment})[1]"


def _times(day: str, order: str | None) -> list[Spelling]:
    day = f"(?i)^{day}{_WEEKDAY}"
    patterns = {
        "DATE": day,
        "TIMESTAMP": rf"{day}(?:\b{_TIME})?" if order else f"{day}(?:{_TIME})?",
        "TIMESTAMPTZ": rf"{day}(?:{_TIME} ?(?P<z>z|[+-]\d\d:?\d\d)?)?",
    }
    setting, label = (("dates", order), order) if order else (None, "dates")
    return [Spelling(pattern, kind, partial(_moment, pattern), setting, label) for kind, pattern in patterns.items()]


WRITTEN = (
    _numbers("point", ".", ","),
    _numbers("comma", ",", "."),
    *(_times(day, order) for day, order in _ORDERS),
)
"""Families of spellings, each from its narrowest type to its widest."""

_COMPACT = r"^(?P<y>(?:19|20)\d\d)(?P<m>\d\d)(?P<d>\d\d)"
_COMPACT_TIME = rf"{_COMPACT}[ T]?(?P<h>\d\d)(?::?(?P<n>\d\d))?(?::?(?P<s>\d\d))?"
_WHOLE_MONTH = r"^(?P<y>(?:19|20)\d\d)[-/年](?P<m>\d\d?)月?"


def _serial(text: str) -> str:
    return f"timestamp '1899-12-30' + to_seconds(round({text}::double * 86400))"


AS_TIME = (
    Spelling(rf"{_COMPACT}(?:\.0)?", "DATE", partial(_moment, rf"{_COMPACT}(?:\.0)?")),
    Spelling(_COMPACT_TIME, "TIMESTAMP", partial(_moment, _COMPACT_TIME)),
    Spelling(_WHOLE_MONTH, "DATE", partial(_moment, _WHOLE_MONTH)),
    Spelling(r"[345]\d{4}", "DATE", _serial),  # A spreadsheet's days, from 1982 to 2064.
    Spelling(r"[345]\d{4}(?:\.\d+)?", "TIMESTAMP", _serial),
)
"""These may as well be ids, amounts or labels."""

_FIGURE = r"\d[\d.,' ]*(?:[eE][+-]?\d+)?"
NUMBER_LIKE = rf"[-+( ]*(?:{CURRENCY})?[-+( ]*[.,]?{_FIGURE}[%‰万亿]? ?\)? ?(?:{CURRENCY})?[-)]?"
TIME_LIKE = (
    rf"(?i:\d{{1,4}} ?[-/.年] ?\d\d? ?[-/.月] ?\d.*|.*\b{_MONTH}\W+\d\d?\w*\W+\d\d.*|.*\d\W?{_MONTH}\W*\d\d.*"
    r"|\d{4}[-/年]\d\d?月?|20\d\d[01]\d[0-3]\d)"
)
VALUE_LIKE = f"{NUMBER_LIKE}|{TIME_LIKE}"
"""Loose patterns, which tell a row of data from a header or a footer."""
