import pytest

from hotcue_host.hooks import hookimpl
from hotcue_host.mods import Extensions


class Answers:
    def __init__(self, answer):
        self.answer = answer

    @hookimpl
    def hotcue_console(self):
        return self.answer()


def test_a_failing_extension_is_disabled_and_the_others_run():
    reports = []
    plugins = [Answers(lambda: 1), Answers(lambda: 1 / 0), Answers(lambda: None), Answers(lambda: 4)]
    extensions = Extensions(plugins, reports.append)
    for _ in range(2):
        assert [each for each in extensions.call("hotcue_console", host=None) if type(each) is int] == [1, 4]
    [report] = [report for report in reports if "Answers" in report.cause]
    assert "ZeroDivisionError" in report.cause
    assert report.file == __file__


class Misspelt:
    @hookimpl
    def hotcue_closeing(self): ...

    @hookimpl
    def hotcue_closing(self): ...


class WrongArgument:
    @hookimpl
    def hotcue_closing(self, game): ...


@pytest.mark.parametrize(
    ("plugin", "words"), [(Misspelt, "Did you mean 'hotcue_closing'"), (WrongArgument, "game")]
)
def test_one_that_does_not_fit_leaves_nothing(plugin, words):
    reports = []
    extensions = Extensions([plugin()], reports.append)
    assert words in reports[-1].cause
    assert not extensions.has("hotcue_closing")


def test_installed_ones_load_one_by_one(make):
    good = "from hotcue_host.hooks import hookimpl\n@hookimpl\ndef hotcue_closing(host): return host\n"
    make.installed("ext_a", points="[hotcue]\na = ext_a\n", text="import nowhere")
    make.installed("ext_b", points="[hotcue]\nbroken line\n")
    make.installed("ext_c", points="[hotcue]\nc = ext_c\n", text=good)
    reports = []
    extensions = Extensions(report=reports.append)
    assert extensions.call("hotcue_closing", host=7) == [7]
    assert [(report.file, report.line) for report in reports] == [(str(make.site / "ext_a/__init__.py"), 1)]
