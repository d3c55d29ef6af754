"""Making an XDMF file safe for VTK's reader, which kills the process over any broken reference."""

import math
from collections import defaultdict
from pathlib import Path

from lxml import etree

from flowtell.base.errors import InputError
from flowtell.io.hdf5 import opened
from flowtell.io.limits import check_claim
from flowtell.io.refusals import damaged


def checked_document(file: Path) -> str:
    """The document with its inclusions made, and the full path of each file that holds numbers."""
    # DOLFINx misspells the namespace of XInclude.
    text = file.read_bytes().replace(b"https://www.w3.org/2001/XI", b"http://www.w3.org/2001/XI")
    parser = etree.XMLParser(no_network=True, huge_tree=True, resolve_entities="internal")
    try:
        root = etree.fromstring(text, parser, base_url=file.absolute().as_uri())
        root.getroottree().xinclude()
        _check_grids(file, root)
        _check_items(file, root)
    except (etree.LxmlError, ValueError) as error:
        if isinstance(error, InputError):
            raise
        raise damaged(file, error) from error
    return etree.tostring(root, encoding="unicode")


def _check_grids(file: Path, root: etree._Element) -> None:
    for grid in root.iter("Grid"):
        is_uniform = grid.get("GridType", grid.get("Type", "uniform")).lower() == "uniform"
        if is_uniform and "Reference" not in grid.attrib and grid.find("Grid") is None:
            for part in ("Topology", "Geometry"):
                if grid.find(part) is None:
                    raise damaged(file, f"its grid {grid.get('Name', '')!r} has no {part}")
    for node in root.iterfind(".//*[@Reference]"):
        target = node.text if node.get("Reference") == "XML" else node.get("Reference")
        if not root.xpath(str(target).strip()):
            raise damaged(file, f"it has no {str(target).strip()}")


def _check_items(file: Path, root: etree._Element) -> None:
    """Each list must hold as many numbers as the document declares."""
    wanted = defaultdict(set)
    for item in root.iter("DataItem"):
        if len(item) or "Reference" in item.attrib:
            continue
        size = math.prod(int(count) for count in item.get("Dimensions", "0").split())
        text, form = (item.text or "").strip(), item.get("Format", "XML").upper()
        if form == "XML":
            check_claim(file, size, len(text.split()))
            continue
        if form == "BINARY":
            item.text = str(heavy := file.absolute().parent / text)
            check_claim(file, size, heavy.stat().st_size // int(item.get("Precision", "4")))
            continue
        name, _, dataset = text.removeprefix("FILE:").rpartition(":")
        heavy = file.absolute().parent / name
        item.text = f"FILE:{heavy}:{dataset}"  # Without the prefix, a colon in the path ends it.
        wanted[heavy].add((dataset, size))
    for heavy, datasets in wanted.items():
        with opened(heavy) as numbers:
            for dataset, size in datasets:
                check_claim(file, size, numbers[dataset].size)
    for topology in root.iter("Topology"):
        declared = topology.get("NumberOfElements", "")
        for item in topology.iterfind("DataItem[@Dimensions]") if declared.isdigit() else ():
            check_claim(file, int(declared), math.prod(map(int, item.attrib["Dimensions"].split())))
