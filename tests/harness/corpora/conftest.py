import pytest

from discotune.harness.corpora import load_corpus

from .forms import sample, write_pipe


@pytest.fixture
def table(tmp_path):
    """Load a user's table from its text."""

    def load(text, name="own.csv", **options):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return load_corpus(tmp_path / name, **options)

    return load


@pytest.fixture(scope="session")
def pdtb_folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("pdtb")
    write_pipe(root, sample())
    return root


@pytest.fixture(scope="session")
def pdtb(pdtb_folder):
    return load_corpus(pdtb_folder)
