"""A flow's boundary in the parts that other cases of its study have too."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from flowtell.base.arrays import Floats, Ints
from flowtell.base.errors import InputError
from flowtell.flow.boundaries import connected_parts
from flowtell.flow.flow import Flow
from flowtell.morphing.curves.outline import has_chord
from flowtell.morphing.landmarks.bodies import find_bodies

OPENINGS = ("inlet", "outlet")


@dataclass(frozen=True, eq=False)
class Part:
    """Boundary faces of one kind, which may be `body`. The name is the file's, or else empty."""

    kind: str
    name: str
    faces: Ints


@dataclass(frozen=True, eq=False)
class Parts:
    """A whole boundary, each opening and each body by itself, and the direction of the inflow."""

    parts: tuple[Part, ...]
    stream: Floats

    @classmethod
    def of(cls, flow: Flow) -> Self:
        if not (stream := _stream(flow)).any():
            raise InputError(
                f"{flow.source} has no inlet or far field, by which it could be laid on the "
                "reference. Name its boundaries, or give landmarks."
            )
        bodies = find_bodies(flow)
        parts = [Part("body", "", faces) for faces in bodies]
        taken = np.concatenate([np.empty(0, int), *bodies])
        for name, own in flow.boundaries.items():
            rest = own.faces[~np.isin(own.faces, taken)]
            pieces = connected_parts(flow.mesh, rest) if own.kind in OPENINGS else [rest]
            given = name if name in flow.named_boundaries else ""
            parts += [Part(own.kind, given, faces) for faces in pieces if len(faces)]
        return cls(tuple(parts), stream / np.linalg.norm(stream))

    @property
    def openings(self) -> list[Part]:
        """The inlets and outlets, if there are both."""
        found = [part for part in self.parts if part.kind in OPENINGS]
        return found if len({part.kind for part in found}) == len(OPENINGS) else []

    @property
    def bodies(self) -> list[Ints]:
        return [part.faces for part in self.parts if part.kind == "body"]


def reference_parts(reference: Flow) -> Parts | None:
    """Its parts, unless it has a chord, which the mesh alone shows, or nothing flows through it."""
    if has_chord(reference.mesh) or not _stream(reference).any():
        return None
    return Parts.of(reference)


def _stream(flow: Flow) -> Floats:
    """Along the far field's velocity. Inlets may face each other, so the largest speaks for all."""
    parts = flow.boundaries.values()
    far = [part.areas @ part.fields["U"] for part in parts if part.kind == "far field"]
    inlets = [part.areas @ part.fields["U"] for part in parts if part.kind == "inlet"]
    return np.sum(far, axis=0) if far else max([np.zeros(flow.dim), *inlets], key=np.linalg.norm)
