"""What an investigation has done so far, told in as many tokens as there is room for."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from fupan.llm.tables import Table
from fupan.llm.tokens import cut, estimate
from fupan.llm.wording import block, inert, say
from fupan.wording import printable

SMALL_ROWS = 30
MOVERS_OF_LATEST = 10
MOVERS = 3
FINDING_TOKENS = (200, 80)
"""Shorter than this, a finding says nothing, and fewer whole ones serve better."""
NOTE_TOKENS = 80
MEMORY_SHARE = LATEST_SHARE = 0.3


@dataclass(frozen=True)
class Entry:
    """A call with its result. Each of its forms tells of both, so no compaction can part them."""

    id: str
    latest: str
    summary: str
    short: str
    totals: str
    finding: str

    @classmethod
    def of(cls, table: Table) -> Self:
        heading, movers = table.heading(), table.movers(MOVERS_OF_LATEST)
        finding = printable(table.finding or "").strip()
        ending = f"\n{say('result.finding', finding=finding)}" if finding else ""

        def largest(most: int) -> str:
            shown = movers[:most]
            mark = say("result.largest", column=table.value) + " " if len(shown) < len(table.rows) else ""
            return heading + (f"\n{mark}{'; '.join(shown)}" if shown else "") + ending

        if len(table.rows) <= SMALL_ROWS or not movers:
            latest = table.preview(SMALL_ROWS) + ending
        else:
            latest = largest(MOVERS_OF_LATEST)
        return cls(table.id, *map(inert, (latest, largest(MOVERS), largest(1), heading + ending, finding)))


@dataclass(frozen=True)
class History:
    memory: Mapping[str, Sequence[str]]
    entries: Sequence[Entry]

    def in_full(self) -> str:
        return self._memory(None) + block("results", "\n".join(self._uncompacted()))

    def least(self) -> int:
        """The tokens that the working memory and every finding need."""
        return estimate(self._memory(None) + block("results", "\n".join(map(_bare, self.entries))))

    def compacted(self, room: int) -> str:
        whole = self.least() <= room
        memory = self._memory(None if whole else int(room * MEMORY_SHARE) if self.entries else room)
        room -= estimate(memory) + estimate(block("results", "."))
        lines = self._uncompacted()
        sizes = [estimate(line) + 1 for line in lines]
        for index, line in self._economies():
            if sum(sizes) <= room:
                break
            if (size := estimate(line) + 1) < sizes[index]:
                lines[index], sizes[index] = line, size
        if sum(sizes) > room:
            lines = self._fewer(lines, sizes, room)
        return memory + block("results", "\n".join(lines))

    def _uncompacted(self) -> list[str]:
        return [entry.summary for entry in self.entries[:-1]] + [entry.latest for entry in self.entries[-1:]]

    def _economies(self) -> Iterator[tuple[int, str]]:
        """Shorter forms, in the order in which they are taken: older before newer, and findings last."""
        entries = list(enumerate(self.entries))
        older, latest = entries[:-1], entries[-1:]
        yield from ((index, entry.short) for index, entry in older)
        yield from ((index, entry.summary) for index, entry in latest)
        yield from ((index, entry.totals) for index, entry in older)
        yield from ((index, _bare(entry)) for index, entry in older if not entry.finding)
        yield from ((index, _bare(entry)) for index, entry in older)
        for index, entry in latest:
            yield from ((index, form) for form in (entry.short, entry.totals, _bare(entry)))
        for most in FINDING_TOKENS:
            yield from ((index, cut(_bare(entry), most)) for index, entry in entries[1:] + entries[:1])

    def _fewer(self, lines: list[str], sizes: list[int], room: int) -> list[str]:
        """The last resort. The first finding stays, then the latest result, then findings from the newest back."""
        entries = self.entries
        found = [index for index, entry in enumerate(entries) if entry.finding]
        widest = max((entry.id for entry in entries), key=estimate, default="")
        room -= estimate(say("result.omitted", count=len(lines), first=widest, last=widest, findings=len(lines))) + 1
        if room < 0 or not entries:
            return []
        # If findings must go anyway, the model had better see what it has just asked for.
        latest = entries[-1]
        for form in (latest.short, latest.summary, latest.latest):
            if (size := estimate(form) + 1) <= room * LATEST_SHARE:
                lines[-1], sizes[-1] = form, size
        kept = set()
        for index in dict.fromkeys([*found[:1], len(entries) - 1, *reversed(found)]):
            if sizes[index] <= room:
                kept.add(index)
                room -= sizes[index]
        gone = [entry for index, entry in enumerate(entries) if index not in kept]
        findings = sum(bool(entry.finding) for entry in gone)
        mark = say("result.omitted", count=len(gone), first=gone[0].id, last=gone[-1].id, findings=findings)
        return [mark, *(lines[index] for index in sorted(kept))]

    def _memory(self, room: int | None) -> str:
        """Short of room, the oldest notes go: first of what is done, which the results also tell."""
        notes = {part: [inert(printable(note)) for note in each] for part, each in self.memory.items() if each}
        if room is not None:
            frame = "".join(f"{say(f'memory.{part}')}\n{say('memory.omitted', count=99999)}\n" for part in notes)
            if (room := room - estimate(block("memory", frame))) < 0:
                return ""
        sections: list[str] = []
        for part in reversed(notes):
            lines: list[str] = []
            # What is next is in order of urgency, and the others in order of time.
            for note in notes[part] if part == "next" else reversed(notes[part]):
                line = f"- {note if room is None else cut(note, NOTE_TOKENS)}"
                if room is not None:
                    if estimate(line) + 1 > room:
                        break
                    room -= estimate(line) + 1
                lines.append(line)
            mark = [say("memory.omitted", count=count)] if (count := len(notes[part]) - len(lines)) else []
            sections[:0] = [say(f"memory.{part}"), *(lines + mark if part == "next" else mark + lines[::-1])]
        return block("memory", "\n".join(sections))


def _bare(entry: Entry) -> str:
    return f"[{entry.id}] {entry.finding}".strip()
