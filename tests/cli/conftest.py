import os
import shlex
import subprocess
import sys
import sysconfig
import venv

import pytest

from hotcue_host.cli import main


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs `hotcue` in this process, and gives its exit status and all that it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(line):
        monkeypatch.setattr(sys, "argv", ["hotcue", *shlex.split(line)])
        with pytest.raises(SystemExit) as ended:
            main()
        status, (out, err) = ended.value.code, capsys.readouterr()
        return (1, status) if isinstance(status, str) else (status, out if "--json" in line else out + err)

    return run


class Scratch:
    """A virtual environment that can import all that this one can, so that it needs no network."""

    def __init__(self, folder):
        self.cwd = folder
        builder = venv.EnvBuilder(symlinks=os.name != "nt")
        builder.create(folder / "env")
        paths = builder.ensure_directories(folder / "env")
        self.python = paths.env_exe
        site = sysconfig.get_path("purelib", "venv", {"base": folder / "env"})
        with open(os.path.join(site, "parent.pth"), "w") as file:  # noqa: PTH118, PTH123
            print(f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})", file=file)
        self.environment = os.environ | {
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this one backwards.
            "PIP_NO_INDEX": "1",
            "UV_CACHE_DIR": str(folder / "uv"),
            "UV_NO_BUILD_ISOLATION": "1",
            "UV_OFFLINE": "1",
            "UV_PYTHON": self.python,
        }

    def __call__(self, line):
        program, *arguments = shlex.split(line)
        module = "hotcue_host.cli" if program == "hotcue" else program
        command = [self.python, "-m", module, *arguments]
        done = subprocess.run(command, cwd=self.cwd, env=self.environment, capture_output=True, text=True)
        assert done.returncode == 0, f"{line}\n{done.stdout}{done.stderr}"
        return done.stdout


@pytest.fixture
def scratch(tmp_path):
    return Scratch(tmp_path)
