import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import venv
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from hotcue_host.cli import main


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs `hotcue` in this process, and gives its exit status and all that it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(line):
        monkeypatch.setattr(sys, "argv", ["hotcue", *shlex.split(line)])
        with pytest.raises(SystemExit) as ended:
            main()
        status, (out, err) = ended.value.code, capsys.readouterr()
        return (1, status) if isinstance(status, str) else (status, out if "--json" in line else out + err)

    return run


class Scratch:
    """A virtual environment that borrows packages from this one, so that it needs no network."""

    def __init__(self, folder):
        self.cwd = folder
        builder = venv.EnvBuilder(symlinks=os.name != "nt")
        builder.create(folder / "env")
        self.python = builder.ensure_directories(folder / "env").env_exe
        self.site = Path(sysconfig.get_path("purelib", "venv", {"base": folder / "env"}))
        self.environment = os.environ | {
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "PIP_FIND_LINKS": "",
            "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this one backwards.
            "PIP_NO_INDEX": "1",
            "PYTHONDONTWRITEBYTECODE": "",
            "UV_CACHE_DIR": str(folder / "uv"),
            "UV_NO_BUILD_ISOLATION": "1",
            "UV_OFFLINE": "1",
            "UV_PYTHON": self.python,
            "XDG_CONFIG_HOME": str(folder / "config"),
        }

    def borrow_all(self):
        (self.site / "all.pth").write_text(f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})")

    def borrow_only(self, *requirements):
        """These and what they require, in place of what was borrowed before."""
        links, wanted = Path(tempfile.mkdtemp(dir=self.site.parent)), list(map(Requirement, requirements))
        for requirement in wanted:
            if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
                found = metadata.distribution(requirement.name)
                wanted += map(Requirement, found.requires or ())
                for top in {file.parts[0] for file in found.files} - {"..", *os.listdir(links)}:  # noqa: PTH208
                    (links / top).symlink_to(found.locate_file(top))
        (self.site / "some.pth").write_text(str(links))

    def __call__(self, line):
        program, *arguments = shlex.split(line)
        script = shutil.which(program, path=Path(self.python).parent)
        module = "hotcue_host.cli" if program == "hotcue" else program
        command = [script, *arguments] if script else [self.python, "-m", module, *arguments]
        done = subprocess.run(command, cwd=self.cwd, env=self.environment, capture_output=True, text=True)
        assert done.returncode == 0, f"{line}\n{done.stdout}{done.stderr}"
        return done.stdout


@pytest.fixture
def bare(tmp_path):
    return Scratch(tmp_path)


@pytest.fixture
def scratch(bare):
    bare.borrow_all()
    return bare
