"""Install the wheel, the sdist and a git URL in turn, and use each outside the repository.

They share one clean environment, so the dependencies are installed once.
The git URL gives the last commit, not the working tree.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SAVE = """
from extra_tokenizers import ChineseBertTokenizer
print(*ChineseBertTokenizer().save_pretrained("saved"))
"""


def run(*command, cwd):
    environment = {**os.environ, "PYTHONUTF8": "1", "PYTHONPATH": ""}
    options = {"check": True, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    return subprocess.run(command, cwd=cwd, env=environment, **options).stdout


def expect(wanted, output):
    if wanted not in output:
        sys.exit(f"Expected {wanted!r} in:\n{output}")


def check(requirement, programs):
    python = programs / "python"
    with tempfile.TemporaryDirectory() as folder:
        run(python, "-m", "pip", "install", "--quiet", "--no-compile", requirement, cwd=folder)
        shutil.copy(ROOT / "examples/quickstart.py", folder)
        expect("银/yin2 行/hang2", run(python, "quickstart.py", cwd=folder))
        expect("load_chinesebert.py", run(python, "-c", SAVE, cwd=folder))
        expect("extra-tokenizers", run(programs / "extra-tokenizers", "--version", cwd=folder))
        run(python, "-m", "pip", "uninstall", "--quiet", "--yes", "extra-tokenizers", cwd=folder)
    print(f"{requirement} installs and runs.", flush=True)


def main():
    with tempfile.TemporaryDirectory() as folder:
        run(sys.executable, "-m", "build", "--outdir", folder, cwd=ROOT)
        (wheel,), (sdist,) = Path(folder).glob("*.whl"), Path(folder).glob("*.tar.gz")
        venv.create(Path(folder, "env"), with_pip=True)
        for requirement in (str(wheel), str(sdist), f"git+{ROOT.as_uri()}"):
            check(requirement, Path(folder, "env", "Scripts" if os.name == "nt" else "bin"))


if __name__ == "__main__":
    main()
