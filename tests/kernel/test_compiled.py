import os
import subprocess
import sys
import weakref

import numpy as np
import pytest

from ruleweave.compiled import jit

CALLEE = """
from ruleweave.compiled import jit, struct

@struct
class Box:
    total: int = 0

@jit(allocates=False)
def add(box):
    box.total += {amount}
"""
CALLER = """
from callee import Box, add
from ruleweave.compiled import jit

@jit
def twice(box):
    add(box)
    add(box)

box = Box(total=100)
twice(box)
print(box.total)
"""


def run(folder, amount, **variables):
    (folder / "callee.py").write_text(CALLEE.format(amount=amount))
    (folder / "caller.py").write_text(CALLER)
    words = [sys.executable, "-B", "-c", "import caller"]
    return int(subprocess.check_output(words, cwd=folder, env={**os.environ, **variables}))


def test_an_edit_to_a_callee_is_not_hidden_by_the_cache(tmp_path):
    assert (run(tmp_path, 1), run(tmp_path, 2)) == (102, 104)


@pytest.mark.parametrize("disabled", "01")
def test_it_runs_with_no_folder_for_a_cache_and_without_compiling(tmp_path, disabled):
    (blocked := tmp_path / "__pycache__").write_text("a file, so not even root can write in it")
    nowhere = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked / "x"))
    assert run(tmp_path, 3, NUMBA_DISABLE_JIT=disabled, **nowhere) == 106


@jit(allocates=False)
def first(array):
    return array[0]


@jit(allocates=False)
def same(array):
    return array


def test_what_python_passes_to_uncounted_code_is_freed():
    array = np.ones(3)
    assert first(array) == same(array.copy())[0] == 1
    alive = weakref.ref(array)
    del array
    assert alive() is None


USES_HELPER = """
import helper
from helper import TABLE
from ruleweave.compiled import jit

@jit
def by_module():
    return helper.f()

@jit
def by_table():
    return TABLE[1]

print(by_module() + by_table())
"""
HELPER = """
import numpy as np
from ruleweave.compiled import jit

TABLE = np.array([0, {amount}0])

@jit
def f():
    return {amount}
"""


def use_helper(folder, amount, before=""):
    (folder / "helper.py").write_text(HELPER.format(amount=amount))
    if not (folder / "user.py").exists():
        (folder / "user.py").write_text(USES_HELPER)
    words = [sys.executable, "-B", "-c", f"{before}\nimport user"]
    variables = {**os.environ, "NUMBA_CACHE_DIR": str(folder / "cache")}
    return int(subprocess.check_output(words, cwd=folder, env=variables))


def test_the_cache_follows_a_helper_and_can_only_cost_time(tmp_path):
    assert (use_helper(tmp_path, 1), use_helper(tmp_path, 2)) == (11, 22)
    indexes = list(tmp_path.rglob("*.nbi"))
    for index in indexes:
        index.write_bytes(b"")
    assert indexes and use_helper(tmp_path, 2) == 22
    small_files = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))"
    assert use_helper(tmp_path, 3, small_files) == use_helper(tmp_path, 3) == 33
