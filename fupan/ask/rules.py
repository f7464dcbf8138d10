"""Reading a request for a retrospective by rule. Whatever is not accounted for becomes a question."""

import re
from collections.abc import Sequence
from contextlib import suppress
from difflib import get_close_matches
from itertools import pairwise

from fupan.ask.date_words import NUMERIC_DAY
from fupan.ask.days import add_holidays
from fupan.ask.filters import read_filters
from fupan.ask.questions import Asker, Choice, Question
from fupan.ask.timing import BASELINES, TIMES, Timing, split_times
from fupan.ask.values import Values, days_of, find_values, tables_of
from fupan.ask.vocabulary import Token, Vocabulary, key, tidy
from fupan.brief import Request, Understood
from fupan.errors import InputError, suggest
from fupan.investigation.cookbook import find_recipes, open_recipe
from fupan.investigation.recipes import current_campaigns, fill_in, recipe_metrics, today_of
from fupan.investigation.scope import parse_filters
from fupan.investigation.soundness import campaign_measures, require_metric
from fupan.investigation.steps import kept_by
from fupan.periods import MONTHS_IN, Period, widened
from fupan.warehouse.door import Warehouse
from fupan.wording import language_of


class Reader:
    def __init__(self, warehouse: Warehouse, request: Request) -> None:
        self.warehouse, self.dictionary, self.request = warehouse, warehouse.dictionary, request
        self.settings, self.today = warehouse.workspace.settings, today_of(warehouse, request)
        text, root = tidy(" ".join(request.metrics)), warehouse.workspace.root
        self.asker = Asker(request, text, request.language or (language_of(text) if text else self.settings.language))
        vocabulary = Vocabulary(self.dictionary)
        for name in find_recipes(root):
            with suppress(InputError):
                vocabulary.add("recipe", name, open_recipe(root, name).says.synonyms)
        # The metrics tell which tables' values can be meant, and a value may in turn hide a metric's name.
        self.tokens = vocabulary.scan(text, self.today)
        self.values = self._values() if text else {}
        for name, values in self.values.items():
            vocabulary.add_values(name, values.found)
        if any(token.kind == "unknown" for token in vocabulary.scan(text, self.today)):  # The calendar is slow to make.
            add_holidays(vocabulary, warehouse.workspace, text, self.today)
        self.tokens, self.constraints = self._set_aside(vocabulary.scan(text, self.today))

    def read(self) -> Understood:
        request, asker = self.request, self.asker
        self._require_all_known()
        recipe_name = request.recipe or self._one("recipe")
        recipe = open_recipe(self.warehouse.workspace.root, recipe_name) if recipe_name else None
        periods, baselines = split_times(self.tokens)
        campaign = self._campaign(periods, bool(recipe and recipe.says.campaign and not request.period))
        days = self.settings.campaigns[campaign].period if campaign else None
        metrics = self._metrics()
        if not metrics and recipe and (recipe.says.metrics or not campaign):
            metrics = recipe_metrics(self.warehouse, recipe)
        if not metrics and campaign:
            metrics = list(dict.fromkeys(each.name for each in campaign_measures(self.warehouse, campaign)))
        if not metrics:
            raise asker.question("metric", [asker.reworded(0, 0, name) for name in self.dictionary.metrics])
        filters = read_filters(asker, self.tokens, self.values, parse_filters(request.where))
        timing = Timing(asker, self.today, self._extent(metrics[0]))
        self._require_comparison(baselines)

        period = request.period or (periods and str(timing.period(periods, days))) or (days and str(days)) or None
        read = Understood(**dict(request) | {"metrics": metrics, "period": period, "campaign": campaign})
        read = fill_in(self.warehouse, recipe, read) if recipe else read
        if not read.period:
            raise asker.question("period", timing.recent())
        reviewed = Period.parse(read.period)
        if not request.period:
            timing.require_rows(reviewed)
        if campaign and days and reviewed.first not in days and not (request.period and request.campaign):
            raise asker.question("campaign_days", [asker.option("period", days)], name=campaign, period=days)
        baseline = timing.baseline(baselines, reviewed, days) if baselines and not request.baseline else read.baseline
        return read.model_copy(
            update={
                "baseline": baseline or self._usual_baseline(metrics, reviewed),
                "campaign": campaign,
                "recipe": recipe_name,
                "scope": filters.scope,
                "excluded": filters.excluded,
                "constraints": [*self.constraints, *filters.asides],
            }
        )

    def _values(self) -> dict[str, Values]:
        """In the tables of the metrics that are named, or else of all."""
        names = [name for token in self._of("metric") for name in token.meanings] or list(self.dictionary.metrics)
        found: dict[str, Values] = {}
        for table in tables_of(self.dictionary, names):
            for name in self.dictionary.reachable(table):
                # A broken dimension is reported by the check of the metrics that have it.
                with suppress(InputError):
                    own, other = find_values(self.warehouse, table, name, self.asker.text), found.get(name)
                    both = list(dict.fromkeys([*(other.found if other else []), *own.found]))
                    found[name] = Values(both, own.whole and (not other or other.whole))
        return found

    def _set_aside(self, tokens: list[Token]) -> tuple[list[Token], list[str]]:
        """A clause such as "focus on peak hours" is a constraint, unless the request itself is in it."""
        constraints = [token.meanings[0] for token in tokens if token.kind == "note" and token.meanings[0]]
        for before, size in pairwise(tokens):
            # In "fell by 20%" the figure is the user's own impression. In "over 20%" it would be a filter.
            if re.fullmatch(r"\d+ ?%", size.text) and before.kind in ("filler", "by") and key(before.text) != "over":
                tokens = [each for each in tokens if each is not size]
                constraints.append(self.asker.text[before.start : size.end])
        for focus in [token for token in tokens if token.kind == "focus"]:
            end = next((each.start for each in tokens if each.kind == "stop" and each.start > focus.start), None)
            inside = [each for each in tokens if focus.start <= each.start < (end or len(self.asker.text))]
            rest = [each for each in tokens if each not in inside]
            stated = any(each.kind in ("metric", "campaign", "the_campaign", "recipe") for each in rest)
            stated = stated or bool(self.request.campaign or self.request.recipe)
            needed = (*TIMES, *BASELINES, "except", "excepted", "campaign", "the_campaign")
            if inside and stated and not any(each.kind in needed for each in inside):
                tokens, constraints = rest, [*constraints, self.asker.text[focus.start : end].strip(" ()")]
        return tokens, constraints

    def _of(self, kind: str) -> list[Token]:
        return [token for token in self.tokens if token.kind == kind]

    def _one(self, kind: str) -> str | None:
        names = list(dict.fromkeys(name for token in self._of(kind) for name in token.meanings))
        if len(names) > 1:
            raise self.asker.question(kind, [self.asker.option(kind, name) for name in names])
        return names[0] if names else None

    def _require_all_known(self) -> None:
        unread = [
            token
            for before, token in zip([None, *self.tokens], self.tokens, strict=False)
            if token.kind == "unknown"
            or (token.kind == "ending" and not (before and before.kind == "value"))
            or (token.kind == "dimension" and self.values.keys().isdisjoint(token.meanings))
        ]
        if unread:
            raise self._about(unread)

    def _about(self, unread: Sequence[Token]) -> Question:
        token, word = unread[0], key(unread[0].text)
        if day := NUMERIC_DAY.match(self.asker.text, token.start):
            return self.asker.question("numeric_day", words=day[0])
        known = {key(each): name for name in self.dictionary.metrics for each in self.dictionary.words(name)}
        known |= {key(str(value)): f"{name}={value}" for name, each in self.values.items() for value in each.found}
        known |= {key(name): name for name in self.settings.campaigns}
        holding = [each for each in known if len(word) > 1 and word.removesuffix("s") in each]
        near = [known[each] for each in (*holding[:8], *get_close_matches(word, known, cutoff=0.7))]
        choices: list[Choice] = [self.asker.reworded(token.start, token.end, each) for each in near]
        choices.append(self.asker.as_note(token.start, token.end))
        return self.asker.question("unknown", choices, unread, words=token.text)

    def _require_comparison(self, baselines: Sequence[Token]) -> None:
        """In "比 X", X must be days."""
        if not baselines and not self.request.baseline and (versus := self._of("versus")):
            row = [token for token in self.tokens if token.kind != "filler"]
            if [each.kind for each in row[row.index(versus[0]) + 1 :][:1]] != ["metric"]:
                raise self.asker.question("segments", words=self.asker.text[versus[0].start :])

    def _metrics(self) -> list[str]:
        for token in self._of("metric"):
            if len(token.meanings) > 1:
                choices = [self.asker.reworded(token.start, token.end, name) for name in token.meanings]
                raise self.asker.question("metrics", choices, words=token.text)
        return list(dict.fromkeys(token.meanings[0] for token in self._of("metric")))

    def _campaign(self, periods: Sequence[Token], wanted: bool) -> str | None:
        campaigns = self.settings.campaigns
        if (name := self.request.campaign or self._one("campaign")) is not None:
            if name not in campaigns:
                raise InputError(f'campaign "{name}" is not in fupan.yaml. {suggest(name, campaigns)}')
            return name
        if not (wanted and not periods) and not self._of("the_campaign"):
            return None
        if not campaigns:
            raise self.asker.question("no_campaign")
        if len(meant := current_campaigns(self.settings, self.today)) > 1:
            latest = sorted(meant, key=lambda name: campaigns[name].period.first, reverse=True)
            raise self.asker.question("campaign", [self.asker.option("campaign", name) for name in latest])
        return meant[0]

    def _usual_baseline(self, metrics: Sequence[str], period: Period) -> str:
        """Words are read back to the user, who must not be told of weekdays when months will be compared."""
        if not self.asker.text or period != widened(period, "month"):
            return "weekdays"
        timed = (table for table in tables_of(self.dictionary, metrics) if self.dictionary.tables[table].time)
        steps = {kept_by(self.warehouse, table) for table in timed}
        return "previous" if steps and steps <= MONTHS_IN.keys() else "weekdays"

    def _extent(self, metric: str) -> Period | None:
        require_metric(self.warehouse, metric)
        return days_of(self.warehouse, self.dictionary.measure(metric).tables[:1])
