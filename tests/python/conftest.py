import pytest


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    """No test reads or fills the user's caches."""
    folder = tmp_path_factory.mktemp("caches")
    monkeypatch.setenv("TILEWRIGHT_CACHE", str(folder / "jit"))
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "inductor"))
    monkeypatch.delenv("TILEWRIGHT_CACHE_MB", raising=False)
    return folder / "jit"
