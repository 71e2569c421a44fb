from importlib import import_module
from pathlib import Path

import pytest

FILES = Path(__file__).parents[1].glob("benchmarks/*.py")


@pytest.mark.parametrize("name", sorted(f.stem for f in FILES if "__main__" in f.read_text()))
def test_a_benchmark_loads(name):
    assert callable(import_module(f"benchmarks.{name}").main)
