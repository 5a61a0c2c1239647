"""Masks the credentials that an object of any kind may hold, and recognises what was masked."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from .model import MASK, Manifest
from .urls import masked_address

_WORDS = (
    r"passw|passphrase|secret|token(?!s|iz)|credential|authorization|cookie|kubeconfig|connection[-_.]?string"
    r"|(?:access|account|api|private|license)[-_.]?key"
)
#: Of a variable, a header, a flag, or a key of a ConfigMap. TOKEN_FILE and the like only say where a credential is.
_CREDENTIAL_NAME = re.compile(
    rf"(?:{_WORDS}|(?:^|[-_.])(?:key|pass|pwd|pat|auth|dsn|[as]k)$)(?!.*[-_.](?:file|path|dir|name|ttl)$)", re.I
)
#: Fields that hold a credential wherever they are, as in a kubeconfig.
_CREDENTIAL_FIELD = re.compile(
    r"kubeconfig|password|(?:(?:id|access|refresh|bearer)-?)?token|client-?(?:key-?data|secret)", re.I
)
_CREDENTIAL_PARAMETER = re.compile(rf"(?:{_WORDS}|sig|key|auth|hmac|jwt|session|code|pass|pwd)[^=&]{{0,40}}=", re.I)
_URL = re.compile(r'(?<=[a-zA-Z0-9])(://)([^\s"]+)')
#: An "@" in the host's part, or later if the host is followed by something that is no port.
_LOGIN = re.compile(r"[^/?#]*@|[^/?#:\[]*:(?!\d+(?:[/?#]|$))[^@]*@")
_ASSIGNMENT = re.compile(r"""(?<![\w.-])([\w.-]{1,80})=("[^"]*"|'[^']*'|\S+)""")
_KUBECONFIG_KEYS = tuple(re.compile(rf'\b{key}"?:') for key in ("clusters", "users"))
_BASE64_KUBECONFIG = "YXBpVmVyc2lvbjogdjEKY2x1c3RlcnM"
_MASKED_URL = re.compile(r"(?:://|\?)\*{8}(?!\*)|^\*{8}@")
_MASKED_ASSIGNMENT = re.compile(r"=\*{8}(?!\*)")

_NAMED_VALUES = ("env", "data", "binaryData", "stringData", "headers")
_COMMANDS = ("args", "command")
_WITHOUT_CREDENTIALS = ("labels", "nodeSelector", "matchLabels", "selector", "fieldsV1")

Steps = tuple[Any, ...]


def mask_credentials(manifest: Manifest) -> Manifest:
    """`manifest` is not changed."""
    return _masked(manifest, "")  # type: ignore[no-any-return]


def mask_urls(text: str) -> str:
    """A URL loses its login, and its query if a parameter looks like a credential. Plain links stay whole."""
    return _URL.sub(lambda url: url[1] + _masked_link(url[2]), text) if "://" in text else text


def masked_values(value: Any, steps: Steps = ()) -> Iterator[Steps]:
    """The keys and positions that lead to each value in which something was masked."""
    for step, item in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(item, (dict, list)):
            yield from masked_values(item, (*steps, step))
        elif isinstance(item, str) and MASK in item:
            in_command = bool(steps) and steps[-1] in _COMMANDS
            if item == MASK or _MASKED_URL.search(item) or (in_command and _MASKED_ASSIGNMENT.search(item)):
                yield (*steps, step)


def _masked(value: Any, key: str) -> Any:
    if isinstance(value, str):
        return _masked_text(value, key)
    if isinstance(value, list):
        return _masked_command(value) if key in _COMMANDS else [_masked(item, key) for item in value]
    if not isinstance(value, dict) or key in _WITHOUT_CREDENTIALS:
        return value
    masked = {name: _masked(item, name) for name, item in value.items()}
    if key in _NAMED_VALUES and not ("name" in value and {"value", "valueFrom"} & value.keys()):
        masked.update((name, MASK) for name, item in value.items() if _is_credential(name, item))
    elif "value" in value and _is_credential(value.get("name"), value["value"]):
        masked["value"] = MASK
    return masked


def _is_credential(name: Any, value: Any) -> bool:
    holds_one = isinstance(value, (str, int, float)) and value not in ("", "true", "false", True, False)
    return holds_one and isinstance(name, str) and _CREDENTIAL_NAME.search(name[-253:]) is not None


def _masked_text(text: str, key: str) -> str:
    if text and _CREDENTIAL_FIELD.fullmatch(key):
        return MASK
    if "PRIVATE KEY-----" in text or _is_kubeconfig(text):
        return MASK
    if "://" not in text:
        return text
    if key.lower().endswith(("url", "uri")):  # One address, whose password and query may hold anything.
        scheme, separator, address = text.partition("://")
        return scheme + separator + (masked_address(address) if "?" in address else _masked_link(address))
    return mask_urls(text)


def _is_kubeconfig(text: str) -> bool:
    return text.startswith(_BASE64_KUBECONFIG) or ("users" in text and all(it.search(text) for it in _KUBECONFIG_KEYS))


def _masked_link(address: str) -> str:
    address, marker, digest = address.partition("@sha256:")  # The "@" before a digest ends no login.
    if _LOGIN.match(address):
        return masked_address(address) + marker + digest
    place, _, query = address.partition("?")
    return f"{place}?{MASK}" if _CREDENTIAL_PARAMETER.search(query) else address + marker + digest


def _masked_command(words: list[Any]) -> list[Any]:
    """Masks the value of --password=VALUE, and of --password VALUE."""

    def assignment(match: re.Match[str]) -> str:
        return f"{match[1]}={MASK}" if _is_credential(match[1], match[2]) else match[0]

    masked = []
    for flag, word in zip([None, *words], words):
        follows_flag = isinstance(flag, str) and re.fullmatch(r"-[\w.-]+", flag) and not str(word).startswith("-")
        if follows_flag and _is_credential(flag, word):
            masked.append(MASK)
        else:
            masked.append(_masked(_ASSIGNMENT.sub(assignment, word) if isinstance(word, str) else word, ""))
    return masked
