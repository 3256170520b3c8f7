"""A lack of memory in the core is an exception, and Python goes on."""

import subprocess
import sys

import pytest

SCRIPT = """
import resource, numpy as np, psutil, rakelight as rl
from rakelight import _core
rl.set_threads(2)
rl.gaussian(np.ones((512, 512)), 2)
image, out = np.zeros((6000, 6000), np.uint8), np.empty((6000, 6000), np.float32)
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 50_000_000, -1))
try:
    _core.gaussian((image, (255.0, False)), 2, out)  # past Python's own estimate; it decodes into 144 MB
except MemoryError as error:
    print(error)
print(rl.gaussian(np.ones((512, 512)), 2).mean().round(3))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on the address space")
def test_a_failed_allocation_is_a_memory_error():
    refusal, mean = subprocess.check_output([sys.executable, "-c", SCRIPT], text=True).splitlines()
    assert "MB of memory" in refusal
    assert mean == "1.0"
