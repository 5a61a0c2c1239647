"""The one place that turns a role's variables into a module's options.

A role's task says `role_options: ROLE/ENTRY_POINT`. Each variable ROLE_NAME of that entry point, in the role's
argument spec, becomes the option NAME if the module has it.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ...module_utils.common.errors import Failure
from ...module_utils.common.model import ArgSpec
from ...module_utils.common.options import MANIFESTS
from ...module_utils.common.text import listed
from ...module_utils.kinds.registry import OPTION_LISTS
from ..loading.limits import Budget, OverLimit
from . import clusters, described
from .described import RoleVariable
from .near_misses import near_misses, reason_to_refuse
from .variables import Variables

#: The variables whose option has another name.
_OPTION_OF = {
    "host_common_drain_delete_emptydir_data": "delete_emptydir_data",
    "host_common_drain_force": "force",
    "host_common_drain_timeout": "wait_timeout",
    "host_common_maintenance_require_room": "require_room",
    "report_table": "show",
    "workloads_manifests": "src",
    "workloads_scale_pool": "name",
    "workloads_scale_replicas": "replicas",
    "workloads_validate_cluster": "cluster",
    "workloads_validate_crds": "crds",
    "workloads_validate_junit": "junit",
    "workloads_validate_strict": "strict",
    "workloads_drift_other_objects": "other_objects",
    "workloads_export_dest": "dest",
    "workloads_export_namespaces": "namespaces",
    "workloads_probe_image": "image",
    "workloads_probe_run_as_user": "run_as_user",
    "workloads_probe_targets": "targets",
}
#: Options that name a file to write.
_FILES = ("html", "junit", "dest")
#: Roles whose tasks run for a machine, and act on its cluster.
_FOR_MACHINES = ("host_common", "node_labels")
_SCALARS = ("str", "int", "float", "bool")


class RoleOptions(NamedTuple):
    options: dict[str, Any]
    warnings: list[str]


def role_options(variables: Variables, entry_point: str, spec: ArgSpec) -> RoleOptions:
    """`entry_point` is such as workloads/teardown, and `spec` has the module's options."""
    role, _, entry = entry_point.partition("/")
    refuse_serial_in_inventory(variables)
    options = {}
    cluster = clusters.cluster_of(variables) if role in _FOR_MACHINES else None
    of_cluster = variables.of_host(cluster) if cluster and cluster != variables.host else None
    for variable in described.role(role).entry_points[entry]:
        # An answer that adds to the inputs must not widen what a teardown deletes.
        name, value = read(variables, variable, answers_add=entry != "teardown")
        if of_cluster and value in (None, variable.default) and not _is_given(variables, variable):
            name, value = read(of_cluster, variable)  # Such as the cluster's warmpool_on_busy.
        option = option_of(role, variable.name)
        if option in spec and value is not None and (value or option not in MANIFESTS):
            options[option] = clusters.path_for_cluster(variables, name, value) if option in _FILES else value
    refuse_too_much(options, "The variables")
    if options.get("source") not in (None, "bundled", "upstream"):
        options["src"] = options.pop("source")

    misses = near_misses(variables)
    if misses and "refuse_disruption_because" in spec:
        options["refuse_disruption_because"] = reason_to_refuse(misses)
    elif misses and (options.get("state") == "absent" or options.get("force")):
        raise Failure("Disruptive", f"Nothing was deleted or replaced, because {reason_to_refuse(misses)}.")
    warnings = [miss.warning for miss in misses]
    if options.keys() & OPTION_LISTS.keys() and not any(options.get(name) for name in (*OPTION_LISTS, *MANIFESTS)):
        warnings.append(_no_inputs(variables))
    return RoleOptions(options, warnings)


def option_of(role: str, variable: str) -> str:
    return _OPTION_OF.get(variable, variable.removeprefix(f"{role}_"))


def read(variables: Variables, variable: RoleVariable, answers_add: bool = True) -> tuple[str, Any]:
    """The name under which the user set `variable`, and its value. None stands for the module's default."""
    is_default = variables.raw.get(variable.name) == variable.role_default
    for name in filter(None, [None if is_default and variable.fallback else variable.name, variable.fallback]):
        value = variables.get(name)
        if value is not None:
            if answers_add and name.endswith("_definitions") and isinstance(value, str):
                value = [*_as_list(variables.behind_extra_variable(name)), value]
            return name, _typed(name, value, variable.spec)
        if variable.spec.get("elements") == "dict" and variables.is_blank_text(name):
            # A template that gave nothing must not pass for an empty list, which would prune all that it held.
            raise Failure("Invalid", f"The variable {name} must be a list, and it is blank. For no entries, write [].")
    return variable.name, None if variable.default == "" else variable.default


def _is_given(variables: Variables, variable: RoleVariable) -> bool:
    """Whether the role's own variable is set, which outranks every `warmpool_` one."""
    return bool(variables.raw.get(variable.name, variable.role_default) != variable.role_default)


def refuse_serial_in_inventory(variables: Variables) -> None:
    name = "warmpool_serial"
    if (
        name in variables.raw
        and not variables.is_extra_variable(name)
        and name in variables.of_host(variables.host).raw
    ):
        raise Failure("Invalid", f"{name} is set in the inventory, which a play's serial cannot read. Pass it with -e.")


def refuse_too_much(options: dict[str, Any], subject: str) -> None:
    """Before the options are copied, which would spell out every YAML alias."""
    try:
        Budget().spend_data(list(options.values()))
    except OverLimit as limit:
        raise Failure("Invalid", f"{subject} cannot be used: {limit.message}; {limit.hint}.") from None


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _typed(name: str, value: Any, spec: dict[str, Any]) -> Any:
    """Lists and mappings are left to the module, which says more about them."""
    if spec.get("type") not in _SCALARS:
        return value
    rules = {key: spec[key] for key in ("type", "choices") if key in spec}
    outcome = ArgumentSpecValidator({name: rules}).validate({name: value})
    if outcome.error_messages:
        wanted = listed(filter(None, rules["choices"]), most=20) if "choices" in rules else rules["type"]
        kind = "one of" if "choices" in rules else "of type"
        raise Failure("Invalid", f'The variable {name} must be {kind} {wanted}, and it is "{value}".')
    return outcome.validated_parameters[name]


def _no_inputs(variables: Variables) -> str:
    holders = _groups_with_inputs(variables)
    elsewhere = f" The hosts of {listed(holders)} have some, which only they see." if holders else ""
    return (
        f"No inputs were found: {variables.host} has no warmpool_pools, warmpool_manifests or other objects."
        f"{elsewhere} Put them in the inventory's group_vars/all.yml or host_vars/{variables.host}.yml, or in -e @FILE."
    )


def _groups_with_inputs(variables: Variables) -> list[str]:
    """Variables of a group of machines are the usual mistake, so one machine of each group is looked at."""
    groups = variables.raw["groups"]
    names = {f"warmpool_{name}" for name in (*OPTION_LISTS, "manifests", "definitions")} - variables.raw.keys()
    skipped = {variables.host, *groups.get(clusters.GROUP, ())}
    return [
        group
        for group, hosts in groups.items()
        if group != "all" and hosts and hosts[0] not in skipped and names & variables.of_host(hosts[0]).raw.keys()
    ]
