"""Tasks. Each becomes an `async def` at the top of the module, and so a script like any written in Python."""

from __future__ import annotations

from ...errors import HotcueError
from ..nodes import Array, Command, placed, tag_of, walk
from ..values import identifier
from ..writer import brief
from .body import ZERO, Body, Value, listed
from .control import count_steps, while_true
from .forms import form
from .survey import RESERVED, Item, variable_name, variables_in, word

_KINDS = ("delay", "delay_task", "interp_task", "thread_task")


@form("scheduler", 1)
def scheduler(body: Body, command: Command, used: bool) -> Value:
    if command[1] not in _KINDS:
        raise HotcueError("the scheduler takes delay_task, interp_task and thread_task", *command.at)
    rest = Command(command[1:], command.at, command.places[1:])
    return task.translate(body, rest, used)


@form(" ".join(_KINDS), 0)
def task(body: Body, command: Command, used: bool) -> Value:
    kind, items = command[0].removesuffix("_task"), placed(command, 1)
    needed = {"delay": ["seconds"], "interp": ["$variable", "start", "end"], "thread": []}[kind]
    if len(items) < len(needed):
        raise HotcueError(f"write {{{command[0]} {' '.join(needed)} command ...}}", *command.at)
    leading, items, options = items[: len(needed)], items[len(needed) :], {}
    known = ["preserve", "name", *["duration"] * (kind == "interp")]
    while items and (tag := tag_of(items[0][0])) in known:
        options[tag] = items.pop(0)[0]
    counter = variable_name(*leading.pop(0)) if kind == "interp" else None
    if "duration" in options:
        leading += placed(options["duration"], 1)[:1]
    times = [Value(f"number({value.text})") for value in body.operands(leading)]

    preserved = (
        {variable_name(*item) for item in placed(options["preserve"], 1)} if "preserve" in options else set()
    )
    mentioned = variables_in(items)
    visible = {name for name in body.scope if name in mentioned or body.program.is_shared(name)}
    kept = sorted((preserved | visible) - {counter, *RESERVED})

    label = identifier(word(options["name"], 1)) if "name" in options else _label(body, kind)
    inner = Body(body.unit, body.unit.unique(f"{body.name}_{label}"), command.at, items, in_task=True)
    timing = ["start", "end", "seconds"][: len(times)]
    if kind == "delay":  # It is counted from now, though the task only begins when scripts next wake.
        timing, times = ["due"], [Value(f"api.time + {times[0].text}")]
    parameters = ", ".join(["self", "api", *timing, *map(inner.bind, kept)])
    _task_body(inner, kind, counter, ", ".join(timing), items)
    body.unit.definitions += inner.function(f"async def {inner.name}({parameters})")
    opening = "" if "name" in options else _opening(items)
    given = listed([*times, *map(body.variable, kept)])
    start = f"api.start(__dta__.task({opening!a}, {inner.name}, {body.this}, api, {given}))"
    return Value(f"Task({start})" if used else start)


def _opening(items: list[Item]) -> str:
    first = items[0][0] if items and isinstance(items[0][0], Command) else Command()
    return " ".join(["", *(brief(item) for item in first[:4] if not isinstance(item, Array)), ""])


def _task_body(body: Body, kind: str, counter: str | None, timing: str, items: list[Item]) -> None:
    if kind == "delay":
        with body.block("if due - api.time > 1e-7"):
            body.emit("await wait(due - api.time)")
    body.emit("__dta__.woke(api)")
    if counter is None:
        body.run(items)
        return
    body.emit(f"progress = Progress({timing})")
    with body.block("while not progress.done"):
        _suspend(body, "progress", body.bind(counter))
        count_steps(body, items)
        body.run(items)


def _label(body: Body, kind: str) -> str:
    """Swaps match tasks by name. With the count in it, a new task never takes a running one's place."""
    heads = (node[:2] for item, _ in body.source for node in walk(item) if isinstance(node, Command))
    if kind not in body.tasks:
        body.tasks[f"all {kind}"] = sum(
            bool(head) and head[-1 if head[0] == "scheduler" else 0] in (kind, f"{kind}_task")
            for head in heads
        )
    body.tasks[kind] = body.tasks.get(kind, 0) + 1
    total = body.tasks[f"all {kind}"]
    return f"{kind}_task" + (f"_{body.tasks[kind]}_of_{total}" if total > 1 else "")


@form("wait", 1, 1)
def wait(body: Body, command: Command, used: bool) -> Value:
    _check_in_task(body, command)
    if isinstance(command[1], int | float):
        raise HotcueError(f"wait takes a test; to let time pass, write {{sleep {command[1]}}}", *command.at)
    with while_true(body, command, placed(command)[1], negated=True):
        _suspend(body, "next_frame()")
    return ZERO


@form("sleep await mark", 1, 1)
def pause(body: Body, command: Command, used: bool) -> Value:
    _check_in_task(body, command)
    if command[0] == "mark":
        awaited = f"mark({word(command, 1)!a})"
    elif command[0] == "sleep":
        awaited = f"wait({body.settled(body.number(*placed(command)[1])).text})"
    else:
        awaited = f"({body.value(*placed(command)[1]).text})"
    return _suspend(body, awaited, body.temp() if used else "")


@form("wait_for", 1, 2)
def wait_for(body: Body, command: Command, used: bool) -> Value:
    _check_in_task(body, command)
    name, *timeout = body.operands(placed(command, 1))
    arguments = ", ".join([f"text({name.text})", *(f"number({seconds.text})" for seconds in timeout)])
    return _suspend(body, f"wait_for({arguments})", body.temp() if used else "")


def _suspend(body: Body, awaited: str, result: str = "") -> Value:
    body.emit(f"{result} = await {awaited}" if result else f"await {awaited}")
    body.emit("__dta__.woke(api)")
    return Value(result, fixed=True) if result else ZERO


def _check_in_task(body: Body, command: Command) -> None:
    if not body.in_task:
        raise HotcueError(
            f"{command[0]} only works inside a task; put it in {{thread_task ...}}", *command.at
        )
