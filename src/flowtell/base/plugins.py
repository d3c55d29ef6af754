"""A user's own code, named in conf by its import path."""

import inspect
import pkgutil
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from pydantic import Field, model_validator

from flowtell.base.errors import InputError
from flowtell.base.options import Options


class Plugin(Options):
    """A class or function, and keyword arguments for it. In conf the path alone will do."""

    type: str = Field(pattern=r"^\w+(\.\w+)+$")
    parameters: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, given: Any) -> Any:
        return {"type": given} if isinstance(given, str) else given

    def __call__(self, *arguments: Any) -> Any:
        """Import it and call it. For a stored model, `require_trusted` comes first."""
        return self._imported()(*arguments, **self.parameters)

    @property
    def source(self) -> str:
        """The text of its module, for fingerprints."""
        return Path(inspect.getfile(self._imported())).read_text(errors="replace")

    def _imported(self) -> Any:
        try:
            return pkgutil.resolve_name(self.type)
        except (ImportError, AttributeError) as error:
            raise InputError(
                f"{self.type} cannot be imported ({error}). Check its spelling, and put its "
                "module in the project's src folder or on PYTHONPATH."
            ) from error


def require_trusted(needed: Iterable[str], trusted: Collection[str]) -> None:
    """Refuse a model that would run code which the caller has not named."""
    if unnamed := sorted(set(needed) - set(trusted)):
        raise InputError(
            f"this model runs code that is not flowtell's: {', '.join(unnamed)}. If you trust it, "
            f"give {' '.join(f'--trust {name}' for name in unnamed)}, or trusted={unnamed}."
        )
