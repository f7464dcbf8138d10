"""Which of the dates in a request is the period, and which the baseline."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from fupan.ask.dates import Before, Part, When
from fupan.ask.questions import Asker, Choice
from fupan.ask.vocabulary import Token
from fupan.investigation.recipes import previous
from fupan.periods import DAY, WEEK, Period, around

TIMES = ("date", "before", "part")
BASELINES = ("previous", "last_year", "weekdays", "week_on_week", "month_on_month")


def split_times(tokens: Sequence[Token]) -> tuple[list[Token], list[Token]]:
    """The tokens that give the period, and those that give the baseline."""
    row = [token for token in tokens if token.kind != "filler"]
    periods, baselines = list[Token](), list[Token]()
    for index, token in enumerate(row):
        before, after = ([each.kind for each in side] for side in (row[:index][-2:], row[index + 1 :][:1]))
        follows = before[-1:] in (["versus"], *([kind] for kind in BASELINES)) or before == ["versus", "and"]
        beside = before[-1:] == ["and"] and any(each.kind in ("versus", "compare") for each in row)
        # In "对比 A 和 B" and "环比 A" the first date is still the period.
        others = sum(each.kind in TIMES for each in row) > 1 or before[-1:] == ["versus"]
        leads = after == ["and"] and any(each.kind in TIMES for each in row[index + 2 :][:1])
        marked = (follows and others and not leads) or (beside and bool(periods or after == ["versus"]))
        if token.kind in BASELINES or (token.kind == "before" and others) or (token.kind in TIMES and marked):
            baselines.append(token)
        elif token.kind in TIMES:
            periods.append(token)
    return periods, baselines


@dataclass(frozen=True)
class Timing:
    asker: Asker
    today: date
    data: Period | None
    """The days that have rows."""

    def period(self, tokens: Sequence[Token], campaign: Period | None) -> Period:
        if (lone := tokens[0]).kind == "before":
            # 活动前一周 is the week before the campaign to some, and its first week to others.
            start, step = campaign.first if campaign else self.today, lone.meanings[0]
            days = Period(around(start, step.unit, -step.count).first, around(start, step.unit, -1).last)
            readings = (
                [days.earlier(DAY * ((days.last - start).days + 1)), Part(0, len(days)).of(campaign)]
                if campaign
                else [days]
            )
            choices = [self.asker.reworded(lone.start, lone.end, str(each)) for each in readings]
            raise self.asker.question("period", choices)
        dates, parts = ([token for token in tokens if token.kind == kind] for kind in ("date", "part"))
        found = list(dict.fromkeys(self.dated(token, campaign) for token in dates))
        if len(found) > 1:
            raise self.asker.question("periods", [self.asker.option("period", each) for each in found])
        if not parts:
            self._require_one_period(dates[0], found[0])
            return found[0]
        whole = found[0] if found else campaign
        chosen: list[Period | None] = [token.meanings[0].of(whole) if whole else None for token in parts]
        if len(set(chosen)) > 1:
            raise self.asker.question("periods", [self.asker.option("period", each) for each in chosen if each])
        if not chosen[0]:
            raise self.asker.question("outside" if whole else "part_of", words=parts[0].text, period=whole)
        return chosen[0]

    def baseline(self, tokens: Sequence[Token], period: Period, campaign: Period | None) -> str:
        # In "环比上周" and "同比去年" the first word only announces the second.
        tokens = [token for token in tokens if token.kind in TIMES] * (len(tokens) == 2) or tokens
        found = list(dict.fromkeys(each for token in tokens for each in self._baselines(token, period, campaign)))
        if len(found) > 1:
            raise self.asker.question("baselines", [self.asker.option("baseline", each) for each in found])
        return found[0]

    def require_rows(self, period: Period) -> None:
        if self.data and not overlap(period, self.data):
            raise self.asker.question("no_rows", self.recent(), period=period, data=self.data, today=self.today)

    def recent(self) -> list[Choice]:
        """The latest whole week, month and day of the data."""
        after = self.data.last + DAY if self.data else self.today
        return [self.asker.option("period", around(after, unit, -1)) for unit in ("week", "month", "day")]

    def _require_one_period(self, token: Token, period: Period) -> None:
        """Whoever asks why something fell "from January to February" compares the two."""
        if not self.asker.text[: token.start].lower().endswith(("from ", "从")) or ".." in token.text:
            return
        if len(period) == 1:
            readings = (f"{period}..{period}", f"since {period}")
            choices = [self.asker.reworded(token.start, token.end, each) for each in readings]
            raise self.asker.question("open_ended", choices, words=token.text)
        first, last = around(period.first, "month"), around(period.last, "month")
        if period == Period(first.first, last.last) and first.last + DAY == last.first:
            readings = (str(period), f"{last.first:%Y-%m} vs {first.first:%Y-%m}")
            choices = [self.asker.reworded(token.start, token.end, each) for each in readings]
            raise self.asker.question("range", choices, words=token.text)

    def dated(self, token: Token, campaign: Period | None) -> Period:
        """Without a year: the campaign's, or else the latest if the data has it, or else the only one that it has."""
        when: When = token.meanings[0]
        if when.year:
            return self._on(token, [when.year])[0]
        data = self.data or Period(self.today, self.today)
        years = {*range(max(data.first.year, data.last.year - 30) - 1, data.last.year + 1)}
        possible = self._on(token, sorted(years | {self.today.year - 1, self.today.year}))
        fitting = [each for each in possible if overlap(each, campaign or data)]
        latest = [each for each in possible if each.first <= self.today][-1:]
        if len(fitting) == 1 or (latest and latest[0] in fitting):
            return fitting[0] if len(fitting) == 1 else latest[0]
        choices = [self.asker.option("period", each) for each in reversed(fitting or possible)]
        raise self.asker.question("year", choices, words=token.text, data=data)

    def _on(self, token: Token, years: Sequence[int]) -> list[Period]:
        found = []
        for year in years:
            with suppress(ValueError):
                found.append(token.meanings[0].on(year))
        if not found:
            raise self.asker.question("calendar", words=token.text)
        return found

    def _baselines(self, token: Token, period: Period, campaign: Period | None) -> list[str]:
        meaning = {"week_on_week": Before("week"), "month_on_month": Before("month")}.get(token.kind, token.meanings[0])
        match meaning:
            case Before():
                return [_before(period, meaning)]
            case Part() if token.text.startswith("前"):
                return [_before(period, Before("day", meaning.days))]
            case Part():
                if not (part := meaning.of(campaign) if campaign else None):
                    raise self.asker.question("part_of", words=token.text)
                return [str(part)]
            case When(year=None):
                possible = self._on(token, range(period.first.year - 4, period.first.year + 1))
                near = [each for each in possible if not overlap(each, period)] or possible
                if near[-1].first > period.last and not (self.data and overlap(near[-1], self.data)):
                    near = near[:-1] or near
                return [str(near[-1])]
            case When():
                [said] = self._on(token, [meaning.year or 0])
                if not meaning.back:
                    return [str(said)]
                # "Last week" is the one before today's. Beside an older period, it can only be the one before that.
                unrelated = overlap(said, period) or (self.data and not overlap(said, self.data))
                near_by = (
                    meaning.back == "year" or unrelated or said.last + DAY == around(period.first, meaning.back).first
                )
                return [_before(period, Before(meaning.back)), *([] if near_by else [str(said)])]
        return [previous(period) if token.kind == "previous" else token.kind.replace("_", "-")]


def _before(period: Period, step: Before) -> str:
    """A period within the unit keeps its place in it: a Tuesday goes with the Tuesday of the week before."""
    if step.unit == "year" and step.count == 1:
        return "last-year"
    if step.unit in ("day", "week"):
        length = (WEEK if step.unit == "week" else DAY) * step.count
        within = step.count == 1 and len(period) <= length.days
        found = period.earlier(length) if within else Period(period.first - length, period.first - DAY)
    else:
        own, last = around(period.first, step.unit), around(period.first, step.unit, -1)
        found = Period(around(period.first, step.unit, -step.count).first, last.last)
        if step.count == 1 and period != own and period.last in own:
            found = Part((period.first - own.first).days, len(period)).of(last) or found
    whole_months = previous(period) != "previous"
    return "previous" if found == period.earlier(DAY * len(period)) and not whole_months else str(found)


def overlap(first: Period, second: Period) -> bool:
    return first.first <= second.last and second.first <= first.last
