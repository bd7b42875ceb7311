"""Matplotlib's SVG, made small and fit to stand beside others in a page with a strict policy."""

import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

_SVG = "http://www.w3.org/2000/svg"
_HREF = "{http://www.w3.org/1999/xlink}href"
# Text is laid out in DejaVu Sans, which is wider than all of these.
_FONTS = "'Segoe UI', Helvetica, Arial, 'Liberation Sans', sans-serif"
_EXTRA_DECIMALS = re.compile(r"(?<=\.\d\d)\d+")


def tidy(drawn: str, name: str, title: str, description: str) -> str:
    """Styles become attributes, and the only ids left start with `name`."""
    root = ElementTree.fromstring(drawn)
    root.remove(root[0])  # a style sheet, which would apply to the whole page
    ids: dict[str, str] = {}

    def renamed(old: str) -> str:
        return ids.setdefault(old, f"{name}-{len(ids)}")

    for element in root.iter():
        element.tag = element.tag.removeprefix(f"{{{_SVG}}}")
        _compact(element)
        if (old := element.attrib.pop("id", None)) and element.tag in ("path", "clipPath"):
            element.set("id", renamed(old))
        if target := element.attrib.pop(_HREF, None):
            element.set("href", f"#{renamed(target.removeprefix('#'))}")
        if clip := element.get("clip-path"):
            element.set("clip-path", f"url(#{renamed(clip[len('url(#') : -1])})")
    for group in root.iter("g"):
        _share_paint(group)
    for tag, text in (("desc", description), ("title", title)):
        root.insert(0, Element(tag))
        root[0].text = text
    root.attrib |= {"xmlns": _SVG, "role": "img", "font-family": _FONTS, "stroke-linejoin": "round"}
    return ElementTree.tostring(root, encoding="unicode")


def _compact(element: Element) -> None:
    for declaration in filter(None, element.attrib.pop("style", "").split(";")):
        name, value = map(str.strip, declaration.split(":"))
        if name not in ("font-family", "white-space"):
            element.set(name, value)
    for name in {"d", "x", "y", "transform"} & element.attrib.keys():
        element.set(name, _EXTRA_DECIMALS.sub("", " ".join(element.attrib[name].split())))
    element.tail = None
    if element.tag != "text":
        element.text = None


def _share_paint(group: Element) -> None:
    """The markers of one series each repeat the same colours; their group can hold them once."""
    if len(group) > 1 and all(child.tag == "use" for child in group):
        shared = set.intersection(*(set(child.items()) for child in group))
        for name, value in sorted(shared):
            if name.startswith(("fill", "stroke")):
                group.set(name, value)
                for child in group:
                    del child.attrib[name]
