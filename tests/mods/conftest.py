import json
import subprocess
import zipfile

import pytest

BEHAVIOR = "def CreateInstance():\n    return object()\n"


class Maker:
    """Writes mods of the game "quest" in each of their forms."""

    def __init__(self, root):
        self.mods, self.site = root / "mods", root / "site"
        self.mods.mkdir()
        self.site.mkdir()

    def file(self, path, text=BEHAVIOR):
        path = self.mods / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
        return path

    def project(self, name, version="1.0", requires=(), provides=None, text=BEHAVIOR):
        self.file(f"{name}/{name}/__init__.py", text)
        return self.file(
            f"{name}/pyproject.toml",
            f'[project]\nname = "{name}"\nversion = "{version}"\ndependencies = {json.dumps(requires)}\n'
            f'[project.entry-points."hotcue.quest"]\n{provides or name} = "{name}"\n',
        )

    def wheel_files(self, name, version="1.0", requires=(), points=None, text=BEHAVIOR):
        info = f"{name}-{version}.dist-info"
        files = {
            f"{name}/__init__.py": text,
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
            + "".join(f"Requires-Dist: {each}\n" for each in requires),
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            f"{info}/entry_points.txt": f"[hotcue.quest]\n{name} = {name}\n" if points is None else points,
        }
        return files | {f"{info}/RECORD": "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])}

    def archive(self, path, files):
        with zipfile.ZipFile(self.mods / path, "w", zipfile.ZIP_DEFLATED) as packed:
            for name, text in files.items():
                packed.writestr(name, text)
        return self.mods / path

    def installed(self, name, version="1.0", finished=True, **more):
        for path, text in self.wheel_files(name, version, **more).items():
            self.file(self.site / path, text)
        info = self.site / f"{name}-{version}.dist-info"
        if finished:
            with (info / "RECORD").open("a") as record:
                record.write(f"{info.name}/INSTALLER,,\n")
        return info

    def git(self, *arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        subprocess.run(["git", *identity, *arguments], cwd=self.mods, check=True, capture_output=True)


@pytest.fixture
def make(tmp_path, monkeypatch):
    maker = Maker(tmp_path)
    monkeypatch.syspath_prepend(maker.site)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    return maker
