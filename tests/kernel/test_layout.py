import graphlib

import pytest


def test_no_files_import_each_other_in_a_circle():
    grimp = pytest.importorskip("grimp", reason="it comes with the extra `lint`")
    graph = grimp.build_graph("ruleweave", "ruleweave_toolkit", "ruleweave_plugins", cache_dir=None)
    # The package itself names the public API for type checkers, and loads it only on first use.
    modules = graph.modules - {"ruleweave"}
    imports = {module: graph.find_modules_directly_imported_by(module) for module in modules}
    graphlib.TopologicalSorter(imports).prepare()
