from discotune.harness.ledger.stage_cache import StageCache


def test_the_least_recently_used_go_first_unless_needed(tmp_path):
    cache = StageCache(tmp_path, limit_bytes=250)
    for key in "abcd":
        cache.put(key, key.encode() * 100)
    cache.get("a")
    cache.trim(needed={"b"})
    assert sorted(path.stem for path in tmp_path.iterdir()) == ["a", "b"]
    assert StageCache(tmp_path, 250).get("b") == b"b" * 100


def test_a_damaged_or_missing_file_is_a_miss(tmp_path):
    cache = StageCache(tmp_path, limit_bytes=1000)
    cache.put("cut", b"x" * 100)
    cache.put("gone", b"x" * 100)
    (tmp_path / "cut.stage").write_bytes((tmp_path / "cut.stage").read_bytes()[:50])
    (tmp_path / "gone.stage").unlink()
    assert [cache.get(key) for key in ("cut", "gone", "never")] == [None] * 3
