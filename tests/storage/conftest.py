from tests.toolset.workspace.conftest import kit  # noqa: F401
