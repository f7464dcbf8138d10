"""A model at a specialist's desk. It has five tools, and code carries out each: there is no shell."""

import json
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, create_model

from fupan.errors import FupanError, InputError, suggest
from fupan.evidence import Clue, Evidence, Post
from fupan.grounding.binding import Ungrounded
from fupan.grounding.statements import ground_statement
from fupan.judgement import Author
from fupan.llm.door import Rejected, consult
from fupan.llm.history import History
from fupan.llm.tokens import cut
from fupan.llm.tracing import current, span
from fupan.llm.views import View
from fupan.team import prompts
from fupan.team.desk import Desk, page
from fupan.team.prompts import label, say
from fupan.team.specialists import Operation, perform
from fupan.workspace import Workspace

NOTE_EVERY, MOST_MISSTEPS, FEW_LEFT = 5, 3, 2
PREVIEW_SHARE, SKILLS_SHARE = 0.12, 0.08
HISTORY, BOARD = "history", "board"


class Value(BaseModel):
    name: str
    value: str | int | float | bool


class Read(BaseModel):
    tool: Literal["read"]
    handle: str
    skip: int = Field(0, ge=0)


class Report(BaseModel):
    tool: Literal["post"]
    result: str
    state: Literal["fault", "healthy", "fact"]
    statement: str
    upstream: str | None = None


class Done(BaseModel):
    tool: Literal["done"]


class Harness:
    """One task."""

    def __init__(self, desk: Desk, task: Post) -> None:
        assert task.assignment and desk.workspace.settings.model
        self.desk, self.task, self.assignment, self.model = desk, task, task.assignment, desk.workspace.settings.model
        self.specialist, self.board, self.allowance, self.inquiry = (
            desk.specialist,
            desk.board,
            desk.allowance,
            desk.inquiry,
        )
        rare = {name: _signature(each) for name, each in self.specialist.operations.items() if each.rare}
        self.on_request = self.specialist.skills | self.specialist.notes | rare
        self.shape, self.instructions = self._shape(), say("specialist", language=prompts.language_of(self.inquiry))
        self.shown, self.notes, self.made = "", list[str](), set[str]()
        self.posts: list[Post] = []

    def work(self) -> Author:
        """Who had the last word: the model, or the reason for which it could not."""
        most, missteps = self.allowance.limits.steps, 0
        for step in range(1, most + 1):
            if missteps >= MOST_MISSTEPS or not self.allowance.allows():
                break
            if (calls := model_calls_left(self.desk.workspace)) < 1:
                return "budget"
            view = self._view(min(most - step + 1, self.allowance.left, calls))
            name = self.specialist.name
            answer = consult(self.desk.workspace, name, self.instructions, view, self.shape, self._accept)
            if answer.value is None or isinstance(answer.value, Done) or not self.allowance.take():
                return answer.author
            missteps = 0 if self._act(answer.value) else missteps + 1
            if step % NOTE_EVERY == 0:
                self._note(step)
        return "model"

    def _shape(self) -> type[BaseModel]:
        def named(options: list[str]) -> Any:
            # Not a Literal: a provider that ignores the schema gets a refusal that is counted, and can go on.
            return Annotated[str, Field(json_schema_extra={"enum": list(options)})]

        operations = named(list(self.specialist.operations))
        run = create_model("Run", tool=Literal["run"], operation=operations, parameters=(list[Value], []))
        tools: Any = run | Read | Report | Done
        if self.on_request:
            tools |= create_model("Describe", tool=Literal["describe"], name=named(list(self.on_request)))
        return create_model("Step", action=Annotated[tools, Field(discriminator="tool")])

    def _view(self, left: int) -> View:
        self.posts, specialist, tokens = self.board.read(), self.specialist, self.model.prompt_tokens
        common = [f"- {_signature(each)}" for each in specialist.operations.values() if not each.rare]
        brief = say(
            "desk",
            brief=prompts.brief(self.inquiry, (self.assignment.start, self.assignment.end)),
            name=specialist.name,
            remit=specialist.remit,
            skills=cut("\n".join(specialist.skills.values()), int(tokens * SKILLS_SHARE)),
            operations="\n".join(common),
            on_request=", ".join(self.on_request) or "-",
        )
        ask = cut(self.assignment.question, prompts.REMARK_TOKENS)
        task = [say("assignment", subject=label(self.assignment.clues[0]), ask=ask)]
        task += [say("warning", left=left)] * (left <= FEW_LEFT or self.allowance.near)
        others = prompts.evidence_lines(
            post for post in self.posts if post.evidence and post.evidence.result not in self.desk.history
        )
        task += [self.shown] * bool(self.shown) + [say("board"), *others] * bool(others)
        history = History({"done": self.notes[-2:]}, tuple(self.desk.history.values()))
        return View(brief, prompts.remarks(self.posts), "\n".join(task), history, tokens)

    def _accept(self, reply: Any) -> Any:
        return self._evidence(reply.action) if isinstance(reply.action, Report) else reply.action

    def _act(self, action: Any) -> bool:
        """Whether it got anywhere."""
        tool = "post" if isinstance(action, Evidence) else action.tool
        try:
            with span(f"{self.specialist.name}: {tool}"):
                if (call := action.model_dump_json()) in self.made and tool in ("run", "post"):
                    self.shown = say("repeated")
                    return False
                self.made.add(call)
                self.shown = getattr(self, f"_{tool}")(action)
        except FupanError as error:
            if refused := tool == "run" and isinstance(error, InputError):
                self.allowance.refuse()
            self.shown = say("refused" if refused else "failed", reason=cut(str(error), prompts.POST_TOKENS))
            return False
        return True

    def _run(self, action: Any) -> str:
        given = {each.name: each.value for each in action.parameters}
        rows = perform(self.desk.workspace, self.specialist, action.operation, given, self.board.run)
        title = f"{action.operation} {json.dumps(given, ensure_ascii=False)}"
        return self._preview(self.desk.keep(title, rows), rows, 0)

    def _read(self, action: Read) -> str:
        rows: list[Any]
        if action.handle == HISTORY:
            rows = [entry.totals for entry in self.desk.history.values()]
        elif action.handle == BOARD:
            rows = prompts.evidence_lines(self.posts)
        else:
            rows = self._output(action.handle)
        return self._preview(action.handle, rows, action.skip)

    def _describe(self, action: Any) -> str:
        if action.name not in self.on_request:
            raise InputError(f'there is no note "{action.name}". {suggest(action.name, self.on_request)}')
        lines = [{"line": line} for line in self.on_request[action.name].splitlines() if line.strip()]
        self.desk.remember(
            output := self.board.keep(f"describe {action.name}", lines), self.on_request[action.name][:300]
        )
        return self._preview(output.id, lines, 0)

    def _post(self, evidence: Evidence) -> str:
        self.desk.post(self.task, evidence)
        return say("posted")

    def _preview(self, handle: str, rows: list[Any], skip: int) -> str:
        shown = page(rows, skip, int(self.model.prompt_tokens * PREVIEW_SHARE))
        return say("preview", handle=handle, count=len(rows), rows=shown)

    def _output(self, handle: str) -> list[dict[str, Any]]:
        """Its own, or one that evidence on the blackboard rests on."""
        shared = [post.evidence.result for post in self.posts if post.evidence and post.evidence.result]
        if handle not in (known := [*reversed(self.desk.history), *shared]):
            raise InputError(f'there is no result "{handle}". {suggest("", known)}')
        return self.board.output(handle)

    def _evidence(self, report: Report) -> Evidence:
        try:
            rows = self._output(report.result)
        except InputError as error:
            raise Rejected(str(error)) from None
        entry, subject = self.desk.history.get(report.result), self.assignment.clues[0]
        title = entry.totals.partition("] ")[2] if entry else report.result
        if title.startswith("describe "):
            raise Rejected(say("no_evidence"))
        source = f"{len(rows)} rows; {title}; {json.dumps(rows, ensure_ascii=False, default=str)}"
        try:
            statement = ground_statement(report.statement, source, [subject.name])
        except Ungrounded as problem:
            raise Rejected(str(problem)) from None
        kind, _, name = (report.upstream or "").partition(":")
        # A lead that the output does not show is left out, which costs less than asking again.
        leads = [Clue(kind=kind, name=name)] if kind in self.desk.kinds and name and name in source else []
        return Evidence(
            specialist=self.specialist.name,
            operation=title.partition(" ")[0],
            subject=subject,
            state=report.state,
            kind="observed",
            statement=statement,
            upstream=[clue for clue in leads if clue != subject],
            result=report.result,
            model=self.model.name,
        )

    def _note(self, step: int) -> None:
        found = sum(post.about == self.task.id and post.kind == "evidence" for post in self.board.read())
        subject = self.inquiry.name(self.assignment.clues[0])
        note = self.inquiry.voice.say("diagnosis_post.progress", name=subject, steps=step, found=found)
        self.notes.append(self.board.post(self.specialist.name, "progress", note, about=self.task.id).text)


def model_calls_left(workspace: Workspace) -> int:
    """The last is kept for the summary."""
    model = workspace.settings.model
    return model.budget.calls - current().spending.calls - 1 if model else 0


def _signature(operation: Operation) -> str:
    """Parameters that are settled by their only choice are left out."""
    parameters = [
        f"{name}{'' if each.required else '?'}: {'|'.join(each.choices) or each.type}"
        + f" ({each.description.rstrip('.')})" * bool(each.description and not each.choices)
        for name, each in operation.parameters.items()
        if each.choices != [each.default]
    ]
    return f"{operation.id}({', '.join(parameters)}): {operation.description}"
