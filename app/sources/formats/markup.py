"""XML of any length in bounded memory, with entities, DTDs and the network off."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import IO

from lxml import etree

from app.sources.formats import limits
from app.sources.formats.wording import truncated
from app.sources.read import Unreadable

Element = etree._Element

_BLOCK = 64 * 1024


def name_of(element: Element) -> str:
    """Without its namespace, which differs between versions of one format."""
    return str(element.tag).rpartition("}")[2]


def text_of(element: Element) -> str:
    """An entity stays as it is written, so that "1&x;0" does not pass for 1."""
    return "".join(element.itertext()) if len(element) else element.text or ""


def root_of(file: IO[bytes]) -> Element:
    """The outermost element, with its attributes. Only the start of the file is read."""
    parser = _parser(None)
    with _refusing():
        for block in _blocks(file, 512):
            _feed(parser, block)
            for _, root in parser.read_events():
                declared = root.getroottree().docinfo.internalDTD
                if declared is not None and declared.entities():
                    raise Unreadable(
                        "The XML declares entities, which are not read, for safety. "
                        "Export it without <!ENTITY> lines."
                    )
                return root
        return parser.close()


def elements(
    file: IO[bytes], whole: Collection[str], opening: Collection[str] = ()
) -> Iterator[Element]:
    """Those named in `whole` as each ends, and in `opening` as each starts. Keep none of them."""
    root_name = name_of(root_of(file))
    parser = _parser([f"{{*}}{name}" for name in (root_name, *whole, *opening)])
    root, pending = None, 0
    with _refusing():
        for block in _blocks(file, _BLOCK):
            _feed(parser, block)
            pending += len(block)
            for event, element in parser.read_events():
                root = element if root is None else root
                if name_of(element) in (whole if event == "end" else opening):
                    pending = 0
                    yield element
            if root is not None and not _prune(root, whole):
                pending = 0
            limits.check_size(pending, limits.RECORD_BYTES, "An element of the XML")
        parser.close()


def _prune(element: Element, whole: Collection[str]) -> bool:
    """Frees all that has been read, except a wanted element at the end; says if there is one."""
    while name_of(element) not in whole:
        if not len(element):
            return False
        del element[:-1]
        element = element[-1]
    return True


def _parser(tags: list[str] | None) -> "etree.XMLPullParser[Element]":
    return etree.XMLPullParser(
        events=("start", "end"),
        tag=tags,
        resolve_entities=False,
        load_dtd=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
        collect_ids=False,
    )


def _feed(parser: "etree.XMLPullParser[Element]", block: bytes) -> None:
    parser.feed(block)
    # At an undeclared entity lxml raises nothing, and takes the next block for a new document.
    for fatal in parser.feed_error_log.filter_from_fatals():
        raise truncated("XML", f"{fatal.message}, line {fatal.line}")


def _blocks(file: IO[bytes], size: int) -> Iterator[bytes]:
    file.seek(0)
    # Scripts that make feeds often print a blank line before the declaration.
    block = file.read(size).lstrip()
    while block:
        yield block
        block = file.read(size)


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except etree.XMLSyntaxError as error:
        if "encoding" in error.msg.lower():
            raise Unreadable(
                "The XML is truncated, or is not in the encoding that it declares. For "
                'Windows-1251, start it with <?xml version="1.0" encoding="windows-1251"?>.'
            ) from None
        raise truncated("XML", " ".join(error.msg.split())) from None
