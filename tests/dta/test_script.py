import random
from collections import defaultdict

import pytest

from hotcue import GameAPI
from hotcue_host import dta
from hotcue_host.dta.compiler import Program, compile_behavior
from hotcue_host.dta.writer import show
from hotcue_host.errors import HotcueError


def in_a_handler(text):
    """The value of `text` in a behavior, where variables are mostly Python locals."""
    module = {"__name__": "sample"}
    tree = compile_behavior(dta.parse(f"(go () {text})"), Program(closed=True))
    exec(compile(tree, "<text>", "exec"), module)
    return module["CreateInstance"]()._on_go(GameAPI())


@pytest.fixture(params=["interpreter", "behavior"])
def evaluate(request):
    return in_a_handler if request.param == "behavior" else lambda text: dta.Interpreter().run(text)


CASES = r"""
{+} => 0
{+ 1 2 3 4 5 6 7 8 9 10} => 55
{+ 1 2.0} => 3.0
{- 4} => -4
{- -4 -6} => 2
{* 2 3 4} => 6
{/ 6 3} => 2.0
{* {+ 1 2} {- 5 {/ 1 2}}} => 13.5
{+ 2147483647 1} => -2147483648
{do ($n 3) {foreach_int $i 0 99 {*= $n $n}} $n} => 1
{` ({, {mod -7 3}} {, {mod 7 3}} {, {mod 7 0}} {, {mod 5.5 2}})} => (2 1 0 1.5)
{sprint {int -2.9} {round 2.5} {floor -0.5} {ceil 0.5} {abs -3}} => -23-113
{sprint {min 3 1.5} {max 1 2} {clamp 9 0 5}} => 1.525
{sprint {sqrt 9} {sin 90} {atan2 1 0} {pow 2 3}} => 3.01.090.08.0
{sprint {& 12 10} {| 1 2 4} {^ 3 1}} => 872
{sprint {== 1 1.0} {== "a" a} {== a A} {== (1) (1)} {!= 1 a} {< 1 1.5} {>= 1 2}} => 1100110
{set $a (1)} {== $a $a} => 1
{sprint {! 0} {! 0.0} {! ""} {! ''} {! kDataUnhandled} {! ()} {! "0"} {! {array 0}}} => 11111000
{sprint {&& 2 3} {|| 0 7} {&&} {||}} => 1110
{&& 0 {set $a 1}} {|| 1 {set $a 2}} {|| 0 {set $b 3}} {sprint $a $b} => 03
{sprint {if 1 5} {unless 0 5} {if_else 0 a b}} => 00b
{if 1 {++ $a} {++ $a}} {unless 1 {-- $a}} $a => 2
{cond ({> 1 2} no) ({set $a 4} {++ $a} yes) (TRUE late)} => yes
{cond (0 no)} => kDataUnhandled
{switch "b" (a 1) ((c b) 2) (b 3)} => 2
{switch 9 (1 a) {+ 1 1}} => 2
{switch 9 (1 a) (default z)} => z
{set $a 1} {+ $a {set $a 10} $a} => 21
{do ($a 1) {+ {do ($a 2) $a} {do ($a 3) $a} $a}} => 6
{set $b 7} {do ($a 1) ($b) {+ $a $b}} => 8
{set $b 7} {do ($b) {set $b 1}} $b => 7
{do ($a 2) ($b {* $a 2}) $b} => 4
{func peek () $x} {func middle () {peek}} {set $x 1} {sprint {do ($x 2) {middle}} {peek}} => 21
{func bump () {++ $x}} {sprint {do ($x 5) {bump} {bump} $x} $x} => 70
{func peek () $i} {foreach_int $i 1 4 {+= $sum {peek}}} {sprint $sum $i} => 60
{func pair ($a $b) {sprint $a $b}} {set $a 1} {sprint {pair 7 $a} $a} => 771
{func peek () $a} {func pair ($a $b) {sprint $a $b}} {pair 7 {peek}} => 77
{new Object o (pair ($a $b) {sprint $a $b})} {do ($a 1) {sprint {o pair 7 $a} $a}} => 771
{class A (f ($a $b) {sprint $b})} {class B (f ($c $d) {sprint $d})} {do ($a 1) {{new B} f 7 $a}} => 1
{func fact ($n) {if_else {< $n 2} 1 {* $n {fact {- $n 1}}}}} {fact 10} => 3628800
{twice 4} {func twice ($n) {* 2 $n}} {set $f twice} {$f 21} => 42
{func size ($a) mine} {size (1)} => mine
{func f () func} {new Object f (who {sprint object})} {f who} => object
{foreach $x (1 2 3) {+= $sum $x}} $sum => 6
{set $a 4} {foreach $x ($a {+ $a 1} (z)) {set $s {sprint $s $x}}} $s => 045(z)
{foreach_int $i 3 0 {set $s {sprint $s $i}}} $s => 0321
{class A (peek $a)} {new A o (kept $a)} {do ($a 5) {sprint {o peek} {o kept}}} => 50
{set $a 1.5} {if 1 {set $a 2147483647}} {+ $a 1} => -2147483648
{func spoil () {set $a 2147483647}} {set $a 1.5} {spoil} {+ $a 1} => -2147483648
{set $a 1.5} {foreach_int $i 0 2 {set $b {+ $a 1}} {set $a 2147483647}} $b => -2147483648
{set $a 1.5} {while {> {+ $a 1} 0} {set $a 2147483647}} $a => 2147483647
{while {< {++ $i} 5} {+= $sum $i}} $sum => 10
{set $a {array 2}} {set_elem $a 1 x} {push_back $a 5} {insert_elem $a 0 y} $a => (y 0 x 5)
{set $a (1 2 3 4)} {remove_elem $a 2} {pop_back $a} {resize $a 3} $a => (1 3 0)
{func fresh () (1)} {push_back {fresh} 2} {fresh} => (1)
{set $a (p q)} {sprint {size $a} {elem $a 1} {last_elem $a}} => 2qq
{sprint {find_elem (p q) q $at} $at {find_elem (p q) z}} => 110
{find ((a (b 1)) (c 2)) a b} => (b 1)
{find_exists ((a 1)) z} => kDataUnhandled
{elem (1 {+ 1 1} $x) 1} => {+ 1 1}
{set $x 2} {` (a (b {, $x}) $x)} => (a (b 2) $x)
{quote $x} => $x
{sprintf "%s has %03d%% %.1f %x" (a "b c") 7 2 255} => (a "b c") has 007% 2.0 ff
{sprint {has_substr "lantern" tern} {strlen "abc"} {symbol "x"}} => 13x
{set [hp] 3} {++ [hp]} {set $name hp} {+ [hp] [$name]} => 8
{set [bag] (1 2)} {set [bag 0] 9} {set [odd-name] 1} {+ [bag 0] [odd-name]} => 10
{new Object a} {new Object b} {sprint {with a $this} {with b {with a 1} $this}} => ab
{new Object lamp (lit 0)} {with lamp {set [lit] 1}} {lamp lit} => 1
{func lit () [lit]} {new Object lamp (lit 4) (ask {lit})} {lamp ask} => 4
{class Box (n 1) (Initialize {*= [n] 2})} {new Box b (n 4) (m 3)} {sprint {b get n} {b has m}} => 81
{new Object a (v 1) (add ($n) {+ [v] $n})} {new Object b (v 10) (go {a add [v]})} {b go} => 11
{set $o {new Object o}} {sprint {exists o} {delete o} {exists o} {! $o}} => 1001
{new Object o} {== {object o} {find_obj dir o}} => 1
{new Object o (f {+ 1 1})} {sprint {handle (o f)} {handle (o g) (nobody f)}} => 2kDataUnhandled
{new Object o (fly ($how) {elem $how 1})} {o fly (force 10)} => 10
"""


@pytest.mark.parametrize("case", CASES.strip().splitlines())
def test_value(evaluate, case):
    text, expected = case.split(" => ")
    assert show(evaluate(text), 1000) == expected


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{+ 1 "a"}', '"a" is not a number'),
        ('{* "a" 9}', '"a" is not a number'),
        ("{/ 1 0}", "division by zero"),
        ("{elem (1 2) 2}", "has no item 2"),
        ("{elem (1 2) -1}", "has no item -1"),
        ("{elem (1 2) 1.0}", "1.0 is not an int"),
        ("{set $a (1)} {+ 1 {elem $a 1}}", "has no such item"),
        ("{+ 1 {elem $a 0}}", "'int' is not an array"),
        ("{size 3}", "3 is not an array"),
        ("{prnt 1}", "Did you mean 'print'"),
        ("{forech $a (1) 1}", "Did you mean 'foreach'"),
        ("{if_else 1 2}", "takes 3 arguments, not 2"),
        ("{func f ($a) 1} {f}", "takes at least 1 argument, not 0"),
        ("{func f () 1} {func f () 2}", "also defined on line"),
        ("{set a 1}", "write \\$name"),
        ("{set $this 1}", "cannot be given a value"),
        ("{set [speed] 1} [sped]", "no property .sped.. Did you mean 'speed'"),
        ("{new Object o (open {+})} {o opn}", "Did you mean 'open'"),
        ("{new Object o (f ($a) {+})} {o f}", "needs a value for \\$a"),
        ("{new Object o} {new Object o}", "already an object"),
        ("{new Objet}", "Did you mean 'Object'"),
        ("{set $o {new Object}} {delete $o} {$o name}", "deleted"),
        ("{sleep 1}", "only works inside a task"),
        ("{thread_task {wait 2}}", "sleep 2"),
        ("{thread_task 1}", "belongs to a behavior"),
        ('{sprintf "%d"}', "no value is left"),
        ('{fail "no " way}', "no way"),
        ("{handle o}", "handle takes messages"),
        ("{cond ()}", "a clause of cond"),
        ("{do ($a 1 2)}", "should be"),
        ("{foreach_int $i 3}", "a start and an end"),
        ("{scheduler nap}", "the scheduler takes"),
        ("{interp_task $t 0}", "start end"),
        ("{func f ($a $a)}", "the same name"),
        ("{class Object}", "built in"),
        ("{class A 7}", "neither a property nor a handler"),
        ("{object nobody}", "no object"),
        ("{find ((a 1)) b}", "there is no"),
        ("{resize () -1}", "cannot have -1"),
        ("{random_float}", "only be used from a handler"),
        ("{set $f size} {$f}", "cannot take 0"),
        ("{}", "needs the name of a command"),
    ],
)
def test_a_mistake_names_its_place(run, text, words):
    with pytest.raises(HotcueError, match=words) as caught:
        run(f"\n{text}", "oops.dta")
    assert (caught.value.file, caught.value.line) == ("oops.dta", 2)


def test_a_failure_restores_variables_and_keeps_what_was_defined(run):
    run("{set $x 1} {func boom () {fail}}")
    with pytest.raises(dta.ScriptError):
        run("{do ($x 2) {boom}}")
    with pytest.raises(HotcueError):
        run("{func half () 1} {if_else}")
    assert run("{sprint $x {exists boom} {exists half}}") == "110"


def test_the_games_own_exception_keeps_its_type_and_gains_the_calls():
    class Door(GameAPI):
        def open(self):
            raise KeyError("locked")

    with pytest.raises(KeyError) as caught:
        dta.Interpreter(Door()).run("{func go ()\n{open}}\n{go}", "door.dta")
    assert caught.value.__notes__ == ["Script calls:\n  door.dta, line 2\n  door.dta, line 3"]


def test_autorun_runs_first_and_leaves_nothing(run):
    assert run("{+ $a 1} #autorun {set $a 4}") == 5


def test_wide_and_deep_scripts_compile(evaluate):
    assert evaluate("{+ 1 " * 95 + "0" + "}" * 95) == 95
    assert evaluate("{switch 499 " + " ".join(f"({n} {n + 1})" for n in range(500)) + "}") == 500
    assert evaluate("{&& " + "{++ $a} " * 500 + "} $a") == 500


def random_program(rng):
    """Sums of small numbers, with every way to bind, assign and share three variables."""
    shapes = """{+ E E}|{- E E}|{min E E}|{set V E}|{set V E}|{+= V E}|{do (V E) E E}|{do (V) (V E) E}
        |{if_else E E E}|{if E E E}|{&& E E}|{< E E}|{foreach_int V 0 2 E E}|{switch E (0 E) (1 E) {do E}}"""

    def expression(depth, calls):
        if not depth or rng.random() < 0.2:
            return rng.choice(["$a", "$b", "$c", "$a", "0", "1", "0.5"])
        shape = rng.choice([*shapes.split("|"), *calls * 3])
        parts = {"E": lambda: expression(depth - 1, calls), "V": lambda: "$" + rng.choice("abc")}
        return "".join(parts[letter]() if letter in parts else letter for letter in shape)

    return f"""{{func f ($a $b) {expression(2, [])}}}
        {{new Object o (g ($b $c) {expression(2, ["{f E E}"])})}}
        {{sprint {expression(4, ["{f E E}", "{o g E E}"])} " " $a " " $b " " $c}}"""


def by_the_rules(text):
    """The plainest evaluator: every variable is global, and a binding saves and restores it."""
    func, new, main = dta.parse(text)
    variables = defaultdict(int)

    def bound(bindings, body):
        saved = []
        for variable, node in bindings:
            given = value(node)
            saved.append((variable, variables[variable]))
            variables[variable] = given
        result = [value(node) for node in body][-1]
        variables.update(reversed(saved))
        return result

    def value(node):
        match node.items if isinstance(node, dta.Command) else None:
            case None:
                return variables[node] if isinstance(node, dta.Variable) else node
            case ["+" | "-" | "min" | "<" as head, a, b]:
                a, b = value(a), value(b)
                return {"+": a + b, "-": a - b, "min": min(a, b), "<": int(a < b)}[head]
            case ["set" | "+=" as head, variable, source]:
                variables[variable] = value(source if head == "set" else dta.Command(["+", variable, source]))
                return variables[variable]
            case ["do", *rest]:
                bindings = [(item[0], item[-1]) for item in rest if type(item) is dta.Array]
                return bound(bindings, rest[len(bindings) :])
            case ["if_else", test, yes, no]:
                return value(yes if value(test) else no)
            case ["if", test, *body]:
                return bound([], [*body, 0]) if value(test) else 0
            case ["&&", a, b]:
                return int(bool(value(a) and value(b)))
            case ["foreach_int", variable, _, _, *body]:
                return sum(bound([(variable, count)], [*body, 0]) for count in (0, 1))
            case ["switch", subject, zero, one, other]:
                return value({0: zero[1], 1: one[1]}.get(value(subject), other))
            case ["f", *given]:
                return bound(zip(func[2], given, strict=True), func[3:])
            case ["o", "g", *given]:
                return bound(zip(new[3][1], given, strict=True), new[3][2:])

    return "".join(str(value(node)) for node in main[1:])


def test_compiled_script_agrees_with_the_rules_of_evaluation(evaluate):
    for seed in range(60):
        text = random_program(random.Random(seed))
        assert evaluate(text) == by_the_rules(text), text
