"""The course that every module must pass: check, create, repeat, update, delete and repeat, with --diff."""

import json


def prove_lifecycle(play, lab, path, module, create, update, delete, api_path):
    """Each of `create`, `update` and `delete` is the module's options. `api_path` is the object's URL path.

    Returns the object as the server had it after the creation and after the update, and the update's diff.
    """

    def task(name, options, check=False):
        return {"name": name, f"warmpool.k8s.{module}": options, "check_mode": check}

    def read(name):
        # A lookup costs a twentieth of what the uri module does.
        headers = {"Authorization": f"Bearer {lab.token}"}
        found = "{{ lookup('url', url, headers=headers, ca_path=ca, split_lines=false, errors='ignore') or '' }}"
        variables = {"url": lab.server + api_path, "headers": headers, "ca": str(lab.ca_file)}
        return {"name": name, "ansible.builtin.debug": {"msg": {"found": found}}, "vars": variables}

    tasks = []
    for step, options in (("create", create), ("update", update), ("delete", delete)):
        tasks += [task(f"check {step}", options, check=True), read(f"before {step}")]
        tasks += [task(f"real {step}", options), read(f"after {step}"), task(f"repeat {step}", options)]
    played = play(tasks, "--diff", path=path)

    def stored(name):
        found = played[name]["msg"]["found"]
        return json.loads(found) if found and isinstance(found, str) else found

    for step in ("create", "update", "delete"):
        verdicts = [played[f"{kind} {step}"]["changed"] for kind in ("check", "real", "repeat")]
        assert verdicts == [True, True, False], f"{step}: {verdicts}\n{played.output}"
        assert played[f"check {step}"]["diff"]
        assert not played[f"repeat {step}"].get("diff")
    assert not stored("before create")
    assert stored("before update")["metadata"]["uid"] == stored("after create")["metadata"]["uid"]
    assert _content(stored("before update")) != _content(stored("after update"))
    assert "deletionTimestamp" not in stored("before delete")["metadata"]
    assert not stored("after delete") or "deletionTimestamp" in stored("after delete")["metadata"]
    return stored("after create"), stored("after update"), played["real update"]["diff"]


def _content(obj):
    return obj.get("spec"), obj.get("data"), obj["metadata"].get("labels")
