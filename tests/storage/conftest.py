from tests.toolset.conftest import framework  # noqa: F401
from tests.toolset.workspace.conftest import kit  # noqa: F401
