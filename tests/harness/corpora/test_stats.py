import json

from discotune.harness.corpora import data_stats

from .forms import Row, write_pipe


def test_counts_by_hand(pdtb_folder):
    stats = data_stats(pdtb_folder, task="level2", setting="lin")
    data = json.loads(json.dumps(stats.to_json()))
    assert data["splits"] == {
        "train": {"explicit": 20, "implicit": 40},
        "dev": {"explicit": 1, "implicit": 2},
        "test": {"explicit": 1, "implicit": 2},
    }
    assert data["classes"]["train"]["implicit"]["Contingency.Pragmatic cause"] == 20
    assert data["unused"] == {
        "in no part of this setting": 9,
        "no sense among the task's labels": 25,
        "type altlex": 25,
    }
    found = {check["what"]: check["found"] for check in data["published"]}
    assert found["lin train, implicit, 11 senses, once per label"] == 60
    assert found["whole corpus, entrel"] == 25
    assert "25  type EntRel" in stats.render()


def test_differences_from_published_counts_are_marked(tmp_path):
    sizes = {"wsj_0200": 1, "wsj_0000": 1182, "wsj_2100": 1046}
    rows = [
        Row(doc, "Implicit", (doc,), (str(n),), "while", ("Temporal.Synchrony",))
        for doc, size in sizes.items()
        for n in range(size)
    ]
    write_pipe(tmp_path, rows)
    stats = data_stats(tmp_path, setting="ji-adapt")
    differs = {check["what"]: check["differs"] for check in stats.to_json()["published"]}
    assert (differs["ji test, implicit"], differs["ji dev, implicit"]) == (False, True)
    lines = [" ".join(line.split()) for line in stats.render().splitlines()]
    assert "ji test, implicit 1,046 1,046 same Liu, Wan & Strube 2024" in lines
    assert "ji dev, implicit 1,182 1,183 differs by -1 Liu, Wan & Strube 2024" in lines
    assert any("21-22, implicit, first sense Temporal 1,046 ~68" in line for line in lines)


def test_the_demo_corpus_is_called_synthetic_and_not_compared_with_the_pdtb():
    stats = data_stats("demo")
    assert "Synthetic" in stats.render()
    assert (stats.to_json()["setting"], stats.to_json()["published"]) == ("ji-adapt", [])


def test_a_corpus_too_small_to_split_is_still_described(tmp_path):
    (tmp_path / "own.csv").write_text("arg1,arg2,label\na,b,X\n")
    stats = data_stats(tmp_path)
    assert (stats.to_json()["types"], stats.to_json()["splits"]) == ({"implicit": 1}, {})
    assert "No setting fits" in stats.render()
