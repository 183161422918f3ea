"""Random scripts, random edits to them, and what plain Python makes of them."""

import sys
from copy import deepcopy
from dataclasses import dataclass, field, replace
from itertools import count

from hotcue import Action, GameAPI, next_frame

HEAD = """\
from contextlib import contextmanager, suppress
from hotcue import next_frame, until, wait

class Oops(Exception):
    pass

class Gate:
    def __init__(self, guard, tag):
        self.guard, self.tag = guard, tag
    def __enter__(self):
        return self.guard.note(self.tag, "enter")
    def __exit__(self, kind, error, traceback):
        self.guard.note(self.tag, "exit", kind and kind.__name__)

class Sponge(Gate):
    def __exit__(self, kind, error, traceback):
        super().__exit__(kind, error, traceback)
        return kind is Oops

def CreateInstance():
    return Guard()

class Guard:
    def Initialize(self, api):
        self.api, self.notes, self.total, self.slots = api, 0, 0, [0, 0]
        self.generators = [self.steps0(0)]
    def note(self, *what):
        self.notes += 1
        self.api.record(repr(what))
        return self.notes * 7 % 11 % 4 if self.notes < 300 else 0  # So that every loop ends.
    def keep(self, generator):
        self.generators.append(generator)
        return generator
    @contextmanager
    def lock(self, tag):
        try:
            yield self.note(tag, "lock")
        finally:
            self.note(tag, "unlock")
    async def ask(self, *what):
        self.note(*what)
        await next_frame()
        return self.note("answer")
    async def Run(self):
        with suppress(Oops):
            self.note("result", await self.part0(1))
        for generator in self.generators:
            with suppress(Oops):
                self.note("rest", list(generator))
        self.note("end", self.total, self.slots)
        self.api.finish()
"""
PARTS, GENERATORS = 3, 2


class Pick(Action):
    __hotcue_state__ = True

    def __init__(self, result):
        self.result, self.waited = result, 0.0

    def update(self, dt):
        self.waited += dt
        return self.waited >= 2


@dataclass
class Game:
    trace: list = field(default_factory=list)
    frame: int = 0
    finished: bool = False


class Api(GameAPI):
    def __init__(self, game):
        self._game = game

    def record(self, what):
        self._game.trace.append((self._game.frame, what))

    def finish(self):
        self._game.finished = True

    def frame(self):
        return self._game.frame

    def pick(self, result):
        return Pick(result)

    async def fetch(self, result):
        try:
            await next_frame()
            await next_frame()
            return result
        finally:
            self.record("fetched")


@dataclass(frozen=True)
class Scope:
    is_script: bool
    number: int
    depth: int = 0
    in_loop: bool = False


@dataclass
class Statement:
    """Its clauses are (header, block) pairs. A simple statement has one, with an empty block."""

    key: int
    scope: Scope
    clauses: list = field(default_factory=list)


class Writer:
    def __init__(self, random, catches_all):
        """With `catches_all`, there are blocks that may catch any error."""
        self.random, self.catches_all, self._keys = random, catches_all, count()

    def program(self):
        scopes = [Scope(True, n) for n in range(PARTS)] + [Scope(False, n) for n in range(GENERATORS)]
        return [self._function(scope) for scope in scopes]

    def _function(self, scope):
        head = f"async def part{scope.number}" if scope.is_script else f"def steps{scope.number}"
        opening = ["b = c = 0", "await next_frame()" if scope.is_script else "yield a"]
        opening += ["peek = lambda: (a, b)"] * (self.random.random() < 0.3)
        body = [*(self.simple(scope, text) for text in opening), *self.block(scope, 4)]
        body += [self.simple(scope, "self.note(peek())")] * (len(opening) > 2)
        return Statement(next(self._keys), scope, [(f"{head}(self, a):", body)])

    def simple(self, scope, text):
        return Statement(next(self._keys), scope, [(text, [])])

    def tag(self):
        return f"'t{next(self._keys)}'"

    def block(self, scope, most=2):
        return [self.statement(scope) for _ in range(self.random.randint(1, most))]

    def pause(self, scope, depth):
        inner = self.value(scope, depth + 1)
        if not scope.is_script:
            options = [f"((yield {inner}) or 0)"] * 3 + [f"((yield from [{inner}, 7]) or 0)"]
            for later in range(scope.number + 1, GENERATORS):
                options += [f"((yield from self.steps{later}({inner})) or 0)"]
                options += [f"((yield from self.keep(self.steps{later}({inner}))) or 0)"]
            return self.random.choice(options)
        options = [f"(await self.ask({self.tag()}, {inner}))"] * 2 + [f"(await self.api.pick({inner}))"]
        options += [f"(await self.api.fetch({inner}))"]
        options += [f"((await self.part{n}({inner})) or 0)" for n in range(scope.number + 1, PARTS)]
        return self.random.choice(options)

    def value(self, scope, depth=0):
        """An expression that gives an int."""
        choose, roll = self.random.choice, self.random.random()
        if depth > 2 or roll < 0.45 + 0.15 * depth:
            return choose(
                ["a", "b", "c", "1", "0", f"self.note({self.tag()})", f"self.note({self.tag()}, a)"]
            )
        if roll < 0.75:
            return self.pause(scope, depth)
        form = choose(
            [
                "({} + {})",
                "({} and {})",
                "({} or {} or {})",
                "({} if {} else {})",
                "int({} <= {} <= {})",
                "int(not {})",
                "(c := {})",
                "self.note({}, *[{}], {})",
                "sum(dict(x={}, y={}).values())",
                "{{0: {}, 1: {}}}[1]",
                "[{}, {}][{} % 2]",
                "len([1, 2, 3][{}:{}])",
                *['self.note(f"{{ {} }} and {{ {}:>3}}")'] * (depth == 0),
            ]
        )
        return form.format(*(self.value(scope, depth + 1) for _ in range(3)))

    def statement(self, scope):
        if scope.depth < 3 and self.random.random() < 0.45 - 0.1 * scope.depth:
            return Statement(next(self._keys), scope, self._clauses(scope))
        value, name = self.value(scope), self.random.choice("abc")
        options = [
            *[f"self.note({self.tag()}, a, b, c)"] * 3,
            *["await wait(1)" if scope.is_script else "yield 1"] * 4,
            "await wait(2)" if scope.is_script else "yield",
            self.pause(scope, 0),
            f"{name} = {value}",
            f"{name}: int = {value}",
            f"a, b = {value}, {self.value(scope)}",
            f"{name} += {value}",
            f"self.total += {value}",
            f"self.slots[self.note({self.tag()}) % 2] += {value}",
            f"self.note({self.tag()}, {value}, [n + a for n in range(2)])",
            self.random.choice([f"return {value}", f"raise Oops({value})"]) if scope.depth else "pass",
            *["break", "continue"] * scope.in_loop,
        ]
        if scope.is_script:
            options += [f"self.note({self.tag()}, next(self.generators[0], None))"] * 2
            options += [f"await until(lambda: self.api.frame() % 3 == {name} % 3)"]
        return self.simple(scope, self.random.choice(options))

    def _clauses(self, scope):
        choose, inner = self.random.choice, replace(scope, depth=scope.depth + 1)
        loop, value = replace(inner, in_loop=True), self.value(scope)

        def maybe(header, chance=0.4):
            return [(header, self.block(inner))] if self.random.random() < chance else []

        kind = choose(["if", "for", "for", "while", "try", "try", "with", "match"])
        if kind == "if":
            return [*maybe(f"if {value}:", 1), *maybe(f"elif {self.value(scope)}:"), *maybe("else:")]
        if kind == "for":
            heads = [
                "a in range(2)",
                f"b in [{value}, 2]",
                "c in {3: 0, 4: 1}",
                f"a, b in {{1: {value}, 2: 5}}.items()",
                "b, c in enumerate((5, 6))",
                f"a, c in zip([1, {value}], range(9))",
                "a in reversed([1, 2])",
                *[f"b in map(bool, self.keep(self.steps{GENERATORS - 1}(a)))"] * scope.is_script,
            ]
            return [(f"for {choose(heads)}:", self.block(loop)), *maybe("else:", 0.2)]
        if kind == "while":
            test = choose([f"self.note({self.tag()}) > 1", f"{value} * 0 + self.note({self.tag()}) > 1"])
            return [(f"while {test}:", self.block(loop)), *maybe("else:", 0.2)]
        if kind == "with":
            items = [
                f"Gate(self, {self.tag()}) as b",
                f"{'Sponge' if self.catches_all else 'Gate'}(self, {value})",
                f"self.lock({self.tag()}) as c",
                "suppress(Oops)",
            ]
            return maybe(f"with {', '.join(self.random.sample(items, choose([1, 1, 2])))}:", 1)
        if kind == "match":
            cases = [
                *maybe("case (0, _):", 0.7),
                *maybe("case (1 | 2, b) if b:", 0.7),
                *maybe("case (_, c):", 1),
            ]
            return [(f"match {value}, a:", []), *((f"    {header}", block) for header, block in cases)]
        body = self.block(inner) + [self.simple(inner, f"raise Oops({self.tag()})")] * choose([0, 1])
        handlers = maybe(
            choose(["except Oops:", f"except Oops as error{scope.depth}:", *["except:"] * self.catches_all]),
            0.7,
        )
        for header, block in handlers:
            block += [self.simple(inner, f"self.note(error{scope.depth}.args)")] * ("error" in header)
            block += [self.simple(inner, "raise")] * (self.random.random() < 0.2)
        rest = [*maybe("else:", 0.3 * len(handlers)), *maybe("finally:", 0.5 if handlers else 1)]
        return [("try:", body), *handlers, *rest]

    def edited(self, program, reached):
        """`program` with changes to statements that have not been reached, and a new local for them."""
        program = deepcopy(program)
        for _ in range(self.random.randint(1, 4)):
            places = [
                (function, block, index)
                for function in program
                for block in blocks(function)
                for index, statement in enumerate(block)
                if statement.key not in reached and not _is_fixture(statement)
            ]
            if places:
                self._change(*self.random.choice(places))
        return program

    def _change(self, function, block, index):
        scope, kind = block[index].scope, self.random.choice(["insert", "replace", "delete", "local"])
        if kind == "local":
            name = f"new{next(self._keys)}"
            block.insert(index, self.simple(scope, f"self.note({name})"))
            function.clauses[0][1].insert(0, self.simple(scope, f"{name} = [{self.tag()}, 2 * 3]"))
        elif kind == "delete" and len(block) > 1:
            del block[index]
        else:
            block[index : index + (kind == "replace")] = [self.statement(scope)]


def _is_fixture(statement):
    """Other lines need what it sets, or it is what makes its function a generator."""
    return statement.clauses[0][0].startswith(("b = c", "new", "peek", "yield a"))


def blocks(statement):
    for _, block in statement.clauses:
        yield block
        for inner in block:
            yield from blocks(inner)


def render(program, noise=None):
    """The text, and the key of the statement on each line. `noise` scatters comments and empty lines."""
    lines, keys = HEAD.splitlines(), {}

    def add(statement, margin):
        for header, block in statement.clauses:
            if noise and noise.random() < 0.2:
                lines.append(noise.choice(["", f"{margin}# {noise.random()}"]))
            lines.append(margin + header)
            keys[len(lines)] = statement.key
            for inner in block:
                add(inner, margin + "    " * (1 + header.startswith(" ")))

    for function in program:
        add(function, "    ")
    return "\n".join([*lines, f"# {noise and noise.random()}\n"]), keys


def run_plainly(program, most_frames):
    """With no host and no rewriting: the trace, and the frame in which each statement is first reached.

    Gives None if the program is too long.
    """
    (text, keys), game, namespace, reached = render(program), Game(), {}, {}

    def tracer(frame, event, argument):
        if frame.f_globals is namespace:
            reached.setdefault(keys.get(frame.f_lineno), game.frame)
            return tracer

    exec(compile(text, "plain", "exec"), namespace)
    guard = namespace["Guard"]()
    guard.Initialize(Api(game))
    script, result, game.frame, before = guard.Run(), None, 1, sys.gettrace()
    sys.settrace(tracer)
    try:
        while True:
            request, result = script.send(result), None
            if isinstance(request, Action):
                dt = 0.0
                while not request.update(dt):
                    dt, game.frame = 1.0, game.frame + 1
                result = request.result
            else:
                game.frame += 1 if request is ... else int(request)
    except StopIteration:
        return (game.trace, reached) if game.frame <= most_frames else None
    finally:
        sys.settrace(before)
