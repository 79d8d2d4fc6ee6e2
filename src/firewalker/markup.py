"""Writes the XML of URDF and SDF files."""

from collections.abc import Sequence
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring


def add(parent: Element, tag: str, text: object = None, /, **attributes: Any) -> Element:
    """A new child element; sequences of numbers are written as XML robot formats want them."""

    def written(value: object) -> str:
        if isinstance(value, Sequence) and not isinstance(value, str):
            return " ".join(map(written, value))
        return f"{value:.9g}" if isinstance(value, float) else str(value)

    child = SubElement(parent, tag, {key: written(value) for key, value in attributes.items()})
    child.text = None if text is None else written(text)
    return child


def fill(parent: Element, **children: object) -> Element:
    """`parent`, with a child element for each keyword."""
    for tag, text in children.items():
        add(parent, tag, text)
    return parent


def to_text(root: Element) -> str:
    """An XML tree as a document."""
    indent(root)
    return tostring(root, encoding="unicode") + "\n"
