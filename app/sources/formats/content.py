"""Tells a file's format by its content: a download has no suffix, and an ".xls" is often text."""

import re
from pathlib import Path
from typing import Literal

from app.sources.formats import limits
from app.sources.read import Unreadable

Format = Literal["xlsx", "xls", "xml", "json", "csv"]

_WORKBOOKS: dict[bytes, Format] = {
    b"PK\x03\x04": "xlsx",
    b"\xd0\xcf\x11\xe0": "xls",
    # Excel 2 to 4, which old accounting programs still write, have no container.
    b"\x09\x00\x04\x00": "xls",
    b"\x09\x02\x06\x00": "xls",
    b"\x09\x04\x06\x00": "xls",
    b"\x09\x08": "xls",
}
_NOT_READ = {
    b"%PDF": "a PDF",
    b"MOXCEL": "a 1C mxl document",
    b"\x1f\x8b": "a gzip archive",
    b"Rar!": "a RAR archive",
    b"7z\xbc\xaf": "a 7z archive",
}
_HTML = re.compile(
    rb"(<\?xml[^>]*>\s*|<!--[^>]*>\s*)*"
    rb"<(!doctype\s+html|html|head|body|meta|title|script|table|div|br|h1|b|p|pre)[\s>/]",
    re.IGNORECASE,
)
_XML = re.compile(rb"<(\?xml|!|[\w:\x80-\xff]+(\s+[\w:\x80-\xff]+\s*=|\s*/?>\s*(<|$)))")
_JSON = re.compile(rb"\[\s*([\[\]{\"]|null|$)|\{\s*([\"'}]|$)|```json|//.*\s+[\[{]")


def format_of(path: Path) -> Format:
    limits.check_size(path.stat().st_size, limits.FILE_BYTES, "The file")
    with path.open("rb") as file:
        start = file.read(4096)
    for signature, name in _WORKBOOKS.items():
        if start.startswith(signature):
            return name
    for signature, what in _NOT_READ.items():
        if start.startswith(signature):
            raise Unreadable(f"This is {what}. Give the stock as xlsx, xls, CSV, JSON or XML.")
    # Without its byte order mark and NULs, the start of UTF-16 looks like that of any text.
    start = start.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    if _HTML.match(start):
        raise Unreadable(
            "This is a web page (HTML), not stock: often an error or a login page saved in place "
            "of the export. Check the link; if it is the report itself, save it as xlsx or CSV."
        )
    return "xml" if _XML.match(start) else "json" if _JSON.match(start) else "csv"
