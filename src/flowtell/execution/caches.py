"""A place for numba's and Matplotlib's caches where the user has no home to write in."""

import os
import stat
import sys
import tempfile
from contextlib import suppress
from pathlib import Path


def provide_caches() -> None:
    """Without one, numba refuses to import a kernel from a read-only install."""
    with suppress(OSError, RuntimeError):
        home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        home.mkdir(parents=True, exist_ok=True)
        if os.access(home, os.W_OK):
            return
    folder = _private_folder()
    os.environ.setdefault("NUMBA_CACHE_DIR", str(folder / "numba"))
    os.environ.setdefault("MPLCONFIGDIR", str(folder / "matplotlib"))
    if numba := sys.modules.get("numba"):
        numba.config.reload_config()


def _private_folder() -> Path:
    """The same one each time, unless another user could have put code in it."""
    if sys.platform != "win32":
        folder = Path(tempfile.gettempdir(), f"flowtell-cache-{os.getuid()}")
        with suppress(OSError):
            folder.mkdir(0o700, exist_ok=True)
            found = folder.lstat()
            if (found.st_uid, found.st_mode & ~stat.S_ISGID) == (os.getuid(), stat.S_IFDIR | 0o700):
                return folder
    return Path(tempfile.mkdtemp(prefix="flowtell-cache-"))
