import pytest


@pytest.fixture(autouse=True)
def uncompiled_umap(request, monkeypatch):
    """UMAP takes a minute to compile, and these few rows take it a second without."""
    if "umap" in request.node.name:
        monkeypatch.setattr("numba.config.DISABLE_JIT", True)
