"""Builds HTML in which everything is text unless it was built here."""

from __future__ import annotations

from collections.abc import Iterable
from html import escape

from ..common.text import visible


class Html(str):
    """Markup that is safe as it is."""


def tag(name: str, *children: object, **attributes: object) -> Html:
    """A name such as "td.number.dim" gives classes. Children may be nested iterables; None is left out."""
    name, *classes = name.split(".")
    given = {"class": " ".join(filter(None, classes)) or None, **attributes}
    pairs = "".join(f' {key}="{escape(visible(str(value)))}"' for key, value in given.items() if value is not None)
    return Html(f"<{name}{pairs}>{join(children)}</{name}>")


def join(content: object) -> Html:
    if content is None or isinstance(content, Html):
        return content or Html()
    if isinstance(content, Iterable) and not isinstance(content, str):
        return Html("".join(map(join, content)))
    return Html(escape(visible(str(content))))
