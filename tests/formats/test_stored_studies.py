"""What any release stored still opens whole. Never edit the folders here to make these pass."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from discotune import harness
from tests.harness.helpers import simulate

from .freeze import observe


@pytest.fixture(params=sorted(Path(__file__).parent.glob("format-*")), ids=lambda path: path.name)
def folder(request, tmp_path):
    return Path(shutil.copytree(request.param, tmp_path / "study"))


def test_its_ledger_predictions_and_weights_read_as_they_did(folder):
    expected, found = json.loads((folder / "expected.json").read_text()), observe(folder)
    assert found["trials"] == expected["trials"]
    assert found["predictions"] == expected["predictions"]
    for model, probabilities in expected["probabilities"].items():
        np.testing.assert_allclose(found["probabilities"][model], probabilities, atol=1e-5)
    assert harness.compare(folder).complete


def test_it_can_be_extended(folder):
    simulate(folder / "study.yaml", folder, models=["linear"], trials=3)
    assert [t["starts"] for t in harness.status(folder)["trials"] if t["model"] == "linear"] == [
        1
    ] * 3
