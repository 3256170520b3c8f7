"""Sets up tox in `.venv` and runs it: `python dev.py demo`, `test`, `lowest`, `cross` or `bench`."""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENTS = {
    "demo": "demo",
    "test": "rust,python,lint",
    "bench": "bench",
    "lowest": "lowest",
    "cross": "cross",
}


def main(arguments: list[str]) -> int | str:
    if not arguments or arguments[0] not in ENVIRONMENTS:
        return str(__doc__)
    if not shutil.which("cargo"):
        return "Building needs Rust; the README says what to do without it."
    python = ROOT / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        venv.create(ROOT / ".venv", with_pip=True)
    install = [python, "-m", "pip", "install", "--quiet", "--constraint", "requirements.lock", "tox"]
    # Much of each build is on one processor, so the environments of the tests run side by side.
    run = ["run-parallel", "--parallel", "all"] if arguments[0] == "test" else ["run"]
    tox = [python, "-m", "tox", *run, "-e", ENVIRONMENTS[arguments[0]], "--", *arguments[1:]]
    return subprocess.call(install, cwd=ROOT) or subprocess.call(tox, cwd=ROOT)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
