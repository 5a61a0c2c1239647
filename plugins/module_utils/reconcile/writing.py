"""Carries out steps in dependency order. It decides nothing: a step that is out of date goes back to the caller."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from typing import Callable

from ..cluster.api_errors import ApiError
from ..cluster.client import Client
from ..cluster.refusals import explain
from ..common.errors import Failure, refuse_errors
from ..common.manifests import portable
from ..common.model import Manifest
from ..common.values import is_terminating
from ..kinds.registry import kind_of
from . import sending
from .catalog import Catalog
from .outcome import RunOutcome
from .plan import DELETE, RECREATE, Step
from .saved import SavedObjects


class Writer:
    def __init__(
        self,
        client: Client,
        catalog: Catalog,
        saved: SavedObjects,
        outcome: RunOutcome,
        wait_until_gone: Callable[[Sequence[Step]], None],
    ) -> None:
        self._client = client
        self._catalog = catalog
        self._saved = saved
        self._outcome = outcome
        self._wait_until_gone = wait_until_gone

    def write(self, steps: Sequence[Step]) -> list[Step]:
        """Returns the steps that are still to do because one was out of date. The outcome has what was written."""
        recreated = [step for step in steps if step.action == RECREATE]
        done: list[Step] = []
        self._saved.save(recreated)
        if self._in_order(self._delete, recreated, [], reverse=True):
            if recreated:
                self._wait_until_gone(recreated)
                self._client.each(lambda obj: restore(self._client, obj), self._outcome.to_restore(recreated))
            if self._in_order(self._store, [step for step in steps if step.action != DELETE], done):
                self._in_order(self._delete, [step for step in steps if step.action == DELETE], done, reverse=True)
        finished = {step.intent for step in done}
        return [step for step in steps if step.intent not in finished]

    def _in_order(
        self, work: Callable[[Step], None], steps: Sequence[Step], done: list[Step], reverse: bool = False
    ) -> bool:
        """Whether all steps went through. After one that is out of date, no later rank is started."""

        def attempt(step: Step) -> bool:
            try:
                with self._uncertain(step):
                    work(step)
            except sending.Outdated:
                return False
            self._outcome[step].written = True
            done.append(step)
            return True

        for _, same_rank in groupby(sorted(steps, key=_rank, reverse=reverse), key=_rank):
            group = list(same_rank)
            for api in {step.intent.api for step in group}:
                if self._catalog.is_coming(api):
                    self._catalog.discovery.await_kind(api)
            if not all(self._client.each(attempt, group)):
                return False
        return True

    def _delete(self, step: Step) -> None:
        if step.before and not is_terminating(step.before):
            sending.delete(self._client, step)

    def _store(self, step: Step) -> None:
        try:
            self._outcome[step].stored = sending.store(self._client, step)
        except ApiError as error:
            refuse_errors(map(step.intent.locate, explain(error, step.intent.served)))
            raise

    @contextmanager
    def _uncertain(self, step: Step) -> Iterator[None]:
        """A write that got no clear answer may have happened."""
        try:
            yield
        except Failure as failure:
            if failure.reason in ("Unreachable", "ServerError") and not self._outcome[step].written:
                self._outcome[step].written = None
            raise


def restore(client: Client, obj: Manifest, dry_run: bool = False) -> None:
    """Create again, as it was, an object that went with a re-created one."""
    kind = kind_of(obj)
    try:
        client.create(kind.api.at(obj["apiVersion"].rpartition("/")[2]), portable(kind.pristine(obj)), dry_run)
    except ApiError as error:
        if error.code != 409:  # It is there, which is all that is wanted.
            raise


def _rank(step: Step) -> int:
    return step.intent.kind.rank
