"""A study is exported as a reference file, which a report reads as it would the study."""

import gzip
import json

import pytest
from pandas.testing import assert_frame_equal

from discotune import harness
from discotune.harness.corpora import load_corpus
from discotune.harness.errors import InputError
from discotune.harness.references import reference_file
from discotune.harness.references.exporting import _without_folders
from discotune.harness.references.matching import match
from discotune.harness.references.report_input import keys_of_corpora, results_of
from discotune.reports import ReportError, compare
from tests.harness.helpers import simulate, toy, toy_study

FUNCTION = """
class Shy:
    def fit(self, X, y):
        self.label = y[0]
        return self

    def predict(self, X):
        return [None if len(text) % 3 == 0 else self.label for text in X["arg1"]]


def make(vectors=''):
    return Shy()
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("private name")
    rows = [json.loads(r) for r in harness.export_relations("demo") if '"implicit"' in r][::8]
    for number, row in enumerate(rows):
        row["distribution"] = {row["senses"][0]: 0.7, rows[number - 1]["senses"][0]: 0.3}
    documents = sorted({row["doc"] for row in rows})
    for name, own in {"all": documents, "a": documents[::2], "b": documents[1::2]}.items():
        lines = (json.dumps(row) for row in rows if row["doc"] in own)
        (home / f"{name}.jsonl").write_text("\n".join(lines))
    (home / "shy.py").write_text(FUNCTION)
    models = {"majority": {}, "shy": {"model": f"{home / 'shy.py'}:make"}}
    simulate(study(home, models=models), home / "theirs")
    harness.export_reference(home / "theirs", home / "theirs.json")
    simulate(study(home, models={"mine": {"model": "majority"}}), home / "mine")
    return home


def study(home, **keys):
    design = {"data": str(home / "all.jsonl"), "settings": ["cv"], "search": {"trials": 1}}
    return design | {"models": ["majority"]} | keys


def assert_same(found, expected):
    for name in ("summary", "comparisons"):
        ours, theirs = (getattr(r, name).drop(columns="setting") for r in (found, expected))
        assert_frame_equal(*(f.drop(columns="sentence", errors="ignore") for f in (ours, theirs)))


def with_toys(corpus, folder, models, **search):
    """Run the models, and return the report of their exported file beside a majority baseline."""
    beside, file = folder.with_name("beside"), folder.with_suffix(".json")
    simulate(toy_study(corpus, {"majority": {}}, seeds=1), beside, settings=["cv"])
    simulate(toy_study(corpus, models, seeds=1, trials=2, **search), folder, settings=["cv"])
    harness.export_reference(folder, file)
    report = harness.compare(beside, file)
    assert report.complete
    assert set(models) < set(report.summary.model)
    return report


def test_with_nothing_to_search_tuning_once_only_saves_trials(toy_data, tmp_path):
    models, tunes = {"bowl": toy(x=0.2, noise=0.2)}, ("per-fold", "once")
    each, once = (
        with_toys(toy_data, tmp_path / tune, models, tune=tune, default_spaces=False)
        for tune in tunes
    )
    assert [len(harness.status(tmp_path / tune)["trials"]) for tune in tunes] == [10, 1]
    assert_same(once, each)
    assert not any("tuned once" in warning for warning in once.warnings)


def test_a_folder_that_tuned_only_some_models_once_is_exported_and_flagged(toy_data, tmp_path):
    with_toys(toy_data, tmp_path / "mixed", {"each": toy()})
    found = with_toys(toy_data, tmp_path / "mixed", {"one": toy()}, tune="once")
    assert_same(found, harness.compare(tmp_path / "beside", tmp_path / "mixed"))
    assert any("tuned once" in warning for warning in found.warnings)


@pytest.mark.parametrize("name", ["x.json.gz", "x.json", "x.reference"])
def test_beside_a_study_it_gives_what_its_own_study_would(home, tmp_path, name):
    harness.export_reference(home / "theirs", tmp_path / name)
    found, expected = (
        harness.compare(home / "mine", x) for x in (tmp_path / name, home / "theirs")
    )
    assert_same(found, expected)
    assert found.complete
    assert any("No answer" in warning for warning in found.warnings)


def test_alone_it_takes_gold_labels_from_the_corpus(home):
    found = harness.compare(home / "theirs.json", data=[home / "a.jsonl", home / "all.jsonl"])
    assert_same(found, harness.compare(home / "theirs"))
    (part,) = reference_file.read_parts(home / "theirs.json")
    assert [entry.score for entry in part.models] == pytest.approx(list(found.summary["mean"]))
    with pytest.raises(ReportError, match=r"needs its corpus\. Give its place with --data"):
        harness.compare(home / "theirs.json")
    with pytest.raises(ReportError, match=r"differs in content from a\.jsonl"):
        harness.compare(home / "theirs.json", data=[home / "a.jsonl"])


def test_beside_its_own_study_no_row_is_doubled(home):
    report = harness.compare(home / "theirs", home / "theirs.json")
    assert list(report.summary.model) == ["majority", "shy"]


def test_it_holds_no_text_no_gold_and_no_folder(home):
    stored = (home / "theirs.json").read_text()
    assert not any(r.arg1 in stored for r in load_corpus(home / "all.jsonl").relations)
    assert stored.count("Temporal") == 1  # the list of labels
    assert "private name" not in stored
    assert "shy.py:make" in stored


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("/home/a b/vectors.txt", "vectors.txt"),
        ('["python", "/home/a b/train.py", "--x=/data/x"]', '["python", "train.py", "--x=x"]'),
        ("run '/home/a b/x' a:/home/a/y,/home/a/z (file:///home/a/w)", "run 'x' a:y,z (w)"),
        ("python ~/code/train.py", "python train.py"),
        *((same, same) for same in ("org/model@abc", "N/A or {arg1} / {arg2}", "https://a.b/c")),
    ],
)
def test_only_absolute_paths_are_shortened(given, kept):
    assert _without_folders({given: [given]}, {}) == {kept: [kept]}


def test_swept_paths_stay_apart_without_their_folders(home, tmp_path):
    paths = {"sweep": [f"{home}/{folder}/v.txt" for folder in "ab"]}
    models = {"m": {"model": f"{home / 'shy.py'}:make", "vectors": paths}}
    for seeds in (1, 2):
        simulate(study(home, settings=["holdout"], models=models), tmp_path, seeds=seeds, repeats=1)
    assert b"private name" not in harness.export_reference(tmp_path, tmp_path / "x.json")
    names = ["m[vectors=v.txt]", "m[vectors=v.txt#2]"]
    found = harness.compare(tmp_path / "x.json", data=[home / "all.jsonl"], baseline=names[0])
    assert (list(found.summary.model), list(found.comparisons.looks)) == (names, [2])
    assert len(harness.compare(tmp_path, tmp_path / "x.json").summary) == 2


def test_a_model_with_more_seeds_than_another_is_finished(home, tmp_path):
    for name, seeds in {"a": 1, "b": 3}.items():
        design = study(home, settings=["holdout"], models={name: {"model": "majority"}})
        simulate(design, tmp_path, seeds=seeds, repeats=1)
    harness.export_reference(tmp_path, tmp_path / "x.json")
    found = harness.compare(tmp_path / "x.json", data=[home / "all.jsonl"])
    assert list(found.summary.n_seeds) == [1, 3]


def test_parts_from_two_studies_with_one_setting_name_share_no_runs(home, tmp_path):
    parts, data, minutes = [], [str(home / f"{name}.jsonl") for name in "ab"], 0
    for name, corpus in zip("ab", data, strict=True):
        simulate(study(home, data=corpus, settings=["holdout"]), tmp_path / name, repeats=1)
        harness.export_reference(tmp_path / name, tmp_path / "x.json")
        parts += reference_file.read_parts(tmp_path / "x.json")
        minutes += harness.compare(tmp_path / name).ranking.minutes[0]
    results = results_of("both", [match(parts, key) for key in keys_of_corpora(parts, data)])
    assert {run.copy_of for run in results.runs} == {None}
    assert compare([results]).ranking.minutes[0] == pytest.approx(minutes)


def drop_relation(part):
    del part["ids"][2][0]
    for entry in part["entrants"]:
        del entry["predicted"][2][0]


def swap_relations(part):
    part["ids"][0][0], part["ids"][1][0] = part["ids"][1][0], part["ids"][0][0]


def drop_run(part):
    del part["entrants"][0]["runs"][3], part["entrants"][0]["predicted"][3]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (drop_relation, "the reference lacks 1 test relation, such as"),
        (swap_relations, "the reference tests 2 relations in other folds"),
        (drop_run, "majority has predictions for 9 runs, and its design has 10"),
        (lambda part: part["entrants"][0]["predicted"][0].pop(), "answers for .* in fold 0"),
        (lambda part: part["entrants"][0]["predicted"][0].__setitem__(0, 4), "label number"),
        (lambda part: part["folds"].reverse(), "its training or dev data differ"),
        (lambda part: part.update(digest="0", release="Release 2"), r"\(Release 2\). It is anoth"),
        (lambda part: part["entrants"][0]["runs"][0].update(seconds=-1), "time that is negative"),
        (lambda part: part["entrants"][0]["searches"][0].update(winner=7), "whose winner is not"),
        (lambda part: part["entrants"][0]["searches"][0].update(space={"a": {}}), "nor choices"),
        (lambda part: part.pop("labels"), r"parts\.0\.labels: Field required"),
    ],
)
def test_a_file_that_differs_is_refused_by_name(home, tmp_path, damage, message):
    content = json.loads((home / "theirs.json").read_text())
    damage(content["parts"][0])
    (tmp_path / "x.json").write_text(json.dumps(content, indent=2), encoding="utf-8-sig")
    with pytest.raises((InputError, ReportError), match=message):
        harness.compare(home / "mine", tmp_path / "x.json")


def test_a_cut_or_huge_file_is_refused(home, tmp_path, monkeypatch):
    content = (home / "theirs.json").read_bytes()
    (tmp_path / "cut.json.gz").write_bytes(gzip.compress(content)[:-100])
    with pytest.raises(InputError, match=r"cannot read .*cut\.json\.gz"):
        harness.compare(home / "mine", tmp_path / "cut.json.gz")
    monkeypatch.setattr(reference_file, "MAX_BYTES", 5000)
    with pytest.raises(InputError, match="the limit for a reference"):
        harness.compare(home / "mine", home / "theirs.json")


def test_a_file_cannot_name_a_path_as_its_corpus(home, tmp_path):
    content = json.loads((home / "theirs.json").read_text())
    content["parts"][0]["source"] = str(home / "all.jsonl")
    (tmp_path / "x.json").write_text(json.dumps(content))
    with pytest.raises(ReportError, match="needs its corpus"):
        harness.compare(tmp_path / "x.json")


def test_joint_rows_probabilities_and_looks_are_kept(home, tmp_path):
    data = {name: str(home / f"{name}.jsonl") for name in "ab"}
    models = {"alone": {"model": "majority"}, "joint": {"model": "linear", "train_on": "all"}}
    design = study(home, data=data, models=models, metric="js_distance", settings=["holdout"])
    for repeats in (2, 3):
        simulate(design, tmp_path / "out", repeats=repeats, seeds=1)
    harness.export_reference(tmp_path / "out", tmp_path / "x.json.gz")
    found = harness.compare(tmp_path / "x.json.gz", data=list(data.values()))
    expected = harness.compare(tmp_path / "out")
    assert_same(found, expected)
    assert_frame_equal(found.overall, expected.overall)
    assert set(found.comparisons.looks) == {2}


def test_only_finished_models_are_exported_and_no_input_is_replaced(home, tmp_path, caplog):
    design = study(home, settings=["holdout"], seeds=1, search={"trials": 1, "repeats": 1})
    simulate(design, tmp_path / "out", stop_after=1)
    with pytest.raises(InputError, match="no finished model"):
        harness.export_reference(tmp_path / "out")
    simulate(design, tmp_path / "out")
    simulate(design | {"models": ["majority", "linear"]}, tmp_path / "out", stop_after=1)
    for _ in range(2):  # an earlier export may be replaced
        harness.export_reference(tmp_path / "out", tmp_path / "x.json.gz")
    assert "leaves out linear in holdout (unfinished, or a run failed)" in caplog.text
    with pytest.raises(InputError, match="would overwrite"):
        harness.export_reference(tmp_path / "out", home / "all.jsonl")
