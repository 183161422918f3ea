"""Fuzz the readers with atheris (`pip install atheris`). Any exception but a `HotcueError` is a finding.

python tests/fuzz/fuzz_formats.py dta|script|darkest [libFuzzer options, such as -max_total_time=60]
"""

import logging
import sys
import warnings
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import atheris

with atheris.instrument_imports(include=["hotcue_host.dta", "hotcue_host.darkest"]):
    from hotcue import GameAPI
    from hotcue_host import darkest, dta
    from hotcue_host.data import Source
    from hotcue_host.dta import budget, interpreter, prototypes
    from hotcue_host.dta.compiler import Program, compile_behavior
    from hotcue_host.dta.compiler.calls import forms
    from hotcue_host.dta.failures import reword
    from hotcue_host.dta.runtime import builtins
    from hotcue_host.dta.writer import show
    from hotcue_host.errors import HotcueError

DTA_WORDS = """( ) [ ] { } " ' \\n \\q ; /* */ $a 0x1F -1.5e3 . TRUE kDataUnhandled A #define #undef #include
    #include_opt #merge #ifdef #ifndef #else #endif #autorun ## part.dta case.dta range step desc behaviors
    $append extends"""
DARKEST_WORDS = 'effect: .id .name .target " // 30% -1.5 true #fff @~12 . ---'
SCRIPT_ATOMS = """$a $b $this $api 0 1 2 -1 2.5 2147483647 a b f Object Run Initialize "%s" "" kDataUnhandled
    [a] [b] () ($a) get set preserve name duration default"""

# These need a host.
HOSTED = ("random_int", "random_float", "random_elem", "delete")
HEADS = [
    *forms(),
    *(name for name in builtins() if name not in HOSTED),
    *["set $a", "do ($a 2)", "func f ($a)"] * 8,
]


def read_dta(folder, data):
    (path := folder / "case.dta").write_bytes(data)
    with suppress(HotcueError):
        top = dta.read(path)
        text = dta.write(top)
        try:
            assert dta.parse(text) == top
        except HotcueError as error:
            raise AssertionError("the writer's own text was refused") from error
    with suppress(HotcueError):
        prototypes.read_document(Source(path, folder, "kind", "case"))


def read_darkest(folder, data):
    for name in ("case.info.darkest", "case.effects.darkest"):
        (folder / name).write_bytes(data)
        with suppress(HotcueError):
            darkest.read(Source(folder / name, folder, "kind", "case"))


def run_script(folder, data):
    """Bytes choose among well-bracketed commands, so that most cases get as far as running."""
    heads, atoms, choices = [*HEADS, "f", "a", "$a", "$this"], SCRIPT_ATOMS.split(), iter(data)

    def node(depth):
        kind, word = next(choices, 0), next(choices, 0)
        if kind < 128 or depth > 6:
            return atoms[word % len(atoms)]
        inside = " ".join(node(depth + 1) for _ in range(kind % 5))
        return f"({inside})" if kind > 230 else f"{{{heads[word % len(heads)]} {inside}}}"

    text = " ".join(node(0) for _ in range(4))
    loose = outcome(
        lambda: interpreter.Interpreter(GameAPI(), root=folder, output=len).run(f"{{do 0 {text}}}")
    )
    closed = outcome(lambda: in_a_handler(text))
    # A behavior's code takes short cuts, which must not show. Only its $this differs.
    assert loose == closed or "$this" in text, (text, loose, closed)


def in_a_handler(text):
    module = {"__name__": "case"}
    exec(
        compile(
            compile_behavior(dta.parse(f"(go () {{do 0 {text}}})"), Program(closed=True)), "case", "exec"
        ),
        module,
    )
    module["__dta__"].output = len
    try:
        return module["CreateInstance"]()._on_go(GameAPI())
    except Exception as error:
        reword(error)
        raise


def outcome(run):
    try:
        return show(run(), 1000)
    except HotcueError as error:
        assert "too deeply to compile" not in error.cause
        return None


def main():
    target, words = {
        "dta": (read_dta, DTA_WORDS),
        "script": (run_script, "a"),
        "darkest": (read_darkest, DARKEST_WORDS),
    }[sys.argv[1]]
    logging.disable()
    budget.MAX_STEPS, budget.MAX_MEMORY = 10_000, 1 << 20
    warnings.simplefilter("error", SyntaxWarning)
    with TemporaryDirectory() as name:
        folder = Path(name).resolve()
        (folder / "part.dta").write_text("#define A (1 (b 2))\n(a (c 3))")
        escaped = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in words.split())
        (folder / "words").write_text("".join(f'"{word}"\n"{word} "\n' for word in escaped))
        options = [sys.argv[0], f"-dict={folder / 'words'}", "-timeout=60", *sys.argv[2:]]
        atheris.Setup(options, lambda data: target(folder, data))
        atheris.Fuzz()


if __name__ == "__main__":
    main()
