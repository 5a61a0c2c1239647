"""Keeps the login and the query of a URL, where its secrets are, out of messages and results."""

from __future__ import annotations

import re

MASK = "********"
_URL = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]{0,30}://)(\S+)")
_WORD = re.compile(r"[^\s\"']+")


def without_url_secrets(text: str, *, scheme_optional: bool = False) -> str:
    """With `scheme_optional`, a word such as user:password@registry counts as a URL too."""
    if "://" in text:
        text = _URL.sub(lambda url: url[1] + masked_address(url[2]), text)
    if scheme_optional:
        text = _WORD.sub(lambda word: _without_login(word[0]), text)
    return text


def masked_address(address: str) -> str:
    """`address` is a URL without its scheme. Passwords are often not escaped, so they may hold "/", "?" and "@"."""
    user, at, rest = address.rpartition("@")
    if "?" in user:
        return MASK
    place, question_mark, _ = rest.partition("?")
    return (f"{MASK}@" if at else "") + place + (f"?{MASK}" if question_mark else "")


def url_passwords(*urls: str | None) -> set[str]:
    """The passwords in these URLs, for a module's `no_log_values`: Ansible prints the task's options."""
    matches = (re.search(r"://[^/:@]*:(.+)@", url or "") for url in urls)
    return {match[1] for match in matches if match}


def _without_login(word: str) -> str:
    address, marker, digest = word.partition("@sha256:")  # The "@" before an image's digest ends no login.
    return masked_address(address) + marker + digest if "@" in address and "://" not in address else word
