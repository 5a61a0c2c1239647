"""The work and the result of containerd_runtime."""

from __future__ import annotations

from dataclasses import fields
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..machine import Machine
from .handler import HandlerRequest
from .installation import find_installation
from .plan import plan_edit
from .store import one_at_a_time, store
from .targets import find_target


def converge(module: AnsibleModule, machine: Machine) -> dict[str, Any]:
    options = module.params
    request = HandlerRequest(**{field.name: options[field.name] for field in fields(HandlerRequest)})
    request.check()
    installation = find_installation(machine, options["config_path"], options["containerd"])
    with one_at_a_time(installation.config):
        target = find_target(installation, options["drop_in"])
        plan = plan_edit(target, request)
        changed = plan.content != target.stored
        backup = store(target, plan.content, module, options["backup"]) if changed and not module.check_mode else None
    return {
        "changed": changed,
        "path": str(target.path),
        "created": changed and not target.exists,
        **({"backup_file": backup} if backup else {}),
        "service": installation.service,
        "proof": "dump" if installation.binary else "parsed",
        "managed": plan.managed,
        "diff": plan.diff if changed else None,
        "warnings": plan.warnings,
    }
