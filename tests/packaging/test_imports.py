"""The shape of the package, as its imports give it."""

from graphlib import TopologicalSorter

import grimp


def test_no_modules_import_each_other_in_a_circle():
    """Imports inside functions count, and so do those for the type checker alone."""
    graph = grimp.build_graph("prefdesk", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    # A circle raises an error that names its modules.
    order = list(TopologicalSorter(imports).static_order())
    assert order.index("prefdesk.errors") < order.index("prefdesk.cli.main")
