"""Looking at a few of a user's cases, but not their labels, to choose a reference."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from flowtell.base.arrays import Floats
from flowtell.base.errors import InputError
from flowtell.features.morphed import ReferenceRegions
from flowtell.features.preparation import Frame, PreparedFlow
from flowtell.features.settings import FeatureSettings
from flowtell.features.walls import Walls
from flowtell.morphing.curves.outline import find_body
from flowtell.study.source import Source

_MOST_CASES = 15
_MOST_CELLS = 3_000_000
_FEWEST_CASES = 3
_TRIAL_MORPHS = 4
# An airfoil's area is under this share of its chord squared; a circle's is 0.79.
_SLENDER = 0.4


@dataclass(frozen=True)
class Geometry:
    """What the cases' shapes allow.

    Attributes:
        length: The reference's chord, or its walls' extent, in its file's unit.
        chord: Its leading and trailing edge in its file's coordinates, if it is an airfoil.
        morph_refusal: Why the cases cannot be morphed onto it, if they cannot.
    """

    references: list[str]
    length: float
    chord: tuple[Floats, Floats] | None
    morph_refusal: str | None


def look_at_cases(
    sources: Mapping[str, Source], groups: Mapping[str, str], given: Sequence[str]
) -> Geometry:
    """Choose the most typical of some evenly spread cases, unless references are given."""
    ranked = list(dict.fromkeys([*given, *_by_typicality(sources)]))
    first, references = ranked[0], list(given or ranked[:1])
    taken = {groups.get(name) for name in references}
    # The fold that holds out the reference's group needs a reference of another.
    if len(taken) == 1 and list(groups.values()).count(groups.get(first, "")) > 1:
        references += [name for name in [*ranked, *sources] if groups.get(name) not in taken][:1]

    source = sources[first]
    frame = source.as_frame(FeatureSettings())
    reference = source.prepared(frame)
    frame = reference.frame
    chord = _chord(reference)
    size = np.linalg.norm(chord[1] - chord[0]) if chord else Walls(reference.flow.mesh).size
    return Geometry(
        references,
        float(size * source.length),
        chord and (chord[0] * source.length, chord[1] * source.length),
        _morph_refusal(reference, [sources[name] for name in ranked[1:][:_TRIAL_MORPHS]], frame),
    )


def _by_typicality(sources: Mapping[str, Source]) -> list[str]:
    """The cases looked at, of the commonest kind, from the nearest to their median outwards."""
    names, traits, kinds, cells, errors = list(sources), {}, {}, 0, []
    for index in np.random.default_rng(0).permutation(len(names))[:_MOST_CASES]:
        try:
            sample = sources[names[index]].prepared(Frame())
        except InputError as error:
            errors.append(error)
            continue
        traits[names[index]] = _traits(sample)
        kinds[names[index]] = (sample.flow.dim, sample.flow.turbulence)
        cells += sample.flow.mesh.n_cells
        if cells > _MOST_CELLS and len(traits) >= _FEWEST_CASES:
            break
    if not traits:
        raise errors[0]
    commonest = max(kinds.values(), key=list(kinds.values()).count)
    alike = [name for name in traits if kinds[name] == commonest]
    table = np.array([traits[name] for name in alike])
    distances = np.abs(table - np.median(table, axis=0))
    distances /= np.maximum(np.median(distances, axis=0), 1e-3 * np.abs(table).max(axis=0) + 1e-300)
    return [alike[i] for i in np.argsort(distances.sum(axis=1), kind="stable")]


def _traits(sample: PreparedFlow) -> list[float]:
    flow = sample.flow
    speed, walls = np.linalg.norm(flow.fields["U"], axis=1), Walls(flow.mesh)
    wetted = np.linalg.norm(flow.mesh.face_areas[walls.faces], axis=1).sum()
    quantiles = [np.quantile(values, [0.1, 0.5, 0.9]) for values in (speed, flow.fields["p"])]
    return [flow.mesh.n_cells, walls.size, wetted, *np.concatenate(quantiles)]


def _chord(reference: PreparedFlow) -> tuple[Floats, Floats] | None:
    mesh = reference.flow.mesh
    if mesh.dim != 2:
        return None
    try:
        body = find_body(mesh)
    except InputError:
        return None
    area = -np.einsum("ij,ij", mesh.face_centers[body.faces], mesh.face_areas[body.faces]) / 2
    return (body.leading_edge, body.trailing_edge) if area < _SLENDER * body.chord**2 else None


def _morph_refusal(reference: PreparedFlow, others: list[Source], frame: Frame) -> str | None:
    """The cause, if the reference or most of the others fail. One odd case is only a bad case."""
    if reference.flow.dim == 3 and not reference.landmarks:
        return "in 3D it needs --landmarks"
    if not reference.landmarks and not Walls(reference.flow.mesh).immersed:
        return "it needs one body in the flow, or --landmarks"
    try:
        regions = ReferenceRegions.fit(reference, FeatureSettings(), ["patches"])
    except InputError as error:
        return str(error)
    errors = []
    for source in others:
        try:
            regions.target.morph(source.prepared(frame))
        except InputError as error:
            errors.append(str(error))
    return errors[0] if len(errors) > 1 else None
