import os
import subprocess
import sys
from pathlib import Path

import ansible

PLUGINS = Path(__file__).parents[2] / "plugins"


def test_all_that_is_shipped_loads_on_the_hosts_python(tmp_path):
    """That Python has `kubernetes` and, as in a shipped module, Ansible's module_utils; it has nothing else."""
    (tmp_path / "ansible").symlink_to(Path(ansible.__file__).parent)
    files = [*PLUGINS.glob("modules/*.py"), *PLUGINS.glob("module_utils/**/*.py")]
    names = [".".join(path.relative_to(PLUGINS).with_suffix("").parts) for path in files]
    done = subprocess.run(
        [os.environ.get("WARMPOOL_TEST_MODULE_PYTHON", sys.executable), "-"],
        input="\n".join(f"import ansible_collections.warmpool.k8s.plugins.{name}" for name in names),
        env=os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), os.environ["PYTHONPATH"]])},
        text=True,
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr
