"""Facts about this copy of fastrl."""

import ctypes

from fastrl._native import library, prefix

library().frl_library_version.restype = ctypes.c_char_p
__version__: str = library().frl_library_version().decode()


def get_include() -> str:
    """The folder of the plug-in header, for a compiler's -I."""
    return str(prefix() / "include")
