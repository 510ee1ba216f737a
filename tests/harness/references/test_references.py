"""A reference is made from a study on the synthetic corpus, then read beside others."""

import gzip
import shutil
from dataclasses import replace

import pytest
from pandas.testing import assert_frame_equal

from discotune import harness
from discotune.harness.corpora import load_corpus
from discotune.harness.errors import InputError
from discotune.harness.references import reference_file as parts
from discotune.harness.references.exporting import publish
from discotune.reports import ReportError
from tests.harness.helpers import simulate

SHIPPED = parts.HOME


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("references")
    rows = [r for r in harness.export_relations("demo") if '"implicit"' in r][::5]
    (home / "all.jsonl").write_text("\n".join(rows))
    (home / "fewer.jsonl").write_text("\n".join(rows[1:]))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parts, "HOME", home)
        data = {"small": str(home / "all.jsonl")}
        simulate(study(home, data=data, models=["linear", "majority"]), home / "theirs")
        publish(home / "theirs", "ours")
        yield home


def study(home, **keys):
    design = {"data": str(home / "all.jsonl"), "settings": ["cv"], "seeds": 1}
    return design | {"search": {"trials": 2}, "models": ["majority"]} | keys


def run(home, folder, **keys):
    simulate(study(home, **keys), folder)
    return folder


def test_it_gives_what_the_study_behind_it_would(home, tmp_path):
    rows = {"mine": {"model": "linear", "max_ngram": 1}}
    mine = run(home, tmp_path / "mine", data={"small": str(home / "all.jsonl")}, models=rows)
    found, expected = (harness.compare(mine, x) for x in ("reference:ours", home / "theirs"))
    assert_frame_equal(found.summary, expected.summary)
    assert_frame_equal(found.comparisons, expected.comparisons)
    assert list(found.comparisons.scope) == ["methods"] * 2
    assert found.complete
    assert found.methods == expected.methods
    assert not any("Unequal budgets" in warning for warning in found.warnings)


def test_one_name_on_both_sides_and_unequal_budgets_are_flagged(home, tmp_path):
    mine = run(home, tmp_path / "mine", models=["linear"], search={"trials": 1})
    report = harness.compare(mine, "reference:ours")
    names = ["linear (mine)", "linear (reference:ours)", "majority"]
    assert (list(report.summary.model), set(report.summary.setting)) == (names, {"cv"})
    budgets = "1 trial for linear (mine); 2 trials for linear (reference:ours)"
    assert any(budgets in warning for warning in report.warnings)
    assert "linear (reference:ours)" in report.render("html")


def test_only_ones_own_ranges_are_offered_for_widening(home, tmp_path):
    rows = {"theirs": {"model": "linear", "c": {"low": 1, "high": 9}, "start_from": {"c": 9}}}
    edge = run(home, tmp_path / "edge", models=rows, search={"trials": 1})
    publish(edge, "edge")
    mine = run(home, tmp_path / "mine")
    shipped, own = (
        next(w for w in harness.compare(mine, source).warnings if "edge of their search" in w)
        for source in ("reference:edge", edge)
    )
    assert shipped.endswith("for theirs. A wider range may score higher.")
    assert own.startswith(shipped)
    assert "--set 'models.theirs.c=" in own


@pytest.mark.parametrize(
    ("keys", "difference"),
    [
        ({"data": "fewer.jsonl"}, "its corpus, fewer.jsonl, differs in content from .* small"),
        ({"task": "level2"}, "its task is level2, and on that corpus the reference has level1"),
        ({"relations": "all"}, "it scores all relations, and the reference implicit ones"),
        ({"settings": ["holdout"]}, "its folds are not those of the reference, .* 'cv'"),
    ],
)
def test_another_design_is_refused_by_name(home, tmp_path, keys, difference):
    keys = keys | {"data": str(home / keys.get("data", "all.jsonl"))}
    with pytest.raises(ReportError, match=f"reference:ours does not fit setting .*{difference}"):
        harness.compare(run(home, tmp_path, **keys), "reference:ours")


def test_a_further_setting_is_named_and_kept(home, tmp_path):
    report = harness.compare(run(home, tmp_path, settings=["cv", "holdout"]), "reference:ours")
    assert report.summary.groupby("setting").size().to_dict() == {"cv": 3, "holdout": 1}
    assert any("is left out of setting 'holdout'" in warning for warning in report.warnings)


def test_it_needs_a_study_and_a_known_name(home):
    with pytest.raises(ReportError, match=r"no gold labels.*small \(level1, cv\)"):
        harness.compare("reference:ours")
    with pytest.raises(InputError, match=r"unknown reference '\.\./our'.*ours"):
        harness.compare(home / "theirs", "reference:../our")


def test_it_holds_no_text_and_no_gold(home):
    stored = gzip.decompress((home / "ours" / "small.level1.cv.json.gz").read_bytes()).decode()
    assert not any(r.arg1 in stored for r in load_corpus(home / "all.jsonl").relations)
    (part,) = parts.read_reference("ours")
    assert [stored.count(label) for label in part.labels] == [1] * 4  # the list of labels itself


def test_a_later_piece_adds_its_finished_models_and_changes_none(home, tmp_path):
    shutil.copytree(home / "ours", home / "grown")
    (before,) = parts.read_reference("grown")
    rows = {"linear": {"c": 9}, "new": {"model": "majority"}, "slow": {"model": "linear"}}
    later = study(home, data={"small": str(home / "all.jsonl")}, models=rows)
    simulate(later, tmp_path, models=["linear", "new"])
    simulate(later, tmp_path, stop_after=25)
    publish(tmp_path, "grown")
    (after,) = parts.read_reference("grown")
    assert [shipped.model.name for shipped in after.models] == ["linear", "majority", "new"]
    assert after.models[:2] == before.models
    simulate(later, tmp_path, models=["new"], seeds=2)
    with pytest.raises(InputError, match="extended after"):
        publish(tmp_path, "grown")


@pytest.mark.parametrize("key", ["tuned_once", "own_seeds"])
def test_a_piece_that_was_tuned_or_seeded_otherwise_is_not_added(home, key):
    """A part states these once for all its models, so the new ones would get the wrong test."""
    (part,) = parts.read_reference("ours")
    unlike = replace(part, **{key: not getattr(part, key)}, models=part.models[1:])
    path, content = home / key / part.file_name, parts.file_content([unlike], packed=True)
    path.parent.mkdir()
    path.write_bytes(content)
    with pytest.raises(InputError, match=f"differs in {key}"):
        publish(home / "theirs", key)
    assert path.read_bytes() == content


def test_what_ships_is_small():
    assert 0 < sum(path.stat().st_size for path in SHIPPED.glob("*/*.json.gz")) <= 5_000_000
