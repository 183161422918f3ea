import os
import shutil
import subprocess
import sys

import pytest


@pytest.fixture(scope="session")
def need():
    """`need(found, "what")` skips a test that lacks a tool. With HOTCUE_REQUIRE_ALL=1 it fails."""

    def check(found, what):
        if not found:
            give_up = pytest.fail if os.environ.get("HOTCUE_REQUIRE_ALL") == "1" else pytest.skip
            give_up(f"needs {what}")
        return found

    return check


@pytest.fixture
def display(need, tmp_path):
    """The environment for a program on a screen of its own, whose pixels are in the file `Xvfb_screen0`."""
    need(shutil.which("Xvfb"), "Xvfb")
    command = [
        "Xvfb",
        "-displayfd",
        "1",
        "-nolisten",
        "tcp",
        "-screen",
        "0",
        "1280x720x24",
        "-fbdir",
        tmp_path,
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            number = int(server.stdout.readline())
            # SDL's own renderer costs far less than OpenGL without a graphics card.
            sdl = {
                "SDL_VIDEODRIVER": "x11",
                "SDL_RENDER_DRIVER": "software",
                "SDL_FRAMEBUFFER_ACCELERATION": "0",
            }
            yield {"DISPLAY": f":{number}", **sdl}
        finally:
            server.terminate()


@pytest.fixture
def python(tmp_path):
    """Runs Python in the test's folder with no display, and gives what it printed."""

    def run(*arguments, executable=sys.executable, status=0, **environment):
        done = subprocess.run(
            [executable, *map(str, arguments)],
            cwd=tmp_path,
            env=os.environ | {"SDL_VIDEODRIVER": "dummy"} | environment,
            capture_output=True,
            encoding="utf-8",
            timeout=300,
        )
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout

    return run
