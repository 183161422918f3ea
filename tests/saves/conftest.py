from tests.core.conftest import rig  # noqa: F401
