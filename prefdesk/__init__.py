"""Judge blinded model responses, merge the votes, measure agreement and publish the data.

`prefdesk.open(path)` gives a project with a method for every command. The names of `prefdesk.api` are here
too, and load on first use, so that starting a command or the judging screen costs nothing.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from prefdesk.version import VERSION

__version__ = VERSION

if TYPE_CHECKING:
    from prefdesk import stats as stats
    from prefdesk.api import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        if name.isidentifier() and find_spec(f"prefdesk.{name}"):
            return import_module(f"prefdesk.{name}")
        if name == "__all__" or (not name.startswith("_") and name in __getattr__("__all__")):
            return getattr(import_module("prefdesk.api"), name)
        raise AttributeError(f"module 'prefdesk' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__getattr__("__all__"), "stats"]
