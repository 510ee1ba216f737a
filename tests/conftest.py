import os
from importlib import import_module
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis.internal.conjecture import providers

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
# Hypothesis also draws constants from whichever modules happen to be imported, so a seeded test's
# examples would depend on the tests before it.
providers._get_local_constants = lambda: providers._local_constants

os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("RAY_worker_niceness", "0")  # or tests that run beside them starve workers

ROOT = Path(__file__).resolve().parent.parent
CORPORA = Path(os.environ.get("DISCOTUNE_CORPORA", ROOT.parent / "shared" / "corpora"))
if CORPORA.is_dir():
    os.environ["DISCOTUNE_CORPORA"] = str(CORPORA)  # for the scripts in docs/results


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not import_module("torch").cuda.is_available():
        pytest.skip("needs a CUDA device")


@pytest.fixture(scope="session")
def corpora():
    """The folder with the clones of open corpora."""
    if not CORPORA.is_dir():
        pytest.skip("the open corpora are absent; DISCOTUNE_CORPORA names their folder")
    return CORPORA
