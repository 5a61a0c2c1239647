"""What one probe found."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..common.model import Cause, Ref, Result, grouped


class ProbeResult(NamedTuple):
    ref: Ref
    #: What was seen from inside, a line for each pod or step.
    evidence: Sequence[str] = ()
    causes: Sequence[Cause] = ()
    seconds: float = 0

    @property
    def passed(self) -> bool | None:
        """None if nothing ran and nothing stood in the way, as in check mode."""
        return False if self.causes else True if self.evidence else None

    def as_result(self) -> Result:
        return {
            **self.ref._asdict(),
            "passed": self.passed,
            "seconds": round(self.seconds, 1),
            "evidence": list(self.evidence),
            "causes": [cause.as_result() for cause in grouped(self.causes)],
        }
