"""What a model is told of the data: tables, keys, definitions, matching values, examples and the conversation."""

import tomllib
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import Any

from sqlglot import exp

from fupan.ask.generated import words
from fupan.ask.generated.examples import similar
from fupan.ask.generated.schema import Field, Schema, spelt
from fupan.llm.tokens import estimate
from fupan.llm.views import View
from fupan.replies import Asked
from fupan.semantic.expressions import DIALECT
from fupan.settings.questions import Example
from fupan.warehouse.door import Warehouse
from fupan.wording import printable, template_text

SCHEMA_SHARE = 0.4
"""Of a prompt. The rest is for the instructions, the reply's shape, examples and a repair."""
MOST_SEARCHED, MOST_MATCHES, MOST_COLUMNS, MOST_TURNS = 80, 12, 40, 3
MOST_TURN_TOKENS = 500
_KINDS = {"VARCHAR": "text", "BIGINT": "int", "INTEGER": "int", "TIMESTAMP WITH TIME ZONE": "timestamptz"}


@cache
def _prompts() -> dict[str, Any]:
    return tomllib.loads(template_text("prompts/queries.toml"))


def say(key: str, /, **values: object) -> str:
    """A value from the data cannot start a line of its own."""
    section, _, name = key.partition(".")
    text: str = _prompts()[section][name]
    return text.format(**{name: printable(str(value)) for name, value in values.items()})


def literal(value: str) -> str:
    return exp.Literal.string(value).sql(DIALECT)


class Briefing:
    def __init__(self, warehouse: Warehouse, asked: Asked, examples: Sequence[Example]) -> None:
        self.warehouse, self.asked, self.schema = warehouse, asked, Schema(warehouse)
        self.dictionary, self.settings = warehouse.dictionary, warehouse.workspace.settings
        self.earlier = [turn for turn in asked.earlier if turn.reply.written or turn.reply.lookup][-MOST_TURNS:]
        self.said = " ".join([*(turn.question for turn in self.earlier), asked.question])
        self.metrics = self._named_metrics(asked.question)
        self._relevant = self._named_metrics(self.said)
        self._relevant += [name for turn in self.earlier if turn.reply.lookup for name in turn.reply.lookup.metrics]
        self._searched = list(self._text_fields())[:MOST_SEARCHED]
        self.matches = self._matching_values()
        self.examples = similar(examples, asked.question, [value for _, value in self.matches])
        self.task = "\n".join([*self._data(), *self._context()])

    def view(self) -> View:
        return View("", (), self.task, question=self.asked.question)

    @cached_property
    def names(self) -> list[str]:
        """Of all tables and columns."""
        return [name for table in self.schema.tables for name in (table, *self._labelled(table))]

    def lacks(self, phrase: str) -> bool:
        """Whether these are the question's own words, and some of them are no table, column, metric or value."""
        topics, metrics = words.topics(phrase), (word for name in self.metrics for word in self.dictionary.words(name))
        known = [*self.names, *metrics, *(value for _, value in self.matches)]
        return words.holds(self.asked.question, phrase) and topics != words.named_by(topics, known)

    def _named_metrics(self, text: str) -> list[str]:
        """The longest words win, so that "cancelled orders" does not name orders too."""
        found, every = [], [(word, name) for name in self.dictionary.metrics for word in self.dictionary.words(name)]
        for word, name in sorted(every, key=lambda pair: (-len(pair[0]), pair)):
            if words.holds(text, word):
                found.append(name)
                text = words.without(text, [word])
        return list(dict.fromkeys(found))

    def _ranked(self, valued: Sequence[str] = ()) -> list[str]:
        """The tables, most relevant first. A table lends some relevance to its neighbours, which joins may need."""
        topics, tables = words.topics(self.said), self.schema.tables
        metrics = [name for name in self._relevant if name in self.dictionary.metrics]
        needed = {*valued, *(table for name in metrics for table in self.dictionary.measure(name).tables)}
        own = {
            name: 3 * (len(words.named_by(topics, [name])) + (name in needed))
            + len(words.named_by(topics, [*self._labelled(name), table.description]))
            for name, table in tables.items()
        }
        lent = dict.fromkeys(tables, 0.0)
        for name, table in tables.items():
            for other in {join.table or alias for alias, join in table.joins.items()}:
                lent[name] += own[other] / 3
                lent[other] += own[name] / 3
        return sorted(tables, key=lambda name: -own[name] - lent[name])

    def _labelled(self, table: str) -> list[str]:
        names = [*self.schema.columns[table], *self.schema.derived(table)]
        return [*names, *filter(None, map(self.settings.labels.get, names))]

    def _text_fields(self) -> Iterator[Field]:
        """Each costs a scan, so in a warehouse only dimensions are searched."""
        for table in self._ranked():
            declared, remote = list(self.schema.tables[table].dimensions), self.warehouse.engine.is_remote(table)
            for name in sorted(self.schema.columns[table], key=lambda name: name not in declared):
                if self.schema.is_text(field := Field(table, name)) and (name in declared or not remote):
                    yield field

    def _matching_values(self) -> list[tuple[Field, str]]:
        question = self.asked.question
        found = [
            (field, value)
            for field in self._searched
            for value in self.schema.occurring(field, question)
            if words.holds(question, value) and (words.topics(value) or value in words.quoted(question))
        ]
        return sorted(found, key=lambda match: -len(match[1]))[:MOST_MATCHES]

    def _data(self) -> list[str]:
        """All of it where it fits, which is then the same for every question. Otherwise what is most relevant."""
        assert self.settings.model
        room = self.settings.model.prompt_tokens * SCHEMA_SHARE
        tables = {name: self._table(name, list(own)) for name, own in self.schema.columns.items()}
        metrics = {name: self._metric(name) for name in self.dictionary.metrics}
        if estimate("\n".join([*tables.values(), *metrics.values()])) <= room:
            return self._listed(list(tables.values()), list(metrics.values()))
        ranked = self._ranked([field.table for field, _ in self.matches])
        tables = {name: self._table(name, self._likely_columns(name)) for name in ranked}
        named = [each for name in self._relevant if name in metrics for each in self.dictionary.related(name)]
        kept = {tables[ranked[0]], *(metrics[name] for name in named)}
        room -= sum(map(estimate, kept))
        for text in [*tables.values(), *metrics.values()]:
            if text not in kept and (size := estimate(text)) <= room:
                kept.add(text)
                room -= size
        return self._listed([t for t in tables.values() if t in kept], [t for t in metrics.values() if t in kept])

    def _listed(self, tables: list[str], metrics: list[str]) -> list[str]:
        return [say("data.tables"), *tables, *([say("data.metrics"), *metrics] if metrics else [])]

    def _likely_columns(self, name: str) -> list[str]:
        table, topics, columns = self.schema.tables[name], words.topics(self.said), self.schema.columns[name]
        needed = {table.time, *table.key, *(each for join in table.joins.values() for each in join.columns)}
        needed |= {field.name for field, _ in self.matches}
        needed |= {each for each in columns if words.named_by(topics, [each, self.settings.labels.get(each, "")])}
        kept = sorted(columns, key=lambda each: (each not in needed, each not in table.dimensions))[:MOST_COLUMNS]
        return [each for each in columns if each in kept]

    def _table(self, name: str, columns: list[str]) -> str:
        table, binding = self.schema.tables[name], self.warehouse.table(name)
        lines = [f"{spelt(name)}({', '.join(self._column(Field(name, each)) for each in columns)})"]
        lines += [table.description] if table.description else []
        lines += [say("data.key", key=", ".join(table.key))] if len(table.key) > 1 else []
        lines += [say("data.time", time=table.time)] if table.time else []
        if partition := binding.partition:
            lines += [say("data.partition", column=partition.name)]
        for alias, join in table.joins.items():
            other = join.table or alias
            pairs = zip(join.columns, self.schema.tables[other].key, strict=True)
            lines += [say("data.join", on=" AND ".join(f"{Field(name, a)} = {Field(other, b)}" for a, b in pairs))]
        lines += [say("data.derived", name=self._called(n), sql=sql) for n, sql in self.schema.derived(name).items()]
        return "\n  ".join(map(printable, lines))

    def _column(self, field: Field) -> str:
        kind = self.schema.columns[field.table][field.name]
        text = f"{self._called(field.name)} {_KINDS.get(kind, kind.lower())}"
        text += " key" if self.schema.tables[field.table].key == [field.name] else ""
        if field in self._searched and (values := self.schema.values(field)).are_few:
            text += f" [{','.join(map(literal, values.counts))}]"
        return text

    def _called(self, name: str) -> str:
        return f"{spelt(name)} /* {label} */" if (label := self.settings.labels.get(name)) else spelt(name)

    def _metric(self, name: str) -> str:
        metric = self.dictionary.metrics[name]
        text = f"{name} = {metric.sql}" + (f" FROM {metric.table}" if metric.table else "")
        text += f" WHERE {metric.where}" if metric.where else ""
        about = "; ".join(filter(None, [metric.label, *metric.synonyms, metric.description]))
        return printable(f"{text} -- {about}" if about else text)

    def _context(self) -> Iterator[str]:
        """In the order of need, since a prompt that is too long loses its end."""
        if any(table.time for table in self.schema.tables.values()) or words.cue("time", self.asked.question):
            yield say("data.today", today=f"{self.asked.today:%A %Y-%m-%d}", zone=self.settings.timezone)
        if self.matches:
            yield say("data.values", values=", ".join(f"{field} = {literal(value)}" for field, value in self.matches))
        turns = []
        for turn in self.earlier:
            query = turn.reply.written or (
                turn.reply.lookup and turn.reply.lookup.model_dump_json(exclude_defaults=True)
            )
            turns.append(say("data.earlier", question=turn.question, query=" ".join(str(query).split())))
        while len(turns) > 1 and estimate("".join(turns)) > MOST_TURN_TOKENS:
            del turns[0]
        yield from turns
        for example in self.examples:
            yield say("data.example", question=example.question, sql=" ".join(example.sql.split()))
