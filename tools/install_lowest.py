"""Install the package with each direct dependency at its lower bound, for `tox -e lowest`.

torch is left as it is: its older builds on the default index are the large CUDA ones.
"""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
extras = project["optional-dependencies"]
needs = [*project["dependencies"], *(need for each in extras.values() for need in each)]
bounds = dict(re.match(r"([\w-]+)>=([\d.]+)", need).groups() for need in needs)
pins = [f"{name}=={bound}" for name, bound in bounds.items() if name != "torch"]
install = [sys.executable, "-m", "pip", "install", "-q"]
subprocess.run([*install, f"{ROOT}[{','.join(extras)}]", *pins], check=True)
# pip would keep an earlier build of the same version.
subprocess.run([*install, "--force-reinstall", "--no-deps", str(ROOT)], check=True)
