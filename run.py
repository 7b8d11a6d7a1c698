"""Runs memkeel from this checkout, setting up .venv first if need be.

python run.py demo       any memkeel command
python run.py test       the tests; further arguments go to pytest
python run.py lint       ruff on all code, and mypy on the source
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
SIDE_BY_SIDE = ["--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile"]
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(target: str) -> None:
    """Once for each state of pyproject.toml."""
    done = (
        VENV / f"installed-{hashlib.sha256((ROOT / 'pyproject.toml').read_bytes() + target.encode()).hexdigest()[:12]}"
    )
    if done.exists():
        return
    print(f"Installing into {VENV} ...", file=sys.stderr)
    venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    if subprocess.call([PYTHON, "-m", "pip", "install", "--quiet", "--editable", target], cwd=ROOT, stdout=sys.stderr):
        sys.exit(2)
    done.touch()


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("memkeel needs Python 3.11 or newer")
    development = {
        "test": [["pytest", *(arguments[1:] or SIDE_BY_SIDE)]],
        "lint": [["ruff", "check", "."], ["ruff", "format", "--check", "."], ["mypy"]],
    }
    if arguments and arguments[0] in development:
        install(".[dev]")
        return max(abs(subprocess.call([PYTHON, "-m", *step], cwd=ROOT)) for step in development[arguments[0]])
    install(".")
    return subprocess.call([PYTHON, "-P", "-m", "memkeel", *arguments])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
