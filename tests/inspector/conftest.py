import http.client
import json
import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from textwrap import dedent
from urllib.parse import urlencode, urlsplit

import pytest

from hotcue import GameAPI
from hotcue_host import Host

GUARD = """\
from hotcue import tunable, wait_for

PATIENCE = tunable(3, min=0, max=9)


class Guard:
    speed = tunable(40.0, min=0, max=200, step=5, doc="Pixels a second")  # not too fast
    mood = "calm"

    def Initialize(self, api):
        self.api = api
        self.walked = 0.0
        api.start(self.watch())

    def Run(self, dt):
        self.walked += self.speed * dt

    def OnEvent(self, event):
        if event.name == "trip":
            return self.speed / 0
        return PATIENCE

    async def watch(self):
        await wait_for("alarm")
        self.mood = "alarmed"


def CreateInstance():
    return Guard()
"""
FILES = {
    "mods/guard.py": GUARD,
    "data/_kinds.toml": "[actors.properties]\nhp = { type = 'int', min = 1, max = 500, doc = 'Hits' }\n",
    "data/actors.toml": """\
        # Everyone
        [enemy]
        hp = 10  # low
        reach = 1.5

        [sentry]
        extends = "enemy"
        behaviors = ["guard"]

        [crate]
        hp = 3
        """,
    "data/weapons.csv": "id,damage,Fire Delay\nbow,4,0.5\nsling,1,0.25\n",
    "data/levels/yard.toml": """\
        width = 400
        height = 300

        [[objects]]  # by the gate
        type = "crate"
        x = 100.0
        y = 50.0
        """,
}


class Refused(Exception):
    def __init__(self, status, message):
        super().__init__(f"{status}: {message}")
        self.status = status


class Game:
    """A host with an inspector. The test's thread is the game's, and ticks until each answer comes."""

    def __init__(self, folder, files=FILES, **options):
        self.folder, self._clients = folder, ThreadPoolExecutor(1)
        for name, text in files.items():
            self.write(name, dedent(text) if isinstance(text, str) else text)
        found = {name: [folder / name] for name in ("mods", "data") if (folder / name).exists()}
        options = {"watch": False, "inspect": True} | found | options
        self.host = Host("castle", lambda owner: GameAPI(), **options)
        self.url = urlsplit(self.host.inspector.url)

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())

    def read(self, name):
        return (self.folder / name).read_bytes().decode()

    def files(self):
        return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}

    def request(self, method, path, body=None, headers=()):
        """Without ticking. A relative path is under the page's address."""
        connection = http.client.HTTPConnection("127.0.0.1", self.url.port, timeout=20)
        try:
            headers = {"Content-Type": "application/json", **dict(headers)}
            connection.request(method, path if path[:1] == "/" else self.url.path + path, body, headers)
            response = connection.getresponse()
            return response.status, response.read(), response.headers
        finally:
            connection.close()

    def exchange(self, *request):
        answer = self._clients.submit(self.request, *request)
        while not answer.done():
            self.host.poll()
            time.sleep(0.0005)
        return answer.result()

    def _call(self, *request):
        status, body, _ = self.exchange(*request)
        if status != 200:
            raise Refused(status, json.loads(body)["error"])
        return json.loads(body)

    def get(self, call, /, **query):
        return self._call("GET", f"api/{call}?{urlencode(query)}")

    def post(self, call, /, **body):
        return self._call("POST", f"api/{call}", json.dumps(body))

    def refusal(self, call, /, **body):
        with pytest.raises(Refused) as caught:
            self.post(call, **body)
        return str(caught.value)

    def run(self, line):
        return self.post("console", line=line)["text"]

    def save(self, address, value):
        """Sets and saves, and gives the file that was written."""
        self.post("set", address=address, value=value)
        return Path(self.post("save", address=address)["file"]).relative_to(self.folder).as_posix()

    def close(self):
        self.host.close()
        self._clients.shutdown()


@pytest.fixture
def start(tmp_path):
    """Starts a game on the usual files, with `more` on top, or on `files` alone."""
    games = []

    def start(more=(), files=FILES, **options):
        games.append(Game(tmp_path.resolve(), files | dict(more), **options))
        return games[-1]

    yield start
    for game in games:
        game.close()


@pytest.fixture
def game(start):
    return start()


@pytest.fixture(scope="session")
def browser():
    def missing(what):
        excuse = pytest.fail if os.environ.get("HOTCUE_REQUIRE_ALL") == "1" else pytest.skip
        excuse(f"the inspector's page is not tested in a browser, since {what}")

    names = ("chromium", "chromium-browser", "google-chrome", "chrome")
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        missing("there is no chromium on PATH")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        missing("playwright is not installed")
    # Playwright keeps an event loop running in its thread, which other tests must not find.
    with ThreadPoolExecutor(1) as thread:
        playwright = thread.submit(sync_playwright().start).result()
        flags = ["--disable-gpu", "--disable-quic"]
        yield thread, thread.submit(playwright.chromium.launch, executable_path=path, args=flags).result()
        thread.submit(playwright.stop).result()


@pytest.fixture
def visit(browser):
    """Runs `steps(page)` in the browser while this thread plays the game. Any error in the page fails."""
    thread, chromium = browser

    def visit(game, view, steps):
        errors = []

        def session():
            with chromium.new_context(viewport={"width": 1280, "height": 800}) as context:
                page = context.new_page()
                page.set_default_timeout(15_000)
                page.on("pageerror", lambda error: errors.append(error))
                page.on("request", lambda sent: sent.url.startswith(game.url.geturl()) or errors.append(sent))
                page.goto(f"{game.url.geturl()}#{view}")
                return steps(page)

        done = thread.submit(session)
        while not done.done():
            game.host.tick(1 / 60)
            time.sleep(1 / 120)
        assert errors == []
        return done.result()

    return visit
