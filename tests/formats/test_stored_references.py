"""reference-1.json.gz is the file on DiscoGeM that release 305e784 shipped. Never edit it."""

from pathlib import Path

import pytest

from discotune import harness
from discotune.harness.references.reference_file import read_parts
from tests.harness.helpers import simulate

FILE = Path(__file__).with_name("reference-1.json.gz")
# As that release's results page gave them.
SCORES = {"majority": 16.70, "linear": 35.22, "implicit-only": 37.43, "frozen-encoder": 38.48}


def test_it_opens_whole():
    (part,) = read_parts(FILE)
    answers = {entry.model.name: sum(map(len, entry.predicted)) for entry in part.models}
    assert answers == dict.fromkeys(SCORES, 6499)


def test_alone_it_has_the_scores_that_it_had(corpora):
    scores = harness.compare(FILE, data=[corpora / "discogem"]).summary.set_index("model")["mean"]
    assert dict(100 * scores) == pytest.approx(SCORES, abs=0.005)


def test_beside_a_new_study_the_audit_names_the_corrections_that_it_lacks(corpora, tmp_path):
    study = {"data": str(corpora / "discogem"), "settings": ["cv"], "models": ["majority"]}
    simulate(study, tmp_path)
    said = " ".join(harness.compare(tmp_path, FILE).warnings)
    assert "in 9 folds of 10 it kept copies" in said
    assert "have 58,491 scored relations, and this study's 58,471" in said
    assert "kept the first 80 tokens of Arg1" in said
