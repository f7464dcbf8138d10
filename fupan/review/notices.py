"""What owners are told about their actions."""

from collections.abc import Sequence
from typing import Literal

from sqlalchemy import Connection

from fupan.cases import Action
from fupan.messages import Item, Message, withheld
from fupan.settings import Settings
from fupan.store import outbox
from fupan.store.visibility import may_see
from fupan.voice import Voice
from fupan.workspace import Workspace

News = Literal["assigned", "overdue", "measured"]


def tell_owners(store: Connection, workspace: Workspace, news: News, actions: Sequence[Action]) -> None:
    """Queue one message for each owner and channel, in the caller's transaction."""
    settings = workspace.settings
    for name, owner in settings.owners.items():
        if not (own := [action for action in actions if action.owner == name]):
            continue
        for channel in owner.notify:
            language = (channel in settings.channels and settings.channels[channel].language) or settings.language
            voice = Voice(settings.speaking(language), year=0)
            hearer = workspace.heard_by(channel)
            items = [
                _item(workspace, voice, news, action)
                if may_see(store, action.run, hearer)
                else withheld(f"#{action.id}", language)
                for action in own
            ]
            title = voice.say(f"action_news.{news}", owner=name)
            message = Message(title=title, items=items, link=items[0].link, language=language)
            outbox.post(store, f"action/{own[0].id}/{own[0].assignments}/{news}", channel, message)


def describe_outcome(settings: Settings, action: Action) -> str:
    """Empty until the action has been measured."""
    if not (found := action.measurement):
        return ""
    voice = Voice(settings, year=0)
    figures = voice.say(
        "action_outcome.figures",
        metric=voice.scoped(action.metric or "", action.segment),
        before=voice.number(found.before),
        after=voice.number(found.after),
        week_before=voice.period(found.week_before),
        week_after=voice.period(found.week_after),
    )
    return voice.sentences([voice.say(f"action_outcome.{found.doubt or found.outcome}"), figures])


def _item(workspace: Workspace, voice: Voice, news: News, action: Action) -> Item:
    if news == "measured":
        detail = describe_outcome(voice.settings, action)
    else:
        detail = voice.say(f"action_news.{action.state}", id=action.id, due=action.due)
    return Item(
        headline=voice.say("action_news.headline", id=action.id, text=action.text),
        details=[detail],
        link=workspace.link(workspace.root / "reports" / f"{action.run}.html"),
        data=action.model_dump(mode="json", include={"id", "run", "metric", "segment", "owner", "due", "state"})
        | {"news": news, "outcome": action.measurement and action.measurement.outcome},
    )
