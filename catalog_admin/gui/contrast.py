"""The colours of Windows' high contrast mode. Qt reports that mode only from version 6.10."""

import ctypes
import sys
from typing import Any

_SPI_GETHIGHCONTRAST, _HCF_HIGHCONTRASTON = 0x42, 1
_SYSTEM_COLOURS = {"window": 5, "text": 8, "accent": 13, "on_accent": 14, "disabled": 17}  # for GetSysColor

_user32: Any = None
if sys.platform == "win32":
    _user32 = ctypes.windll.user32


class _HighContrast(ctypes.Structure):
    _fields_ = (("size", ctypes.c_uint32), ("flags", ctypes.c_uint32), ("scheme", ctypes.c_void_p))


def high_contrast_colours() -> dict[str, str]:
    """Return the user's colours as #rrggbb, or none if high contrast is off."""
    if _user32 is None:
        return {}
    mode = _HighContrast(ctypes.sizeof(_HighContrast))
    _user32.SystemParametersInfoW(_SPI_GETHIGHCONTRAST, mode.size, ctypes.pointer(mode), 0)
    if not mode.flags & _HCF_HIGHCONTRASTON:
        return {}
    return {
        name: "#" + _user32.GetSysColor(index).to_bytes(4, "little")[:3].hex()
        for name, index in _SYSTEM_COLOURS.items()
    }
