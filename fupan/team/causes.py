"""Which fault explains which. Only one that lies upstream, and fits in time, reach and direction, is blamed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from fupan.evidence import Clue, Evidence, Post
from fupan.inspection.chains import LEAD
from fupan.team.blackboard import COORDINATOR
from fupan.team.lineage import Lineage

Chain = list[Post]
"""From an effect to its root cause."""
WAITING = ("incomplete", "late", "gap", "stuck", "slow")
"""Faults that say only that something was held up, and not by what."""
MOVED, DEPENDS, UNREADABLE, UNLINKED = "moved", "depends", "unreadable", "unlinked"
LEAST_EXPLAINED = 0.25


def of(post: Post) -> Evidence:
    assert post.evidence
    return post.evidence


class Causes:
    def __init__(self, posts: Sequence[Post], lineage: Lineage) -> None:
        self.lineage, self._best = lineage, dict[int, Chain]()
        askings = [post for post in posts if post.assignment and post.assignment.specialist == COORDINATOR]
        # When a remark corrects the time or the rows, what was found before it no longer answers the question.
        frames = [(each.start, each.end, each.scope) for each in (post.assignment for post in askings) if each]
        self.askings = [post for post, frame in zip(askings, frames, strict=True) if frame == frames[-1]]
        # Threads post in any order, but each task's own evidence comes in its order of importance.
        current = (post for post in posts if post.evidence and post.id > self.askings[0].id)
        self.posts = sorted(current, key=lambda post: (post.about or 0, post.id))
        self._about: dict[Clue, list[Post]] = defaultdict(list)
        for post in self.posts:
            self._about[of(post).subject].append(post)

    @property
    def asked(self) -> list[Clue]:
        return list(dict.fromkeys(clue for post in self.askings if post.assignment for clue in post.assignment.clues))

    def answer(self) -> Chain:
        """For the question's own subjects, or else for a remark's. What still goes on comes before what is over."""
        for post in self.askings:
            assert post.assignment
            if chains := [chain for clue in post.assignment.clues for chain in self._explaining(clue)]:
                return min(chains, key=lambda each: (of(each[0]).until is not None, is_business(each), _rank(each)))
        return []

    def chain(self, fault: Post) -> Chain:
        """Empty for a tentative fault that nothing upstream explains."""
        if fault.id not in self._best:
            evidence, self._best[fault.id] = of(fault), []  # A circle of clues ends here.
            deeper = list(self._behind(evidence.subject, evidence, {evidence.subject}))
            if deeper or not evidence.tentative:
                self._best[fault.id] = [fault, *min(deeper, key=_rank, default=[])]
        return self._best[fault.id]

    def with_state(self, subject: Clue, state: str) -> list[Post]:
        """A model's reading counts only where code has reached no verdict."""
        posts = self._about.get(subject, [])
        judged = any(of(post).state in ("fault", "healthy") and not of(post).model for post in posts)
        return [post for post in posts if of(post).state == state and not (judged and of(post).model)]

    def is_sound(self, subject: Clue) -> bool:
        """Whether it was checked in full, whatever was found."""
        doubts = [post for post in self.with_state(subject, "unknown") if of(post).kind != UNLINKED]
        return bool(self.with_state(subject, "healthy") or self.with_state(subject, "fault")) and not doubts

    def upstream(self, subject: Clue, fault: Evidence | None = None) -> list[Clue]:
        """A fault that names some of its subject's tables rules out the others."""
        own = [of(post) for post in self._about.get(subject, [])]
        named = list(fault.upstream) if fault and fault.subject == subject else []
        kinds = {clue.kind for clue in named}
        named += [
            clue
            for each in own
            if each.kind in (DEPENDS, UNREADABLE) or (each.model and each.state == "fault")
            for clue in each.upstream
        ]
        return list(
            dict.fromkeys([*named, *(clue for clue in self.lineage.upstream(subject) if clue.kind not in kinds)])
        )

    def _explaining(self, subject: Clue) -> list[Chain]:
        if chains := list(filter(None, map(self.chain, self.with_state(subject, "fault")))):
            # Its specialist knows best which of its faults matters most.
            return [min(chains, key=lambda each: of(each[0]).until is not None)]
        behind = list(self._behind(subject, None, {subject}))
        if not self.with_state(subject, "healthy"):
            return [[*self._unreadable(subject), *each] for each in behind]
        # Duplicated rows distort a metric even if its noise hides that.
        return [each for each in behind if subject in (of(each[0]).affects or ()) and not is_waiting(of(each[0]))]

    def _behind(self, subject: Clue, effect: Evidence | None, passed: set[Clue]) -> Iterator[Chain]:
        """Blame passes through what could not be checked, and stops at what is healthy."""
        for clue in self.upstream(subject, effect):
            faults = self.with_state(clue, "fault")
            fitting = (self.chain(post) for post in faults if _fits(of(post), subject, effect))
            if chain := next(filter(None, fitting), None):
                yield chain
            elif not (faults or self.with_state(clue, "healthy") or clue in passed):
                passed.add(clue)
                yield from ([*self._unreadable(clue), *each] for each in self._behind(clue, effect, passed))

    def _unreadable(self, subject: Clue) -> Chain:
        """That it could not be read is a symptom, once something upstream explains it."""
        return [post for post in self.with_state(subject, "unknown") if of(post).kind == UNREADABLE][:1]


def is_business(chain: Chain) -> bool:
    return of(chain[-1]).kind == MOVED


def is_waiting(fault: Evidence) -> bool:
    return fault.kind.partition("_")[0] in WAITING


def _fits(cause: Evidence, subject: Clue, effect: Evidence | None) -> bool:
    if cause.affects is not None and subject not in cause.affects:
        return False
    if effect is None:
        return True
    too_early = cause.until and effect.at and cause.until <= effect.at - LEAD
    too_late = cause.at and effect.until and cause.at >= effect.until
    # Hours whose rows are missing are not judged, so they are never why the others moved.
    unjudged = effect.kind == MOVED and is_waiting(cause) and cause.subject.kind == "table"
    # Past a doubling, the effect's size is mostly the noise of a few rows.
    too_small = cause.size and effect.size and cause.size < min(effect.size, 1) * LEAST_EXPLAINED
    return not (too_early or too_late or unjudged or too_small or cause.direction * effect.direction < 0)


def _rank(chain: Chain) -> tuple[bool, int, datetime]:
    root = of(chain[-1])
    return is_waiting(root), -len(chain), root.at or datetime.max.replace(tzinfo=UTC)
