"""Makes a 64-bit DLL that has no code, and forwards its one function to another DLL."""

import struct

_HEADERS_SIZE = _SECTION_SIZE = 0x200
_PAGE = 0x1000  # where the one section is loaded


def library(name: str, function: str, target: str) -> bytes:
    """Return the file `name`, whose export `function` is `target`, written as DLL.FUNCTION."""
    exports = _export_table(name, function, target)
    return _headers(len(exports)).ljust(_HEADERS_SIZE, b"\0") + exports.ljust(_SECTION_SIZE, b"\0")


def _export_table(name: str, function: str, target: str) -> bytes:
    """An export whose address lies inside this table is read as the name of a function elsewhere."""
    addresses_at, names_at, ordinals_at, name_at = (_PAGE + offset for offset in (40, 44, 48, 50))
    function_at = name_at + len(name) + 1
    target_at = function_at + len(function) + 1
    directory = struct.pack("<12x7I", name_at, 1, 1, 1, addresses_at, names_at, ordinals_at)
    lists = struct.pack("<IIH", target_at, function_at, 0)
    return directory + lists + f"{name}\0{function}\0{target}\0".encode("ascii")


def _headers(exports_size: int) -> bytes:
    """The parts and fields are those of Microsoft's "PE Format"."""
    amd64, is_dll, pe32_plus, console, movable, readable_data = 0x8664, 0x2022, 0x20B, 3, 0x160, 0x40000040
    optional = struct.pack("<H22xQII", pe32_plus, 0x180000000, _PAGE, _SECTION_SIZE)  # base and alignments
    optional += struct.pack("<H6xH6xII4xHH", 6, 6, 2 * _PAGE, _HEADERS_SIZE, console, movable)
    optional += struct.pack("<36xIII120x", 16, _PAGE, exports_size)  # 16 directories; exports come first
    file = struct.pack("<4sHH12xHH", b"PE", amd64, 1, len(optional), is_dll)
    place = (exports_size, _PAGE, _SECTION_SIZE, _HEADERS_SIZE)
    section = struct.pack("<8s4I12xI", b".edata", *place, readable_data)
    return struct.pack("<2s58xI", b"MZ", 64) + file + optional + section
