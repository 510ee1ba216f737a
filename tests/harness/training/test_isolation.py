"""A function or a class: child processes work as in plain Python, and jobs share no cache."""

import json
import shutil
from pathlib import Path

import pytest

from discotune.harness import compare, run, status, train
from discotune.harness.training import describe_model, isolation, own_code
from discotune.search_spaces import SpecError

from ..helpers import discotune, simulate
from ..own_code import by_first_word, function_in, noisy_rows, study_in, write_rows

PARALLEL = """
    import multiprocessing, pickle
    import joblib
    from helper import start

    class Reader:
        def __call__(self, text):
            return start(text)

    class Guess:
        def fit(self, X, y):
            self.known = {start(label): label for label in y}

        def predict(self, X):
            texts, read = list(X.arg1), pickle.loads(pickle.dumps(Reader()))
            found = [joblib.Parallel(2)(map(joblib.delayed(read), texts))]
            for method in ("fork", "spawn"):
                with multiprocessing.get_context(method).Pool(1) as pool:
                    found.append(pool.map(read, texts))
            from torch.utils.data import DataLoader
            found.append(list(DataLoader(texts, None, collate_fn=read, num_workers=1)))
            assert all(other == found[0] for other in found)
            return [self.known[word] for word in found[0]]

    def make():
        return Guess()
"""
CACHES = """
    from pathlib import Path
    import torch
    from discotune.models import Model

    seen = []

    def remember():
        assert not seen, "another job's variable"
        seen.append(1)
        for path in (Path("fit.bin"), Path(".cache/fit.bin"), Path(__file__).with_name("own.bin")):
            assert not path.exists(), "another job's file"
            path.touch()

    class Guess:
        def fit(self, X, y):
            remember()

        def predict(self, X):
            return ["time"] * len(X)

    class Net(Model):
        def update(self, batch):
            remember()

        def predict(self, pairs):
            return torch.eye(3)[[0] * len(pairs)]
"""
READS = """
    from pathlib import Path

    class Guess:
        def fit(self, X, y):
            if MAKES and not Path("label.txt").exists():
                Path("label.txt").write_text(y[0])
            self.label = Path("label.txt").read_text()

        def predict(self, X):
            return [self.label] * len(X)

    make = Guess
"""


@pytest.mark.slow
def test_child_processes_find_the_users_code_in_train_and_in_a_study(tmp_path):
    (tmp_path / "helper.py").write_text("def start(text): return text[:3]")
    study = study_in(tmp_path, {"f": function_in(tmp_path, PARALLEL)})
    rows = noisy_rows()
    expected = sum(by_first_word(rows).get(row["id"]) == row["label"] for row in rows) / 60
    alone = discotune("train", "mine.py:make", "--data", "pairs.csv", "--json", cwd=tmp_path)
    assert alone.returncode == 0, alone.stderr
    assert json.loads(alone.stdout)["test"]["accuracy"] == pytest.approx(expected)
    options = ["--out", "out", "--set", "resources.max_concurrent=1", "--repeats", "1"]
    result = discotune("run", study, *options, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert compare(tmp_path / "out").summary["mean"].item() == pytest.approx(expected)


@pytest.mark.parametrize("member", ["Guess", "Net"])
def test_no_job_sees_anothers_variables_or_files(tmp_path, monkeypatch, member):
    (tmp_path / "cwd" / ".cache").mkdir(parents=True)
    for number in range(isolation.MAX_ENTRIES):  # the cache is private in a crowded folder too
        (tmp_path / "cwd" / f"{number}.dat").touch()
    (tmp_path / "cwd" / ".cache" / ".gitkeep").touch()
    monkeypatch.chdir(tmp_path / "cwd")
    function_in(tmp_path, CACHES)
    study = study_in(tmp_path, {"m": {"model": f"mine.py:{member}"}}, seeds=2)
    run(study, out=tmp_path / "out", dry_run=True)
    simulate(study, tmp_path / "out")
    assert {job["state"] for job in status(tmp_path / "out")["runs"]} == {"complete"}
    assert list(tmp_path.rglob("*.bin")) == []


def test_a_second_call_of_train_starts_from_a_fresh_module(tmp_path):
    function_in(tmp_path, CACHES.replace("for path in (", "for path in 0 * ("))
    corpus = write_rows(tmp_path / "pairs.csv", noisy_rows())
    assert train(f"{tmp_path}/mine.py:Guess", corpus) == train(f"{tmp_path}/mine.py:Guess", corpus)


def test_a_file_that_a_function_reads_counts_and_a_stale_cache_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study = study_in(tmp_path, {"f": function_in(tmp_path, READS.replace("MAKES", "False"))})
    for label, jobs in (("time", 2), ("time", 0), ("cause", 2)):
        (tmp_path / "label.txt").write_text(label)
        assert len(simulate(study, tmp_path / "out")) == jobs
    function_in(tmp_path, READS.replace("MAKES", "True"))
    with pytest.raises(SpecError, match=r"label\.txt if that is missing"):
        simulate(study, tmp_path / "out")


def test_a_file_that_a_class_reads_counts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".cache").mkdir()
    function_in(tmp_path, CACHES.replace("[[0] *", "[[int(Path('label.txt').read_text())] *"))
    study = study_in(tmp_path, {"m": {"model": "mine.py:Net"}})
    for label, jobs in (("0", 2), ("0", 0), ("1", 2)):
        (tmp_path / "label.txt").write_text(label)
        assert len(simulate(study, tmp_path / "out")) == jobs


def test_a_stale_cache_of_a_class_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    keeps = "file = Path('words.json'); file.exists() or file.write_text('[]'); return"
    function_in(tmp_path, CACHES.replace("seen.append(1)", keeps))
    study = study_in(tmp_path, {"m": {"model": "mine.py:Net"}})
    train("mine.py:Net", "pairs.csv")
    with pytest.raises(SpecError, match=r"words\.json if that is missing"):
        simulate(study, tmp_path / "out")
    (tmp_path / "words.json").unlink()
    assert len(simulate(study, tmp_path / "out")) == 2


@pytest.mark.parametrize(
    "line",
    [
        "pandas.read_csv('in.csv').to_json('out.json')",
        "numpy.save('out.json', numpy.loadtxt('in.csv'))",
        "Path('out.json').write_text(open('in.csv').read())",
        "open('out.json', 'w').write(Path('in.csv').read_text())",
    ],
)
def test_a_file_that_is_read_inside_a_write_is_watched(tmp_path, monkeypatch, line):
    monkeypatch.chdir(tmp_path)
    for name in ("in.csv", "out.json"):
        (tmp_path / name).touch()
    function_in(tmp_path, f"def make():\n    {line}")
    assert describe_model(f"{tmp_path}/mine.py:make").inputs == [tmp_path / "in.csv"]


def test_a_log_that_it_appends_to_is_kept_and_is_no_edit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = CACHES.replace(
        "    seen.append(1)", "    Path('notes.txt').open('a').write('x'); return"
    )
    study = study_in(tmp_path, {"m": {"model": "mine.py:Guess"}})
    function_in(tmp_path, source)
    assert [len(simulate(study, tmp_path / "out")) for _ in range(2)] == [2, 0]
    assert (tmp_path / "notes.txt").read_text() == "xx"


def test_only_the_code_folder_of_a_dead_process_is_removed(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr("sys.path", [])
    new_folder = own_code._lasting_folder.__wrapped__
    with new_folder() as live:
        Path(live, "model.py").touch()
        dead = shutil.copytree(live, f"{live}-dead")  # nobody holds the lock of a copy
        with new_folder():
            assert (Path(live).exists(), Path(dead).exists()) == (True, False)


def test_a_worker_reuses_a_view_only_if_nothing_of_a_job_is_left_in_it(tmp_path, monkeypatch):
    home, scratch = tmp_path / "a" / "b" / "home", tmp_path / "scratch"
    for folder in (home / "sub", scratch):
        folder.mkdir(parents=True)
    (home / "mine.py").write_text("WORDS = 'words.json'\ndef make(): ...")
    (home / "words.json").write_text("[]")
    monkeypatch.chdir(home)
    model = describe_model("mine.py:make")

    def job(action=lambda: None):
        with model.isolated(scratch):
            seen = sorted(map(str, Path().rglob("*"))), Path("words.json").read_text()
            action()
            return Path.cwd(), seen

    first = job(lambda: Path("words.json").write_text("[1]"))
    assert first[1] == (["mine.py", "sub", "words.json"], "[]")
    assert job(lambda: Path("sub/cache").write_text("x")) == first
    place, seen = job()
    assert (place != first[0], seen) == (True, first[1])
    (home / "new.json").touch()
    assert "new.json" in job()[1][0]
    assert len(list(scratch.iterdir())) == 1
