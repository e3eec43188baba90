import importlib

import pytest
from numba import config

SOURCE = "from pactron.kernels.compiler import kernel\n\n@kernel\ndef twice(x):\n    return 2 * x\n"


@pytest.mark.parametrize(("ending", "size"), [("nbi", 0), ("nbi", 30), ("nbc", 100)])
def test_a_damaged_cache_is_rebuilt(tmp_path, monkeypatch, ending, size):
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "tiny.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)

    def is_cached():
        module = importlib.reload(importlib.import_module("tiny"))
        assert module.twice(4) == 8
        return bool(module.twice.stats.cache_hits)

    assert (is_cached(), is_cached()) == (False, True)
    for path in tmp_path.rglob(f"*.{ending}"):
        path.write_bytes(path.read_bytes()[:size])
    assert (is_cached(), is_cached()) == (False, True)
