"""Holding a model's statement to the evidence that it cites."""

import re
from collections.abc import Iterable, Iterator

from fupan.claims import Claim
from fupan.grounding.binding import Ungrounded
from fupan.grounding.quantities import find_quantities, masked, normalised

LONGEST = 500
_MARKUP = re.compile(r"://|www\.|</?[a-z!]|\]\(", re.IGNORECASE)


def ground_statement(text: str, source: str, names: Iterable[str] = ()) -> str:
    """The text, if each of its numbers, dates and times is in the source. It may round one, or give it in percent."""
    text, source = normalised(text), normalised(source)
    if not 0 < len(text) <= LONGEST or not any(map(str.isalpha, text)):
        raise Ungrounded("Write one or two short sentences.")
    if markup := _MARKUP.search(text):
        raise Ungrounded(f'Write plain text, without "{markup[0]}".')
    # An id such as app-20260302-0007 is a name, if the source has it.
    ids = [word for word in re.findall(r"[A-Za-z][\w.-]*\d[\w-]*", text, re.ASCII) if word in source]
    bare, claims = masked(text, [*names, *ids]), list(_claims(source))
    for quantity in find_quantities(bare):
        if not any(map(quantity.fits, claims)):
            written = text[quantity.start : quantity.end].strip()
            raise Ungrounded(f'"{written}" is not in the evidence that you cite. Copy its numbers, and compute none.')
        bare = bare[: quantity.start] + " " * (quantity.end - quantity.start) + bare[quantity.end :]
    for clock in re.findall(r"\d{1,2}:\d\d", bare):
        if clock.zfill(5) not in source:
            raise Ungrounded(f'"{clock}" is not in the evidence that you cite. Copy its times.')
    known = {digits.lstrip("0") for digits in re.findall(r"\d+", source)}
    if odd := next((digits for digits in re.findall(r"\d+", bare) if digits.lstrip("0") not in known), None):
        raise Ungrounded(f'"{odd}" is not in the evidence that you cite. Copy its dates.')
    return text


def _claims(source: str) -> Iterator[Claim]:
    """The parts of a date or a time are no quantities, so 09:15 does not vouch for 15 failures."""
    for each in find_quantities(source):
        if each.kind == "plain":
            yield Claim(value=each.value, style="number", method="observed")
            yield Claim(value=each.value, style="times", method="observed")  # As in "it failed 3 times".
            yield Claim(value=each.value if abs(each.value) < 1 else None, style="share", method="observed")
        elif each.kind == "times":
            yield Claim(value=each.value, style="times", method="observed")
        else:
            style = "share" if each.kind == "percent" else "change"
            yield Claim.model_validate(
                {"value": each.value / 100, "style": style, "unit": "percent", "method": "observed"}
            )
