"""Every kind and recipe that the collection knows. A new kind is listed here."""

from __future__ import annotations

from ..common.model import Api
from .base import Kind, Recipe
from .core import kinds as core
from .fluid import kinds as fluid
from .fluid.recipes import DatasetRecipe, RuntimeRecipe
from .nvidia import domain
from .substrate import pool, pool_recipe, sandbox_config

KINDS: tuple[Kind, ...] = (*core.KINDS, pool.KIND, sandbox_config.KIND, *fluid.KINDS, *domain.KINDS)

#: By the name of the option that lists their objects; see options.OPTION_LISTS.
RECIPES: dict[str, Recipe] = {
    "sandbox_configs": sandbox_config.RECIPE,
    "pools": pool_recipe.RECIPE,
    "datasets": DatasetRecipe(),
    "runtimes": RuntimeRecipe(),
    "compute_domains": domain.DomainRecipe(),
}

_BY_IDENTITY = {(kind.api.group, kind.api.kind): kind for kind in KINDS}
_BY_WORD = {word: kind for kind in KINDS for word in (kind.api.kind.lower(), kind.api.plural, kind.api.resource)}


def known_kind(group: str, kind: str) -> Kind | None:
    return _BY_IDENTITY.get((group, kind))


def kind_named(word: str) -> Kind | None:
    """By its name or plural, in any case."""
    return _BY_WORD.get(word.lower())


def kind_for(api: Api) -> Kind:
    """The rules for `api`: ours, or none."""
    return known_kind(api.group, api.kind) or Kind(api)
