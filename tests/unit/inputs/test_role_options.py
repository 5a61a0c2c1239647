"""What the roles' variables become, and what a slip in them does. Also run on the oldest and newest ansible-core."""

from importlib import import_module

import pytest
from ansible import template
from ansible_collections.warmpool.k8s.plugins.module_utils.common.errors import Failure
from ansible_collections.warmpool.k8s.plugins.modules import apply, crd, report, validate
from ansible_collections.warmpool.k8s.plugins.plugin_utils.inputs import described
from ansible_collections.warmpool.k8s.plugins.plugin_utils.inputs.near_misses import near_misses
from ansible_collections.warmpool.k8s.plugins.plugin_utils.inputs.role_options import option_of, role_options
from ansible_collections.warmpool.k8s.plugins.plugin_utils.inputs.variables import without_templates
from ansible_collections.warmpool.k8s.tests.support.inventories import host_variables, trusted

MODULES = {"workloads/validate": validate, "report/main": report, "crds/main": crd}
POOL = {"name": "p", "replicas": 1, "image": "w:1"}


def read(shared=None, entry_point="workloads/main", **where):
    spec = MODULES.get(entry_point, apply).MODULE.argument_spec
    return role_options(host_variables(shared, **where), entry_point, spec)


def refusal(*arguments, **where):
    with pytest.raises(Failure) as caught:
        read(*arguments, **where)
    return caught.value.msg


@pytest.mark.parametrize("entry_point", ["workloads/main", "workloads/validate", "workloads/teardown"])
@pytest.mark.parametrize(
    ("shared", "place", "missing"),
    [
        ({"warmpool_pools": "{{ site_poolz }}"}, "warmpool_pools", "site_poolz"),
        ({"workloads_pools": "{{ ours + theirs }}", "ours": []}, "workloads_pools", "theirs"),
        ({"warmpool_namespace": "agents-{{ stage }}"}, "warmpool_namespace", "stage"),
        ({"warmpool_pools": [POOL, {"image": "w:{{ tag }}"}]}, "warmpool_pools[1].image", "tag"),
        ({"warmpool_pools": "{{ ours }}", "ours": [{"image": "{{ tag }}"}]}, "warmpool_pools[0].image", "tag"),
        ({"warmpool_pools": "{{ ours | list }}", "ours": [{"image": "{{ tag }}"}]}, "warmpool_pools", "tag"),
        ({"warmpool_pools": "{{ [first] }}"}, "warmpool_pools", "first"),
        ({"warmpool_pools": "{{ team.poolz }}", "team": {"pools": []}}, "warmpool_pools", "poolz"),
        ({"warmpool_manifests": ["{{ folder }}/a.yml"]}, "warmpool_manifests[0]", "folder"),
        ({"warmpool_allow_disruption": "{{ frozen }}"}, "warmpool_allow_disruption", "frozen"),
    ],
)
def test_an_undefined_variable_is_named(entry_point, shared, place, missing):
    message = refusal(shared, entry_point)
    assert f"The variable {place} cannot be used" in message
    assert f"'{missing}'" in message


def test_templates_are_evaluated_and_unsafe_text_stays():
    shared = """
    tag: v2
    count: 3
    warmpool_pools:
      - name: p
        replicas: "{{ count }}"
        image: "w:{{ tag }}"
        gpus: "{{ cards | default(omit) }}"
        annotations: {note: !unsafe "{{ 6 * 7 }}"}
    """
    (pool,) = read(shared).options["pools"]
    assert {**pool, "replicas": int(pool["replicas"])} == {
        "name": "p",
        "replicas": 3,
        "image": "w:v2",
        "annotations": {"note": "{{ 6 * 7 }}"},
    }


@pytest.mark.parametrize(
    ("shared", "words"),
    [
        ({"warmpool_pools": "{% if false %}[]{% endif %} "}, "must be a list, and it is blank"),
        ({"warmpool_allow_disruption": "flase"}, 'must be of type bool, and it is "flase"'),
        ({"warmpool_proof": "servng"}, "must be one of workers and serving"),
        ({"warmpool_pools": "{{ loop }}", "loop": ["{{ warmpool_pools }}"]}, "warmpool_pools"),
        ({"warmpool_serial": 1}, "Pass it with -e"),
    ],
)
def test_an_unusable_value_is_refused(shared, words):
    assert words in refusal(shared)


def test_aliases_are_counted_before_they_are_copied():
    lines = ["l0: &l0 [a, a, a, a, a, a, a, a, a, a]"]
    lines += [f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 10)}]" for n in range(1, 9)]
    assert "The variables cannot be used" in refusal("\n".join([*lines, "warmpool_definitions: *l8"]))


def test_validate_sees_what_site_applies():
    shared = {"workloads_pools": [POOL], "warmpool_pools": [{"name": "outranked"}], "warmpool_namespace": "n"}
    applied, checked = read(shared).options, read(shared, "workloads/validate").options
    assert applied["pools"] == checked["pools"] == [POOL]
    assert applied["namespace"] == checked["namespace"] == "n"


@pytest.mark.parametrize("blank", ["", " \n", None])
def test_a_blank_answer_hides_nothing(blank):
    shared = {"warmpool_definitions": [{"kind": "Broken"}], "warmpool_namespace": "n", "warmpool_pools": [POOL]}
    assert read(shared, extra=dict.fromkeys(shared, blank)).options == read(shared).options
    blanks = dict.fromkeys(("report_namespaces", "report_rows", "report_systems"), blank)
    assert read({}, "report/main", extra=blanks).options == read({}, "report/main").options


def test_pasted_manifests_add_to_the_inventory_but_never_widen_a_teardown():
    shared, extra = {"warmpool_definitions": [{"kind": "A"}]}, {"warmpool_definitions": "kind: B"}
    assert read(shared, extra=extra).options["definitions"] == [{"kind": "A"}, "kind: B"]
    assert read(shared, "workloads/teardown", extra=extra).options["definitions"] == "kind: B"


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("warmpool_pool", "warmpool_pools"),
        ("warmpool_allow_disruptions", "warmpool_allow_disruption"),
        ("warmpool_alow_disrupton", "warmpool_allow_disruption"),
        ("warmpol_namespace", "warmpool_namespace"),
        ("warmpool_Only", "warmpool_only"),
        ("warmpool_prune_limt", "warmpool_prune_limit"),
        ("warmpool_cluster_id", "warmpool_cluster_uid"),
        ("warmpool_prune", "workloads_prune"),
    ],
)
def test_a_near_miss_warns_and_forbids_disruption(given, meant):
    options, warnings = read({given: "x", "warmpool_datasets": [{"name": "d"}]})
    assert [f"did you mean {meant}?" in warning for warning in warnings] == [True]
    assert options["refuse_disruption_because"] == f"{given} may be a misspelling of {meant}"


def test_a_near_miss_stops_the_removal_of_crds():
    assert "crds_component may be" in refusal({"crds_state": "absent", "crds_component": ["nvidia"]}, "crds/main")


@pytest.mark.parametrize(
    "shared",
    [
        dict.fromkeys(("warmpool_team", "warmpool_image", "warmpool_version", "warmpool_cluster_url", "report_to"), 1),
        {"warmpool_pool": POOL, "warmpool_pools": []},
        {"warmpool_pool": POOL, "workloads_pools": []},
        {"warmpool_dataset": "d", "warmpool_runtimes": [{"name": "{{ warmpool_dataset }}"}]},
    ],
)
def test_other_names_stay_the_users(shared):
    assert near_misses(host_variables(shared)) == []


@pytest.mark.parametrize(
    ("entry_point", "module", "read_by_tasks"),
    [
        ("workloads/main", "apply", ""),
        ("workloads/teardown", "apply", "workloads_teardown_confirm workloads_teardown_namespaces"),
        ("workloads/scale", "workerpool", ""),
        ("workloads/drift", "drift", ""),
        ("workloads/export", "export", ""),
        ("workloads/verify", "probe", ""),
        ("crds/main", "crd", ""),
        ("report/main", "report", "report_artifacts report_require_ready"),
    ],
)
def test_no_variable_is_ignored(entry_point, module, read_by_tasks):
    role, entry = entry_point.split("/")
    spec = import_module(f"ansible_collections.warmpool.k8s.plugins.modules.{module}").MODULE.argument_spec
    names = [variable.name for variable in described.role(role).entry_points[entry]]
    assert [name for name in names if option_of(role, name) not in spec] == read_by_tasks.split()


def test_a_run_without_inputs_says_where_they_go():
    (warning,) = read(groups={"gvisor_hosts": {"node-1": {"warmpool_pools": [POOL]}}}).warnings
    assert "No inputs were found" in warning
    assert "The hosts of gvisor_hosts have some" in warning
    assert "group_vars/all.yml" in warning


def test_teardown_takes_the_limits_and_never_prunes():
    shared = {"warmpool_allow_disruption": False, "warmpool_only": ["a/*"], "workloads_prune": True}
    options = read(shared, "workloads/teardown").options
    assert (options["allow_disruption"], options["only"], "prune" in options) == (False, ["a/*"], False)


@pytest.mark.skipif(not hasattr(template, "is_trusted_as_template"), reason="only ansible-core 2.19 and later ask")
def test_only_a_list_without_templates_bypasses_ansibles_templating():
    raw = trusted({"plain": [POOL], "mixed": [{"image": "w:{{ tag }}"}], "a": "{{ plain }}", "b": "{{ mixed }}"})
    assert without_templates(raw["plain"], raw) == without_templates(raw["a"], raw) == [POOL]
    assert [without_templates(value, raw) for value in (raw["mixed"], raw["b"], "{{ plain }}")] == [None] * 3
