from contextlib import nullcontext

import pytest
from hypothesis import settings
from hypothesis.internal.conjecture import providers

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")

# Hypothesis also draws constants from the modules that are imported so far, so a test's examples would depend
# on the tests that ran before it. No public setting disables that.
providers._get_local_constants = lambda: providers._local_constants


def pytest_collection_modifyitems(items):
    # The slowest modules run first, which balances the load between xdist workers.
    items.sort(key=lambda item: item.path.parent.name not in ("distributed", "integration"))


@pytest.fixture(scope="session")
def converter():
    from crnn_converters import SubprocessConverter

    with SubprocessConverter() as converter:
        yield converter


@pytest.fixture(scope="module", autouse=True)
def share_converter(request):
    """Give a module's in-process runs one converter, because each new one imports TensorFlow again."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        if request.node.get_closest_marker("slow"):
            shared = nullcontext(request.getfixturevalue("converter"))
            monkeypatch.setattr("crnn_training.pipeline.SubprocessConverter", lambda: shared)
        yield
