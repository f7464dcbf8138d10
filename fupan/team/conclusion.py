"""The last step, which reads the blackboard and asks no service. Every statement cites its posts."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta

from fupan.evidence import Clue, Conclusion, Evidence, Finding, Moment, Outcome, Post, RootCause
from fupan.periods import Period
from fupan.team.causes import DEPENDS, UNLINKED, Causes, is_business, is_waiting, of
from fupan.team.inquiry import Inquiry
from fupan.team.lineage import lineage_of
from fupan.wording import shell_word

MOST_TOLD = 4


class Concluder:
    def __init__(self, inquiry: Inquiry, posts: Sequence[Post]) -> None:
        self.inquiry, self.voice, self.posts = inquiry, inquiry.voice, posts
        self.causes = causes = Causes(posts, lineage_of(inquiry.workspace))
        self.chain = causes.answer()
        self.root = self.chain[-1] if self.chain else None
        self.faults = [post for post in causes.posts if post in causes.with_state(of(post).subject, "fault")]
        self.effects = [post for post in self.faults if post != self.root and self.root in causes.chain(post)]
        self.others = [post for post in self.faults if causes.chain(post) and self.root not in causes.chain(post)]
        self.doubtful = [post for post in self.faults if not causes.chain(post)]
        troubled = {of(post).subject for post in self.faults}
        self.unknown = [post for post in causes.posts if of(post).state == "unknown" and post not in self.chain]
        self.healthy = [post for post in causes.posts if post in causes.with_state(of(post).subject, "healthy")]
        self.clean = [post for post in self.healthy if of(post).subject not in troubled]
        self.subjects = [of(self.root).subject] if self.root else causes.asked
        self.sources = [clue for subject in self.subjects for clue in causes.upstream(subject)]
        self.outcome = self._outcome()

    def conclude(self) -> Conclusion:
        corrections, caveats = list(self._corrections()), list(self._caveats())
        told = [*corrections, *self._summary(), *caveats]
        return Conclusion(
            outcome=self.outcome,
            summary=self._joined(each.statement for each in told),
            citations=list(dict.fromkeys(id for each in told for id in each.citations)),
            corrections=corrections,
            caveats=caveats,
            root_cause=self._root_cause(),
            chain=_told(reversed(self.chain)),
            reach=list(self._reach()),
            timeline=sorted(self._timeline(), key=lambda moment: moment.at),
            next_steps=_merged(self._next_steps()),
            to_check=_merged(self._to_check()),
            also_found=_told(self.others),
            ruled_out=_told(self.clean),
        )

    def _outcome(self) -> Outcome:
        causes = self.causes
        if not self.root:
            sound = all(causes.is_sound(clue) for clue in causes.asked)
            unreached = any(of(post).kind == "unreached" for post in self.unknown)
            doubted = any(of(post).subject in causes.asked for post in self.doubtful)
            return "healthy" if sound and causes.asked and not (unreached or doubted or self._gone()) else "unclear"
        if not is_business(self.chain):
            return "fault"
        return "business" if all(map(causes.is_sound, self.sources)) and not self._gone() else "unclear"

    def _gone(self) -> list[Post]:
        """Only a healthy load tells a city that closed from one whose rows were lost."""

        def well_loaded(table: Clue) -> bool:
            loads = [each for each in self.causes.upstream(table) if each.kind != "connection"]
            return bool(loads) and all(self.causes.with_state(each, "healthy") for each in loads)

        def matters(gone: Evidence) -> bool:
            read = gone.affects is None or any(subject in gone.affects for subject in self.subjects)
            return gone.subject in self.subjects or (gone.subject in self.sources and read)

        gone = (post for post in self.doubtful if of(post).kind == "partial" and matters(of(post)))
        return [post for post in gone if not well_loaded(of(post).subject)]

    def _root_cause(self) -> RootCause | None:
        if not self.root or self.outcome == "unclear":
            return None
        evidence = of(self.root)
        if self.outcome == "fault":
            cited = [self.root.id]
            return RootCause(statement=self.root.text, citations=cited, subject=evidence.subject, kind=evidence.kind)
        sound = [post.id for post in self.healthy if of(post).subject in self.sources]
        said = self._joined([self.root.text, self.voice.say("diagnosis_summary.business")])
        return RootCause(statement=said, citations=[self.root.id, *sound], subject=evidence.subject, kind="business")

    def _corrections(self) -> Iterator[Finding]:
        said, asking = self.inquiry.said, self.causes.askings[0]
        # A remark that names the rows anew has put the question right.
        if asking.assignment and asking.assignment.scope == self.inquiry.scope:
            rows = self.voice.segment(self.inquiry.scope) if self.inquiry.scope else None
            if said.strangers:
                words = self.voice.listed(
                    self.voice.say("diagnosis_summary.quoted", words=each) for each in said.strangers
                )
                yield self._say("strangers_in" if rows else "strangers", [asking], words=words, rows=rows)
            if said.excludes:
                yield self._say("excludes", [asking])
        yield from _told(post for post in self.causes.posts if of(post).kind == "contrary")

    def _summary(self) -> Iterator[Finding]:
        cause, asked = self._root_cause(), self.causes.askings[0]
        if cause and self.outcome == "fault":
            yield Finding(
                statement=self.voice.say("diagnosis_summary.fault", cause=cause.statement), citations=cause.citations
            )
            if effects := self.chain[-2::-1][-MOST_TOLD:]:
                yield self._say("so", effects, effects=self._joined(post.text for post in effects))
            if of(self.chain[0]).subject not in self.causes.asked:
                yield from _told([post for post in self.clean if of(post).subject in self.causes.asked][:MOST_TOLD])
        elif cause:
            yield cause
            yield from _told(self._where([self.chain[0]]))
        else:
            names, gone = self.voice.listed(map(self.inquiry.name, self.causes.asked), 6), self._gone()
            yield from (
                [*_told(gone), self._say("gone", gone)] if gone else [self._say(self.outcome, [asked], names=names)]
            )
            seen = (*self.chain, *self.doubtful, *self.unknown, *self.clean)
            own = [post for post in seen if of(post).subject in self.causes.asked and post not in gone]
            doubts = [post for post in self.unknown if of(post).subject in self.sources]
            if len(self.causes.asked) <= MOST_TOLD or self.outcome == "unclear":
                yield from _told([*own, *doubts][:MOST_TOLD])

    def _caveats(self) -> Iterator[Finding]:
        cause = self._root_cause()
        about = {cause.subject} if cause else set(self.causes.asked)
        read = (
            post for post in self.causes.posts if of(post).model and of(post).state == "fault" and post != self.root
        )
        for post in [post for post in read if of(post).subject in about][:1]:
            yield self._say("adds", [post], model=of(post).model, text=post.text)
        symptom = [of(post).subject for post in self.chain[:1]]
        if others := [post for post in self.others if of(post).subject not in symptom]:
            yield self._say("others" if cause else "elsewhere", others, names=self._names(others))
        doubts = [post for post in (*self.doubtful, *self.unknown) if of(post).kind != UNLINKED]
        if self.outcome != "unclear" and doubts:
            yield self._say("unknown", doubts, names=self._names(doubts))
        if stopped := [post for post in self.posts if post.kind == "stopped"]:
            yield self._say("stopped", stopped)
        if not self.inquiry.clues and len(self.causes.askings) == 1:
            yield self._say("unnamed", self.causes.askings)

    def _reach(self) -> Iterator[Finding]:
        hit = [*self.chain[-2::-1], *self.effects, *self.chain[-1:] * is_business(self.chain)] if self.chain else []
        yield from _told([*hit, *self._where(hit)])
        seen = {of(post).subject for post in self.causes.posts}
        for post in [*self.chain[-1:], *self.effects]:
            if unseen := [clue for clue in of(post).affects or () if clue not in seen]:
                seen |= set(unseen)
                yield self._say("exposed", [post], names=self.voice.listed(map(self.inquiry.name, unseen), 12))

    def _where(self, posts: Sequence[Post]) -> list[Post]:
        moved = {of(post).subject for post in posts if is_business([post])}
        return [post for post in self.causes.posts if of(post).kind == "reach" and of(post).subject in moved]

    def _timeline(self) -> Iterator[Moment]:
        facts = [post for post in self.causes.posts if of(post).state == "fact"]
        for post in dict.fromkeys(post.id for post in (*reversed(self.chain), *self.faults, *facts)):
            evidence = of(self.posts[post - 1])
            if evidence.at:
                yield Moment(at=evidence.at, statement=evidence.statement, citations=[post])
            if evidence.until:
                said = self.voice.say("diagnosis_summary.over", name=self.inquiry.name(evidence.subject))
                yield Moment(at=evidence.until, statement=said, citations=[post])
        for remark in (post for post in self.posts if post.kind == "remark"):
            said = self.voice.say("diagnosis_summary.remark", user=remark.author, text=remark.text)
            yield Moment(at=remark.at, statement=said, citations=[remark.id])

    def _next_steps(self) -> Iterator[Finding]:
        for post in (*reversed(self.chain), *self.effects, *self._gone(), *self.others):
            if step := of(post).next_step:
                yield Finding(statement=step, citations=[post.id])
        if self.root and self.outcome == "business":
            yield self._retro("retro", self.root)
            yield from _told(post for post in self.causes.posts if of(post).kind == "precedent")
        elif self.root and self.outcome == "fault":
            yield self._say("again", [self.root])
        elif self.outcome == "healthy":
            steady = (post for post in self.causes.posts if of(post).kind == "steady")
            yield from (
                self._retro("deeper", post) for post in steady if of(post).subject.name in self.inquiry.said.ways
            )

    def _retro(self, key: str, post: Post) -> Finding:
        zone, asked = self.inquiry.workspace.settings.zone, self.causes.askings[0].assignment
        assert asked
        first, last = max(of(post).at or asked.start, asked.start), asked.end - timedelta(seconds=1)
        period = Period(min(first, last).astimezone(zone).date(), last.astimezone(zone).date())
        return self._say(key, [post], metric=shell_word(of(post).subject.name), period=period)

    def _to_check(self) -> Iterator[Finding]:
        causes = self.causes
        for post in self.unknown:
            yield Finding(statement=self._joined([post.text, of(post).next_step or ""]), citations=[post.id])
        unlinked = [of(post).subject for post in self.unknown if of(post).kind == UNLINKED]
        if (
            self.root
            and self.outcome == "fault"
            and is_waiting(of(self.root))
            and of(self.root).subject not in unlinked
        ):
            yield self._say("why", [self.root], name=self.inquiry.name(of(self.root).subject))
        for post in causes.posts:
            if (evidence := of(post)).state == "fault" and evidence.model:
                yield self._say("model", [post], model=evidence.model, text=post.text)
            elif post in self.doubtful:
                yield self._say("tentative", [post], text=post.text)
        behind = {clue for source in self.sources for clue in causes.upstream(source)}
        if self.outcome == "business" and (near := [post for post in self.others if of(post).subject in behind]):
            yield self._say("near", near, names=self._names(near))
        taken = {post.about for post in self.posts if post.kind == "task"}
        for remark in (post for post in self.posts if post.kind == "remark" and post.id not in taken):
            yield self._say("unheeded", [remark], user=remark.author, text=remark.text)
        for problem in causes.lineage.problems:
            yield self._say("chain", causes.askings[:1], reason=problem)

    def _say(self, key: str, posts: Iterable[Post], **words: object) -> Finding:
        said = self.voice.say(f"diagnosis_summary.{key}", **words)
        return Finding(statement=said, citations=[post.id for post in posts])

    def _names(self, posts: Iterable[Post]) -> str:
        subjects = dict.fromkeys(of(post).subject for post in posts if of(post).kind != DEPENDS)
        return self.voice.listed(map(self.inquiry.name, subjects), 6)

    def _joined(self, sentences: Iterable[str]) -> str:
        """A line of a log brings no full stop."""
        ended = (
            each if each[-1] in ".。!！?？…" else each + self.voice.phrase("diagnosis.stop")
            for each in sentences
            if each
        )
        return self.voice.phrase("value.between_sentences").join(ended)


def _told(posts: Iterable[Post]) -> list[Finding]:
    return _merged(Finding(statement=post.text, citations=[post.id]) for post in posts)


def _merged(findings: Iterable[Finding]) -> list[Finding]:
    cited: dict[str, list[int]] = {}
    for each in findings:
        cited[each.statement] = list(dict.fromkeys([*cited.get(each.statement, []), *each.citations]))
    return [Finding(statement=statement, citations=ids) for statement, ids in cited.items()]
