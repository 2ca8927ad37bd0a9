"""Kernels compile once, say so, and do not need to write in the package's folder."""

import os
import subprocess
import sys

import pytest

KERNEL = """
from plumbstat.stats.compiled import kernel

@kernel
def double(value):
    return value + value
"""
USE = (
    "import plumbstat; plumbstat.__path__.append('.'); "
    "from plumbstat.trial import double; print(double(2), double(0.25))"
)


@pytest.fixture
def use(tmp_path):
    """Call a kernel in a new process, and return what the user is told."""
    (tmp_path / "trial.py").write_text(KERNEL)
    env = os.environ | {"HOME": str(tmp_path / "home"), "XDG_CACHE_HOME": str(tmp_path / "home"), "NUMBA_CACHE_DIR": ""}

    def use():
        done = subprocess.run([sys.executable, "-c", USE], cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.stdout == "4 0.5\n", done.stderr
        return done.stderr

    return use


def test_a_read_only_package_compiles_once_for_each_user(tmp_path, use):
    # A file in a folder's place stops root too, as permissions would not.
    (tmp_path / "__pycache__").touch()
    assert use().count("kept for later runs") == 1
    assert use() == ""


def test_with_nowhere_to_write_kernels_still_run(tmp_path, use):
    (tmp_path / "__pycache__").touch()
    (tmp_path / "home").touch()
    assert "set NUMBA_CACHE_DIR" in use()


def test_code_that_a_race_filed_under_another_signature_is_compiled_again(tmp_path, use):
    use()
    for_integers, for_floats = sorted(tmp_path.glob("__pycache__/*.nbc"))
    for_floats.write_bytes(for_integers.read_bytes())
    assert "compiling" in use()
    assert use() == ""
