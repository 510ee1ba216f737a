import pytest


@pytest.fixture(scope="session")
def toy_data(tmp_path_factory):
    from .helpers import toy_corpus

    return toy_corpus(tmp_path_factory.mktemp("toy") / "toy.csv")
