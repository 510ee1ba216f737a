"""The results page says what the reference holds, and the reference is what its studies give."""

import gzip
import importlib
import json

import pytest
from ruamel.yaml import YAML

from discotune import harness
from discotune.harness.references.reference_file import read_parts, read_reference
from discotune.harness.study.rows import make_rows
from discotune.harness.study.study_file import Overrides, load_study
from tests.conftest import ROOT
from tests.harness.helpers import simulate

RESULTS = ROOT / "docs" / "results"
QUESTIONS = RESULTS / "questions"
PLAN = YAML(typ="safe").load(RESULTS / "claims.yaml")
STUDIES = {"level1": [QUESTIONS / "encoder.yaml", "benchmark"], "level2": ["benchmark-level2"]}


def rows_of(*studies):
    """Each row of the studies, with its budget of trials."""
    loaded = (load_study(study, Overrides()) for study in studies)
    return {
        row.name: (row, one.study.search.trial_budget) for one in loaded for row in make_rows(one)
    }


def assert_made_by(rows, parts):
    assert parts
    for shipped in (shipped for part in parts for shipped in part.models):
        row, trials = rows[shipped.model.name]
        for search in shipped.searches:
            assert search.budget_trials == trials
            assert search.space == {name: shape.model_dump() for name, shape in row.space.items()}
            now = row.configuration(search.trials[search.winner].params)
            assert search.identity  # an earlier release recorded none
            assert {key: now[key] for key in search.chosen} == search.chosen


@pytest.mark.parametrize("task", STUDIES)
def test_the_studies_have_every_claim_and_made_the_reference(task):
    rows = rows_of(*STUDIES[task])
    families = (family for family in PLAN["families"] if family["task"] == task)
    assert {name for f in families for claim in f["claims"] for name in claim[1:3]} <= rows.keys()
    assert_made_by(rows, [part for part in read_reference("benchmark") if part.task == task])


@pytest.mark.parametrize("question", PLAN["questions"], ids=lambda question: question[2])
def test_a_questions_study_has_its_models_and_made_its_results(script, question):
    _, name, *models = question
    files = script("questions").exported_files(name)
    rows = rows_of(QUESTIONS / f"{name}.yaml", *([] if files else ["benchmark"]))
    assert set(models) <= rows.keys()
    for file in files:
        assert_made_by(rows, read_parts(file))


@pytest.fixture
def script(monkeypatch):
    """Import one of the scripts that rebuild the pages."""
    monkeypatch.syspath_prepend(RESULTS)
    return importlib.import_module


def test_the_leaderboard_was_built_from_todays_files(script):
    rebuild = script("rebuild")
    assert rebuild.stamp() in rebuild.LEADERBOARD.read_text(), "run `make results`"


@pytest.mark.usefixtures("corpora")
def test_the_pages_agree_with_the_predictions(script):
    rebuild = script("rebuild")
    assert rebuild.results_page() == rebuild.RESULTS.read_text(), "run `make results`"
    assert rebuild.leaderboard_page() == rebuild.LEADERBOARD.read_text(), "run `make results`"
    assert rebuild.LEADERBOARD.read_text().count("| `linear` |") == 2


@pytest.mark.parametrize("path", sorted((RESULTS / "submissions").glob("*")), ids=lambda p: p.name)
def test_a_submitted_file_is_sound(script, path):
    """Without the clones, this downloads the corpora that the file needs."""
    assert script("submissions").checked(path)


@pytest.fixture(scope="module")
def mine(corpora, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "mine"
    simulate({"data": str(corpora / "gum"), "settings": ["cv"], "models": ["majority"]}, folder)
    harness.export_reference(folder, folder / "mine.json.gz")
    return folder


def test_a_new_study_on_gdtb_meets_the_reference(mine):
    scores = harness.compare(mine, "reference:benchmark").summary.set_index("model")["mean"]
    assert scores["majority (mine)"] == scores["majority (reference:benchmark)"]
    assert f"| {100 * scores['linear']:.2f}<sup>" in (ROOT / "docs" / "leaderboard.md").read_text()


def test_a_submission_must_state_the_score_of_its_predictions(script, mine, tmp_path):
    checked = script("submissions").checked
    assert [found.key.setting.name for found in checked(mine / "mine.json.gz")] == ["gdtb:cv"]
    content = json.loads(gzip.decompress((mine / "mine.json.gz").read_bytes()))
    content["parts"][0]["entrants"][0]["score"] += 0.001
    (tmp_path / "better.json").write_text(json.dumps(content))
    with pytest.raises(SystemExit, match="majority states the score"):
        checked(tmp_path / "better.json")


def test_no_submission_replaces_or_renames_another_row(script, mine, tmp_path, monkeypatch):
    content, board = gzip.decompress((mine / "mine.json.gz").read_bytes()), script("leaderboard")
    files = {"discotune.a.json": b'"a"', "discotune.b.json": b'"b"', "x.json": b'"majority"'}
    for name, model in files.items():
        (tmp_path / name).write_bytes(content.replace(b'"majority"', model))
    monkeypatch.setattr(board, "submitted_files", lambda: sorted(tmp_path.glob("discotune*")))
    assert {"a", "b", "linear"} <= set(board.report("level1", ["gdtb"]).summary.model)
    monkeypatch.setattr(board, "submitted_files", lambda: [tmp_path / "x.json"])
    with pytest.raises(SystemExit, match="Two files have a model 'majority' in gdtb:cv"):
        board.report("level1", ["gdtb"])
