"""The rounds of tuning. Proposals come from some cases, and the others tell whether they hold."""

import logging
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from hashlib import sha256

from fupan.errors import InputError
from fupan.evaluation.attempts import Attempt
from fupan.evaluation.cases import load_cases
from fupan.evaluation.evaluating import remembered_pins
from fupan.evaluation.questions import Examiner
from fupan.evaluation.scores import RANKS, typical, worsened
from fupan.evaluation.suite import Desk, Suite, open_desk, prepare, repeats_for
from fupan.evaluation.tuning import rules
from fupan.evaluation.tuning.advising import advise
from fupan.evaluation.tuning.proposals import Proposal, Verdict, applied
from fupan.evaluation.tuning.snapshots import Round, Snapshots, Stop, Tally, Tuning, read_text
from fupan.evaluation.tuning.vetting import objection
from fupan.store.runs import new_run
from fupan.warehouse.door import Results
from fupan.workspace import Workspace

progress = logging.getLogger("fupan.progress")


@dataclass(frozen=True)
class State:
    workspace: Workspace
    text: str
    attempts: dict[str, Attempt]


@dataclass
class Tuner:
    suite: Suite
    repeats: int
    results: Results
    """Tuning changes only words, so the same SQL gives the same rows in every round."""
    unseen: set[str] = field(default_factory=set)
    tried: dict[tuple[str, str, str], Proposal] = field(default_factory=dict)
    asked: set[tuple[str, str | None, tuple[str, ...]]] = field(default_factory=set)
    silences: Counter[str] = field(default_factory=Counter)

    def run(self, workspace: Workspace, names: Collection[str] | None = None) -> dict[str, Attempt]:
        chosen = [pair for pair in self.suite.judges if names is None or pair[0].name in names]
        with open_desk(workspace, results=self.results) as desk:
            return typical(Suite(chosen).run(desk, self.repeats))

    def round(self, start: State) -> State:
        state, kept = start, list[Proposal]()
        for filed, examiner in self.suite.judges:
            failed = state.attempts[filed.name]
            trouble = (filed.name, failed.failure, tuple(failed.unknown))
            # A changed definition is for a person to judge, and an outage says nothing of the dictionary.
            if filed.name in self.unseen or failed.failure in (None, "definition", "service") or trouble in self.asked:
                continue
            assert isinstance(examiner, Examiner)
            self.asked.add(trouble)
            with open_desk(state.workspace, results=self.results) as desk:
                for together in self._proposals(desk, examiner, failed):
                    if all(each.identity in self.tried for each in together):
                        continue
                    verdict, cases, state = self._try(desk, state, examiner, together)
                    self._note(together, verdict, cases)
                    kept += together * (verdict == "kept")
                    if not state.attempts[filed.name].failure:
                        break
        return self._held(start, state, kept) if kept else start

    def tally(self, state: State, number: int) -> Round:
        def count(unseen: bool) -> Tally:
            counts = Counter(each.outcome for name, each in state.attempts.items() if (name in self.unseen) == unseen)
            return Tally(right=counts["right"], wrong=counts["wrong"], refused=counts["refused"])

        return Round(number=number, seen=count(False), unseen=count(True))

    def _proposals(self, desk: Desk, examiner: Examiner, failed: Attempt) -> Iterator[list[Proposal]]:
        """The model is asked only if the rules' proposals leave the case failing."""
        warehouse = desk(examiner.case.role)
        yield from rules.propose(warehouse, examiner, failed)
        if (answer := advise(warehouse, examiner.case, failed)).author not in ("model", "absent"):
            self.silences[answer.author] += 1
        yield from ([each] for each in answer.value or [])

    def _note(self, proposals: list[Proposal], verdict: Verdict, cases: list[str]) -> None:
        self.tried |= {
            each.identity: each.model_copy(update={"verdict": verdict, "cases": cases}) for each in proposals
        }

    def _try(
        self, desk: Desk, state: State, examiner: Examiner, together: list[Proposal]
    ) -> tuple[Verdict, list[str], State]:
        """On the seen cases that they can bear on. With those that they mend, or make worse."""
        workspace, text = state.workspace, state.text
        for proposal in together:
            if verdict := objection(desk(None), examiner, proposal):
                return verdict, [], state
            try:
                workspace, text = applied(workspace, text, proposal)
            except InputError:
                return "shared", [], state
        seen = [each for each in state.attempts.values() if each.case not in self.unseen]
        after = self.run(workspace, [each.case for each in seen if any(_bears_on(one, each) for one in together)])
        if worse := worsened(seen, after.values()):
            return "conflicts", [each.case for each in worse], state
        mended = [name for name, now in after.items() if RANKS[now.outcome] > RANKS[state.attempts[name].outcome]]
        # An example is the answer to its own case.
        if together[0].kind == "example" and mended == [together[0].case]:
            return "memorises", [], state
        return ("kept", mended, State(workspace, text, state.attempts | after)) if mended else ("useless", [], state)

    def _held(self, start: State, state: State, kept: list[Proposal]) -> State:
        """Scored on every case. What makes one worse is rolled back, and the rest is scored again."""
        while kept:
            after = self.run(state.workspace)
            if not (worse := [each.case for each in worsened(start.attempts.values(), after.values())]):
                return State(state.workspace, state.text, after)
            # Where none does it alone, they do it together.
            blamed = [each for each in kept if len(kept) > 1 and self._harms(start, each, worse)] or kept
            self._note(blamed, "rolled_back", worse)
            kept, state = [each for each in kept if each not in blamed], start
            for each in kept:
                state = State(*applied(state.workspace, state.text, each), start.attempts)
        return start

    def _harms(self, start: State, proposal: Proposal, names: list[str]) -> bool:
        alone, _ = applied(start.workspace, start.text, proposal)
        return bool(worsened(start.attempts.values(), self.run(alone, names).values()))


def tune(workspace: Workspace, rounds: int, target: float | None = None, repeats: int | None = None) -> Tuning:
    """It leaves fupan.yaml as it is."""
    text = read_text(workspace)
    workspace, goal = Workspace.of(workspace.root, text.encode()), workspace.settings.evaluation
    cases, target = load_cases(workspace), goal.target if target is None else target
    with open_desk(workspace, results=(results := Results())) as desk:
        suite = prepare(desk, cases, remembered_pins(workspace, cases))
    if not suite.judges:
        return Tuning(stopped="no_cases", broken=list(suite.broken.values()))
    tuner = Tuner(suite, repeats_for(workspace, repeats), results)
    first = state = State(workspace, text, tuner.run(workspace))
    tuner.unseen = held_out(state.attempts.values())
    snapshots = Snapshots(workspace, new_run(datetime.now(workspace.settings.zone)))
    history, stopped = [snapshots.keep(tuner.tally(state, 0), text)], None
    while not (stopped := stopped or _stop(history, target, goal.wrong, rounds)):
        progress.info("round %d", len(history))
        if (after := tuner.round(state)).text == state.text:
            stopped = "plateau"
        else:
            history.append(snapshots.keep(tuner.tally(state := after, len(history)), state.text))
    return snapshots.finish(
        Tuning(
            run=snapshots.run,
            stopped=stopped,
            failures=dict(Counter(each.failure for each in first.attempts.values() if each.failure).most_common()),
            rounds=history,
            unseen=sorted(tuner.unseen),
            proposals=list(tuner.tried.values()),
            remaining=[each for each in state.attempts.values() if each.failure],
            unanswered=dict(tuner.silences),
            broken=list(suite.broken.values()),
        )
    )


def held_out(attempts: Collection[Attempt]) -> set[str]:
    """By lot: a third of the failing cases, to show a gain, and half of the passing ones, to show a loss."""
    drawn = sorted(attempts, key=lambda each: sha256(each.case.encode()).digest())
    failing, passing = ([each.case for each in drawn if bool(each.failure) == fails] for fails in (True, False))
    return {*failing[2::3], *passing[::2]}


def _bears_on(proposal: Proposal, attempt: Attempt) -> bool:
    if proposal.is_word:
        return proposal.text.casefold().removesuffix("s") in attempt.asked.casefold()
    return bool(attempt.failure) and attempt.tier != "metric"


def _stop(history: list[Round], target: float, wrong: float, rounds: int) -> Stop | None:
    parts = [part for part in (history[-1].seen, history[-1].unseen) if part.cases]
    if all(part.right >= target * part.cases - 1e-9 and part.wrong <= wrong * part.cases for part in parts):
        return "target"
    return "rounds" if len(history) > rounds else None
