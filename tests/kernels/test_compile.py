import importlib.util

import numba
import pytest
from numba.core.caching import IndexDataCacheFile

SOURCE = "from seqwise.kernels.compile import kernel\n\n@kernel\ndef double(x):\n    return 2 * x\n"


def with_a_hole(content):
    middle = len(content) // 2
    return content[:middle] + b"\xff" * 64 + content[middle + 64 :]


@pytest.fixture
def fresh_kernel(write, tmp_path, monkeypatch):
    """Gives the kernel as a new process would find it."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    spec = importlib.util.spec_from_file_location(__name__, write(SOURCE, "doubling.py"))

    def load():
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module.double

    return load


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", [lambda content: b"", lambda content: content[:-40], with_a_hole])
def test_a_damaged_cache_is_compiled_again(suffix, damage, fresh_kernel, tmp_path):
    fresh_kernel()(1)
    (path,) = tmp_path.rglob(f"*.{suffix}")
    path.write_bytes(damage(path.read_bytes()))
    compiled = fresh_kernel()
    assert compiled(21) == 42 and compiled.stats.cache_misses
    cached = fresh_kernel()
    assert cached(21) == 42 and cached.stats.cache_hits


def test_a_full_disk_does_not_stop_a_kernel(fresh_kernel, monkeypatch):
    def fail(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(IndexDataCacheFile, "save", fail)
    assert fresh_kernel()(21) == 42
