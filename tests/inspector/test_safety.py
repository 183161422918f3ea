import json
import socket
import subprocess
import sys
import threading
import time
import weakref
from contextlib import ExitStack

import pytest

from hotcue import GameAPI
from hotcue_host import Host
from hotcue_host.errors import HotcueError
from hotcue_host.inspector import server
from hotcue_host.inspector.desk import Desk, Job

PAUSE = "POST", "api/time", '{"paused": true}'


def connect(game):
    return socket.create_connection(("127.0.0.1", game.url.port), timeout=10)


def test_it_is_off_unless_asked_for():
    script = """
import sys, threading
from hotcue_host import Host
with Host("castle", api=id) as host:
    host.tick(0.1)
    assert host.inspector is None and not host.extensions.has("hotcue_before_frame")
    assert not {"hotcue_host.inspector", "starlette", "uvicorn"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_it_listens_on_loopback_with_a_new_token_and_leaves_nothing(start):
    threads = set(threading.enumerate())
    one, other = start(), start()
    with connect(one) as idle:
        assert one.request("GET", "")[0] == 200
        listeners = one.host.inspector._server._uvicorn.servers
        assert [each.getsockname()[0] for listener in listeners for each in listener.sockets] == ["127.0.0.1"]
        assert len(one.url.path) > 24 and one.request("GET", other.url.path)[0] == 403
        with pytest.raises(HotcueError, match=f"cannot use port {one.url.port}"):
            Host("castle", lambda owner: GameAPI(), inspect=one.url.port)
        one.close(), other.close()
        assert idle.recv(1) == b""
    assert set(threading.enumerate()) <= threads
    assert start(inspect=one.url.port).request("GET", "/")[0] == 403


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "rebound.test"}, 403),
        ({"Host": "127.0.0.1.rebound.test"}, 403),
        ({"Origin": "https://other.test"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Content-Type": "text/plain"}, 415),
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 200),
    ],
)
def test_no_other_page_can_drive_it(game, headers, status):
    answer = game.exchange(*PAUSE, headers)
    assert (answer[0], game.host.paused) == (status, status == 200)
    assert "access-control-allow-origin" not in answer[2]


def test_nothing_is_served_without_the_token(game):
    for path in ("/", "/app.js", "/api/state", "/%C3%A9/api/state", game.url.path[:-2] + "/api/state"):
        status, body, _ = game.request("GET", path)
        assert status == 403 and game.url.path.strip("/").encode() not in body
    assert game.request("GET", "api/time?paused=true")[0] == 404


def test_only_the_page_and_files_that_it_was_pointed_to_can_be_read(game):
    game.write("secret.txt", "sesame")
    for path in ("../server.py", "%2e%2e/server.py", "views/../../server.py", f"x/{game.folder}/secret.txt"):
        assert game.request("GET", path)[0] == 404
    for file in ("secret.txt", "mods/../secret.txt"):
        status, body, _ = game.exchange("GET", f"api/source?file={(game.folder / file).as_posix()}")
        assert status == 422 and b"sesame" not in body


def test_a_name_cannot_lead_a_write_elsewhere(game):
    before = game.files()
    game.write("data/weapons.csv", "id,damage\nup/../../../bow,1\n")
    game.host.reload()
    assert game.save(["data", "weapons", "up/../../../bow", "range"], 2) == "data/weapons.tuned.toml"
    assert set(game.files()) - set(before) == {game.folder / "data/weapons.tuned.toml"}


@pytest.mark.parametrize(
    "body",
    ["", "{", "[]", '{"x": 1}', '{"address": 1, "value": 1}', '{"value": ' + "[" * 100_000, '{"value": NaN}'],
    ids=range(7),
)
def test_bad_requests_never_reach_the_game(game, body):
    assert game.request("POST", "api/set", body)[0] == 400


def test_a_large_request_is_refused(game):
    assert game.request("POST", "api/console", json.dumps({"line": "x" * server.MOST_BYTES}))[0] == 413


def test_changes_wait_for_the_game_and_are_made_on_its_thread(game, monkeypatch):
    monkeypatch.setattr(server, "PATIENCE", 0.05)
    assert game.request(*PAUSE)[0] == 503
    game.host.tick(0.1)
    assert not game.host.paused
    monkeypatch.undo()

    @game.host.inspector.command
    def where():
        return [threading.get_ident(), game.host.runtime.in_frame]

    assert game.run("where") == str([threading.get_ident(), False])


def test_slow_dead_and_garbled_clients_hold_up_nobody(game, capfd):
    head = f"POST {game.url.path}api/time HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    stalls = ["", "GET /", "\0\xff garbage\r\n\r\n", f"{head}Content-Length: 99\r\n\r\n{{"]
    stalls.append(f"GET {game.url.path}style.css HTTP/1.1\r\nHost: localhost\r\n\r\n" * 5)
    with ExitStack() as clients:
        first = clients.enter_context(connect(game))
        for index in range(2 * server.MOST_CLIENTS):
            clients.enter_context(connect(game)).sendall(stalls[index % len(stalls)].encode())
        assert first.recv(1) == b""
        game.host.tick(0.1)
        assert game.get("state")["frame"] == 1
    assert (game.get("state")["faults"], capfd.readouterr().err) == (0, "")


def test_a_long_job_is_spread_over_frames_and_holds_up_no_other():
    def endless():
        while True:
            yield

    desk, quick = Desk(), Job(lambda: 7)
    desk.jobs += [Job(endless), quick]
    desk.serve(), desk.serve()
    assert (quick.answer.result(0), len(desk.jobs)) == (7, 1)


def test_a_question_is_dropped_when_its_asker_leaves(game):
    jobs, deadline = game.host.inspector._desk.jobs, time.monotonic() + 10
    with connect(game) as client:
        client.sendall(f"GET {game.url.path}api/owners HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
    while not (jobs and jobs[0].abandoned) and time.monotonic() < deadline:
        time.sleep(0.01)
    job = jobs[0]
    game.host.tick(0.1)
    assert (job.seconds, len(jobs)) == (0, 0)


class Unspeakable:
    def __repr__(self):
        raise SystemExit

    def __eq__(self, other):
        raise RuntimeError

    __hash__ = __bool__ = __len__ = __eq__

    @property
    def trap(self):
        raise AssertionError


def test_awkward_values_are_shown_as_text(game):
    loop = []
    loop.append(loop)
    values = {
        "raises": Unspeakable(),
        "nested": {1: [Unspeakable()]},
        "dead": weakref.proxy(Unspeakable()),
        "loop": loop,
        "vast": dict.fromkeys(range(100_000)),
        "huge": 10**5000,
        "nan": float("nan"),
        "long": "x" * 10**6,
    }
    owner = Unspeakable()
    vars(game.host.attach(owner, "guard").instance).update(values, half="\ud800")
    game.host.send(owner, "odd", **values)
    game.host.tick(0.1)
    (found,) = game.get("owners", q="unspeakable")["owners"]
    assert found["label"] == "<Unspeakable, whose repr raised SystemExit>"
    fields = {row["name"]: row for row in game.get("owner", key=found["key"])["behaviors"][0]["fields"]}
    assert all(0 < len(fields[name]["text"]) < 300 for name in values)
    assert fields["half"]["value"] == "\ud800"
    assert "whose repr raised" in game.get("events")["events"][0]["payload"]
    assert "cannot be edited" in game.refusal("set", address=fields["raises"]["address"], value=1)
    assert game.host.faults == []
