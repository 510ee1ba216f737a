"""No job of a script sees what another wrote, and an edit to any code that it runs is noticed."""

import sqlite3
import sys
import tempfile
from contextlib import closing

import pytest

from discotune.harness import compare, status
from discotune.harness.training.external import folder_copy
from discotune.harness.training.external.describe_script import describe_script
from discotune.search_spaces import SpecError

from ...helpers import simulate
from ...own_code import noisy_rows, script_in, study_in

# It fails if the file at PLACE comes from another job.
REMEMBERS = """
    import tempfile
    path = Path(PLACE)
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(str(data))
    assert path.read_text() == str(data), "another job's file"
"""
PLACES = [
    "'fit.json'",
    "'cache/fit.json'",
    "'empty/fit.json'",
    "'.cache/fit.json'",
    "'../fit.json'",
    "Path(__file__).resolve().with_name('fit.json')",
    "Path(tempfile.gettempdir(), 'fit.json')",
    "Path.home() / '.cache' / 'mine' / 'fit.json'",
    "sys.argv[3]",
]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name in ("home", "temp", "elsewhere", "study/empty"):
        (tmp_path / name).mkdir(parents=True)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temp"))
    return tmp_path / "study"


def files_in(folder):
    return {p: p.read_bytes() for p in folder.rglob("*") if p.is_file() and p.suffix != ".log"}


def remembering(folder, place, *words, **keys):
    row = script_in(folder, *words, fault=REMEMBERS.replace("PLACE", place), **keys)
    return study_in(folder, {"s": row})


@pytest.mark.parametrize("place", PLACES)
def test_no_job_sees_what_another_wrote(folder, tmp_path_factory, place):
    study = remembering(folder, place, str(folder.parent / "elsewhere" / "fit.json"))
    before, out = files_in(folder.parent), tmp_path_factory.mktemp("out")
    simulate(study, out)
    assert [job["state"] for job in status(out)["runs"]] == ["complete"]
    assert files_in(folder.parent) == before
    assert simulate(study, out) == []


@pytest.mark.parametrize("place", ["'cache/fit.json'", "Path(sys.argv[3], 'fit.json')"])
def test_a_named_folder_is_private_however_many_other_files_there_are(folder, monkeypatch, place):
    monkeypatch.setattr(folder_copy, "MAX_ENTRIES", 1)
    for name in ("cache", "given"):
        (folder / name).mkdir()
        (folder / name / ".gitkeep").touch()
    simulate(remembering(folder, place, "given"), folder / "out")
    assert [job["state"] for job in status(folder / "out")["runs"]] == ["complete"]
    assert not list(folder.rglob("fit.json"))


def test_a_script_that_is_named_by_its_absolute_path_runs_in_the_copy(folder):
    row = script_in(folder, fault=REMEMBERS.replace("PLACE", PLACES[5]))
    row["command"] = ["sh", "-c", f"{sys.executable} {folder}/job.py {{data}} {{out}}"]
    simulate(study_in(folder, {"s": row}), folder / "out")
    assert compare(folder / "out").complete
    assert not (folder / "fit.json").exists()


def test_it_reads_what_it_could_read_without_a_copy(folder, monkeypatch):
    monkeypatch.setattr(folder_copy, "MAX_OTHERS", 3)
    names = ["large.txt", ".env", "../beside.txt", "../home/at-home.txt", "empty/a.txt"]
    for name in names:
        (folder / name).write_text("text")
    fault = f"""
        for name in {[name[::-1] for name in names]}:
            assert Path(name[::-1].replace("../home", "~")).expanduser().read_text() == "text"
    """
    simulate(study_in(folder, {"s": script_in(folder, fault=fault)}), folder / "out")
    assert compare(folder / "out").complete


def test_a_cache_from_a_run_by_hand_is_refused_unless_it_is_listed(folder):
    (folder / "fit.json").write_text("old")
    with pytest.raises(SpecError, match=r"fit\.json if that is missing.*Delete it"):
        simulate(remembering(folder, "'fit.json'"), folder / "out")
    assert (
        simulate(remembering(folder, "'fit.json'", files=["fit.json"]), folder / "o", stop_after=0)
        == []
    )


def test_a_cache_in_a_folder_elsewhere_is_refused_and_not_written(folder):
    elsewhere = folder.parent / "elsewhere"
    with pytest.raises(SpecError, match="all jobs would share"):
        simulate(remembering(folder, "sys.argv[3], 'fit.json'", str(elsewhere)), folder / "out")
    assert files_in(elsewhere) == {}


def test_a_file_that_it_overwrites_is_kept_or_the_study_is_refused(folder, monkeypatch):
    (folder / "model.bin").write_text("mine")
    study = study_in(folder, {"s": script_in(folder, fault="Path('model.bin').write_text('new')")})
    assert len(simulate(study, folder / "out")) == 2
    monkeypatch.setattr(folder_copy, "MAX_OTHERS", 3)
    with pytest.raises(SpecError, match="too large to copy"):
        simulate(study, folder / "other")
    assert (folder / "model.bin").read_text() == "mine"


FILES = {
    "train.py": "import helper\nfrom tools import extra\nopen('vocab.txt')\nopen('score.txt', 'w')",
    "helper.py": "x = 1",
    "tools/extra.py": "x = 1",
    "vocab.txt": "word",
    "run.sh": '# starts plot.py\npython "$(dirname "$0")/train.py" "$1" "$2" > score.txt',
    "outer.sh": ". ./run.sh",
    "each.sh": 'python "tr${1}.py"',
    "launch": "#!/bin/sh\nexec python -um train",
    "Makefile": "all:\n\tpython train.py $(DATA) $(OUT)",
    "starter.py": "import subprocess\nsubprocess.run(['sh', 'run.sh'])",
    "bin/deep.py": "import sys\nsys.path.append('..')\nimport train",
    "call.R": 'system("python train.py")',
    **dict.fromkeys(("plot.py", "notes.txt", "score.txt", "run.log"), "x = 1"),
}


@pytest.mark.parametrize(
    "start",
    [
        ["python", "train.py"],
        ["python", "-m", "train"],
        ["python", "-c", "import json, train; train.main()"],
        ["python", "-c", "exec(open('train.py').read())"],
        ["env", "A=1", "python", "train.py"],
        ["sh", "-c", "cd . && python3 train.py {data} {out} 2>&1 | tee run.log"],
        ["sh", "run.sh"],
        ["bash", "outer.sh"],
        ["sh", "each.sh", "ain"],
        ["./launch"],
        ["make"],
        ["python", "starter.py"],
        ["python", "bin/deep.py"],
        ["Rscript", "call.R"],
    ],
    ids=" ".join,
)
def test_an_edit_is_noticed_however_the_code_is_started(tmp_path, start):
    def add(name, text):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        with (tmp_path / name).open("a") as file:
            print(text, file=file)
        return describe_script([*start, "{data}", "{out}"], None, tmp_path, [], []).digest

    digest = [add(name, text) for name, text in FILES.items()][-1]
    for name in ("plot.py", "notes.txt", "score.txt", "run.log", "new.py"):
        assert add(name, "y = 2") == digest, name
    for name in ("train.py", "helper.py", "run.sh", "Makefile", "call.R"):
        assert add(name, "# a comment") == digest, name
    edited = [
        add(name, "y = 2") for name in ("train.py", "helper.py", "tools/extra.py", "vocab.txt")
    ]
    assert len({digest, *edited}) == 5


def test_an_edit_behind_a_wrapper_replaces_every_result(folder):
    script_in(folder)
    (folder / "run.sh").write_text(f'{sys.executable} job.py "$@"')
    row = {"model": "script", "command": ["sh", "run.sh", "{data}", "{out}"]}
    simulate(study_in(folder, {"s": row}), folder / "out")
    script_in(folder, fault="for row in sum(answers.values(), []): row['predicted'] = 'time'")
    assert len(simulate(study_in(folder, {"s": row}, seeds=2), folder / "out")) == 3
    share = sum(r["label"] == "time" for r in noisy_rows() if r["split"] == "test") / 60
    assert compare(folder / "out").summary["mean"].item() == pytest.approx(share)


def test_code_that_is_not_watched_cannot_run(folder):
    (folder / "secret.py").write_text("x = 1")
    row = script_in(folder, fault="exec('tropmi'[::-1] + ' terces'[:0:-1].rjust(7))")
    simulate(study_in(folder, {"s": row}), folder / "out")
    [trial] = status(folder / "out")["trials"]
    assert "secret.py, add that to the row's `files`" in trial["error"]
    simulate(study_in(folder, {"s": row | {"files": ["secret.py"]}}), folder / "out")
    assert compare(folder / "out").complete


def test_an_edit_during_the_run_to_code_with_an_absolute_path_fails_the_job(folder):
    script_in(folder, fault="print('x = 1', file=open(__file__, 'a'))")
    (folder / "run.sh").write_text(f'{sys.executable} {folder}/job.py "$@"')
    row = {"model": "script", "command": ["sh", "run.sh", "{data}", "{out}"]}
    simulate(study_in(folder, {"s": row}), folder / "out")
    assert "was edited during the run" in status(folder / "out")["trials"][0]["error"]


def test_the_digest_that_earlier_folders_hold_is_still_known(tmp_path):
    (tmp_path / "train.py").write_text("import helper\nprint(open('vocab.txt').read())\n")
    (tmp_path / "helper.py").write_text("x = 1\n")
    (tmp_path / "vocab.txt").write_text("word\n")
    spec = describe_script(["python", "train.py", "{data}", "{out}"], None, tmp_path, [], [])
    (former,) = spec.former_digests
    assert former.startswith("fa81e8a0c3b79ffa")


@pytest.mark.parametrize("caches", [False, True])
def test_a_search_whose_jobs_shared_the_folder_resumes_unless_it_kept_a_cache(folder, caches):
    row = script_in(folder, fault=REMEMBERS.replace("PLACE", "'.cache/fit.json'") * caches)
    simulate(study_in(folder, {"s": row}), folder / "out")
    (earlier,) = describe_script(row["command"], None, folder, [], []).former_digests
    with closing(sqlite3.connect(folder / "out" / "ledger.sqlite")) as db, db:
        db.execute("UPDATE searches SET definition = json_set(definition, '$.code', ?)", [earlier])
    study = study_in(folder, {"s": row}, seeds=2)
    if caches:
        with pytest.raises(SpecError, match="their scores may be wrong"):
            simulate(study, folder / "out")
    else:
        assert [job.kind for job in simulate(study, folder / "out")] == ["run"]
