"""Disposable test hosts, by hand. Needs root and `make test-hosts-setup`."""

import argparse
import json
import subprocess
import sys

from . import image, mirror
from .host import Host
from .nspawn import NspawnHost
from .vm import VirtualHost


def main():
    parser = argparse.ArgumentParser(prog="tests/hosts/ctl", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    up = commands.add_parser("up", help="boot fresh hosts and print the path of each one's inventory")
    up.add_argument("names", nargs="+")
    up.add_argument("--suite", default=image.SUITE, help="the Debian release")
    up.add_argument("--vm", action="store_true", help="an emulated machine instead of a container")
    commands.add_parser("down", help="destroy hosts").add_argument("names", nargs="+")
    commands.add_parser("mirror", help=f"serve test releases at {mirror.URL} on a host").add_argument("name")
    commands.add_parser("list", help="name the hosts that exist")
    ssh = commands.add_parser("ssh", help="run a command or a shell on a host")
    ssh.add_argument("name")
    ssh.add_argument("words", nargs=argparse.REMAINDER)
    arguments = parser.parse_args()

    if arguments.command == "up":
        for name in arguments.names:
            host = (VirtualHost if arguments.vm else NspawnHost)(name).start(arguments.suite)
            inventory = host.folder / "inventory.json"
            inventory.write_text(json.dumps({"all": {"hosts": {name: host.variables}}}))
            print(inventory)
    elif arguments.command == "down":
        for name in arguments.names:
            Host(name).destroy()
    elif arguments.command == "mirror":
        mirror.serve(Host(arguments.name))
    elif arguments.command == "list":
        for folder in sorted(image.HOME.glob("hosts/*")):
            print(folder.name)
    else:
        sys.exit(subprocess.call(Host(arguments.name).ssh(*arguments.words)))


main()
