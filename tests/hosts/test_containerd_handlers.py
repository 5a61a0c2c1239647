"""Restarting the real containerd for a handler, and getting the node back when that goes wrong."""

import pytest
from ansible_collections.warmpool.k8s.tests.hosts import playing

CONFIG = "/etc/containerd/config.toml"
STARTED = "systemctl show --property=InvocationID containerd"
CRUN = {"name": "crun", "runtime_type": "io.containerd.runc.v2"}


def handlers(host, wanted, fails=False, **options):
    step = {"warmpool.k8s.containerd_handlers": {"owner": "tests", "handlers": wanted, **options}}
    return playing.tasks(host, [step], fails=fails)


@pytest.mark.parametrize(
    ("sabotage", "fault"),
    [
        ("exit 1", "it did not start"),
        (
            f"""(echo 'disabled_plugins = ["io.containerd.grpc.v1.cri"]'; cat {CONFIG}) >/run/c; set -- -c /run/c""",
            "io.containerd.grpc.v1.cri did not load",
        ),
    ],
    ids=["unit fails", "unit runs without CRI"],
)
def test_the_old_file_is_restored_if_containerd_does_not_come_back(host, sabotage, fault):
    host.write("/srv/start", f'#!/bin/sh\nif grep -q crun {CONFIG}; then {sabotage}; fi\nexec containerd "$@"\n', "755")
    host.write("/etc/systemd/system/containerd.service.d/test.conf", "[Service]\nExecStart=\nExecStart=/srv/start\n")
    host.run(f"systemctl daemon-reload; chmod 600 {CONFIG}")
    before = playing.footprint(host)

    play = handlers(host, [CRUN], fails=True)

    assert f"and {fault}. The old {CONFIG} is back, and containerd runs again." in play.output
    assert playing.footprint(host) == before
    assert host.run("ctr plugins list id==cri").endswith("ok")


def test_a_refused_handler_takes_the_earlier_ones_with_it(host):
    before, started = playing.footprint(host), host.run(STARTED)

    play = handlers(host, [CRUN, {"name": "runc", "runtime_type": "io.containerd.other.v1"}], fails=True)

    assert "Handler runc was set up by someone else" in play.output
    assert (playing.footprint(host), host.run(STARTED)) == (before, started)


def test_a_restart_that_was_not_allowed_stays_owed_until_it_happens(host):
    started = host.run(STARTED)
    assert "has not read its new handlers" in handlers(host, [CRUN], restart=False).output
    assert host.run(STARTED) == started

    assert handlers(host, [CRUN]).changed == 1
    assert host.run(STARTED) != started

    handlers(host, [], restart=False)
    host.run("systemctl restart containerd")
    assert handlers(host, []).changed == 0


def test_a_stopped_containerd_stays_stopped(host):
    host.run("systemctl stop containerd")

    handlers(host, [CRUN])

    assert "crun" in host.run(f"cat {CONFIG}")
    assert host.run("systemctl is-active containerd", check=False) == "inactive"
