"""Making an XDMF file safe for VTK's reader, which kills the process over any broken reference."""

import math
import re
from collections import defaultdict
from pathlib import Path

from lxml import etree

from flowtell.base.errors import InputError
from flowtell.io.hdf5 import opened
from flowtell.io.limits import check_claim
from flowtell.io.refusals import damaged

_TOPOLOGIES = (
    r"poly(vertex|line|gon)|mixed|[23]d(s|rect|corect)mesh|edge_3|(pyramid|wedge)(_13|_15|_18)?"
    r"|triangle|tri(angle)?_6|quadrilateral|quad(rilateral)?_[89]|tetrahedron|tet(rahedron)?_10"
    r"|hexahedron|hex(ahedron)?_(20|24|27|64|125)"
)
_NUMBERS = "float|u?(int|char|short)"
# The words that VTK knows for each attribute.
_WORDS = {
    "GridType": "uniform|collection|tree|subset",
    "CollectionType": "temporal|spatial",
    "TopologyType": _TOPOLOGIES,
    "GeometryType": "xyz?|x_y(_z)?|vxvy(vz)?|origin_dxdy(dz)?|none",
    "AttributeType": "scalar|vector|tensor6?|matrix|globalid|none",
    "Center": "node|cell|grid|face|edge",
    "ItemType": "uniform|collection|tree|hyperslab|coordinates|function",
    "Format": "xml|hdf5?|binary",
    "NumberType": _NUMBERS,
    "DataType": _NUMBERS,
    "Dimensions": r"[1-9]\d*(\s+[1-9]\d*)*",
}
# What each element must have, in XPath.
_NEEDS = {
    "Grid": "(Topology and Geometry) or (Grid and (@GridType or @Type))",
    "Topology": "(@TopologyType or @Type) and (DataItem or @Dimensions or @NumberOfElements)",
    "Geometry": "DataItem",
    "Attribute": "DataItem",
    "DataItem": "@Dimensions or DataItem",
    "Time": "@Value or DataItem",
}


def checked_document(file: Path) -> str:
    """The document with its inclusions made, and the full path of each file that holds numbers."""
    # DOLFINx misspells the namespace of XInclude.
    text = file.read_bytes().replace(b"https://www.w3.org/2001/XI", b"http://www.w3.org/2001/XI")
    parser = etree.XMLParser(no_network=True, huge_tree=True, resolve_entities="internal")
    try:
        root = etree.fromstring(text, parser, base_url=file.absolute().as_uri())
        root.getroottree().xinclude()
        _check_words(file, root)
        _check_parts(file, root)
        _check_items(file, root)
    except (etree.LxmlError, ValueError) as error:
        if isinstance(error, InputError):
            raise
        raise damaged(file, error) from error
    return etree.tostring(root, encoding="unicode")


def _check_words(file: Path, root: etree._Element) -> None:
    for node in root.iter("Grid", "Topology", "Geometry", "Attribute", "DataItem"):
        for key in _WORDS.keys() & node.attrib.keys():
            if not re.fullmatch(_WORDS[key], node.attrib[key].strip(), re.IGNORECASE):
                raise InputError(
                    f'its {node.tag} has {key}="{node.attrib[key][:40]}", which is not read. Have '
                    "the solver write plain values at nodes or cells, or else a .vtu file."
                )


def _check_parts(file: Path, root: etree._Element) -> None:
    for node in root.iter(*_NEEDS):
        if "Reference" not in node.attrib and not node.xpath(f"boolean({_NEEDS[node.tag]})"):
            raise damaged(file, f"its {node.tag} on line {node.sourceline} is incomplete")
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
        size = math.prod(int(count) for count in item.attrib["Dimensions"].split())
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
                if size < numbers[dataset].size:
                    raise damaged(file, f"{dataset} holds more than the {size:,} numbers declared")
    for topology in root.iter("Topology"):
        declared = topology.get("NumberOfElements", "")
        for item in topology.iterfind("DataItem[@Dimensions]") if declared.isdigit() else ():
            check_claim(file, int(declared), math.prod(map(int, item.attrib["Dimensions"].split())))
