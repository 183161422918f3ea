import pytest

from tests.core.conftest import rig as rig


def pytest_collection_modifyitems(items):
    """A coroutine that is dropped unawaited, or whose clean-up fails unseen, is a fault of the host's."""
    for item in items:
        if item.path.parent.name == "scripts":
            item.add_marker(pytest.mark.filterwarnings("error::RuntimeWarning"))
