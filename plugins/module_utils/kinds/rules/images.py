"""References to container images."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from ...common.model import WARNING, Finding
from .fields import RENDER_IT, not_text, shown

_HOST_PART = "[A-Za-z0-9](?:[-A-Za-z0-9]*[A-Za-z0-9])?"
_REGISTRY = rf"(?:{_HOST_PART}(?:\.{_HOST_PART})*|\[[0-9A-Fa-f:]+\])(?::[0-9]+)?"
_COMPONENT = "[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*"
_DIGEST = "sha256:[0-9a-f]{64}|sha384:[0-9a-f]{96}|sha512:[0-9a-f]{128}"
_REFERENCE = re.compile(
    rf"(?:{_REGISTRY}/)?{_COMPONENT}(?:/{_COMPONENT})*(?::\w[-.\w]{{0,127}})?(?:@(?:{_DIGEST}))?", re.A
)
_LONGEST = 255 + 1 + 128 + 1 + 135


def check_image(image: Any, path: str) -> Iterator[Finding]:
    """White space is an error. Other faults are warnings: a build tool or a webhook may rewrite them."""
    if image is None or image == "":
        return
    if not isinstance(image, str):
        yield not_text(image, path)
    elif image != image.strip():
        yield Finding(path, f"{shown(image)} starts or ends with white space, which pods are refused for", "remove it")
    elif len(image.split()) > 1:
        hint = RENDER_IT if "{{" in image else "remove it"
        yield Finding(path, f"{shown(image)} holds white space, so no node can pull it", hint)
    elif image.startswith("ko://"):
        message = f"{shown(image)} is a ko:// build input, which no node can pull"
        yield Finding(path, message, "build it with ko, and give the pushed image's reference", WARNING)
    elif len(image) > _LONGEST or not _REFERENCE.fullmatch(image):
        hint = "write registry/repository:tag or registry/repository@sha256:DIGEST, with the repository in lower case"
        yield Finding(path, f"{shown(image)} is not an image reference that a node can pull", hint, WARNING)
