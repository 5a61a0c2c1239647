import subprocess
import sys

SCRIPT = """
import sys
sys.modules["urllib3"] = None
from ansible_collections.warmpool.k8s.plugins.filter import convert_workerpool
from ansible_collections.warmpool.k8s.tests.support.running import execute
print(execute("workerpool", {"name": "p"})["msg"])
"""


def test_without_the_libraries_plugins_load_and_a_task_says_what_to_install():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=False)
    assert done.stderr == ""
    assert "has no urllib3" in done.stdout
    assert f"{sys.executable} -m pip install urllib3 PyYAML" in done.stdout
