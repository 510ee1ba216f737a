import json
import shutil

from tests.conftest import ROOT


def test_predict_asks_for_a_legacy_encoding_and_takes_it(cli, tmp_path):
    study = shutil.copytree(ROOT / "tests" / "formats" / "format-1", tmp_path / "study")
    (tmp_path / "new.csv").write_bytes("arg1,arg2\nЛёд тает,Вода идёт\n".encode("cp1251"))
    command = ("predict", study, "new.csv", "--model", "majority")
    unnamed, named = cli(*command), cli(*command, "--encoding", "cp1251")
    assert "--encoding cp1252" in unnamed.err
    assert (unnamed.code, named.code) == (2, 0)
    assert json.loads(named.out)["arg1"] == "Лёд тает"
    assert "warning" not in named.err


def test_train_takes_the_encoding_that_it_asks_for(cli, tmp_path):
    rows = [f"лёд {n},вода {n},{'ab'[n % 2]},d{n // 2}" for n in range(40)]
    (tmp_path / "own.csv").write_bytes("\n".join(["arg1,arg2,label,doc", *rows]).encode("cp1251"))
    command = ("train", "majority", "--data", "own.csv", "--json")
    unnamed, named = cli(*command), cli(*command, "--encoding", "cp1251")
    assert (unnamed.code, "--encoding" in unnamed.err) == (2, True)
    assert json.loads(named.out)["test"]["accuracy"] == 0.5
