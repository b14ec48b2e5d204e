"""Build a manylinux wheel from a fresh source distribution. Usage: python -m tools.manylinux FOLDER"""

import os
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from tools.library_build import ROOT


def build_wheel(folder: Path) -> None:
    # auditwheel looks for patchelf on the path.
    environment = os.environ | {"PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]}
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run([sys.executable, "-m", "build", "--outdir", scratch, ROOT], cwd=scratch, check=True)
        (plain,) = Path(scratch).glob("*.whl")
        repair = [sys.executable, "-m", "auditwheel", "repair", "--wheel-dir", str(folder), str(plain)]
        subprocess.run(repair, env=environment, check=True)


if __name__ == "__main__":
    build_wheel(Path(sys.argv[1]))
