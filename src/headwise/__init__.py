"""From a stimulus table to a results section."""

from typing import TYPE_CHECKING, Any

from headwise.isolation import settle_into_job_env
from headwise.problems import InputError, RunError

if TYPE_CHECKING:
    from headwise.api import load_results, measure

__version__ = "0.1.0"
__all__ = ["InputError", "RunError", "load_results", "measure"]

settle_into_job_env()


def __getattr__(name: str) -> Any:
    """Import pandas only for those who use these, so that the command line starts at once."""
    if name in ("load_results", "measure"):
        from headwise import api

        return getattr(api, name)
    raise AttributeError(f"module 'headwise' has no attribute {name!r}")
