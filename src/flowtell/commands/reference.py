"""Looking at a user's cases, but not their labels, to choose a reference."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from flowtell.base.arrays import Floats
from flowtell.base.errors import InputError
from flowtell.features.morphed import ReferenceRegions
from flowtell.features.preparation import Frame, PreparedFlow, free_stream_speed, physical_fields
from flowtell.features.settings import FeatureSettings
from flowtell.features.stations.limbs import Limbs
from flowtell.features.stations.method import Stations
from flowtell.flow.flow import Flow
from flowtell.flow.mesh import Mesh
from flowtell.flow.terms import equation
from flowtell.morphing.curves.outline import find_body, has_chord
from flowtell.morphing.landmarks.bodies import find_bodies, moments
from flowtell.morphing.landmarks.points import paired_bodies
from flowtell.morphing.landmarks.posing import pose_onto
from flowtell.morphing.landmarks.sketch import Sketch
from flowtell.morphing.morph import Morph
from flowtell.morphing.surface import unit
from flowtell.study.groups.shapes import shape_facts
from flowtell.study.source import Source
from flowtell.study.survey import survey_facts

_MOST_CASES = 15
_MOST_CELLS = 3_000_000
_FEWEST_CASES = 3
# Trial morphs stop at so many cells, once there have been the fewest.
_TRIAL_MORPHS, _FEWEST_TRIALS, _TRIAL_CELLS = 14, 4, 100_000
# A morph that turns the walls more than this leaves vectors that cannot be compared.
_BENT = np.radians(12)
# Sizes that differ less are left alone: a defect, such as a cut trailing edge, may be the cause.
_SAME_SPEED, _SAME_SIZE = 1.05, 1.25
# The stations on each limb by which a passage is judged plain, and their weight beside its traits.
_STATIONS, _PROFILE_WEIGHT = 12, 4.0
# An airfoil's area is under this share of its chord squared; a circle's is 0.79.
_SLENDER = 0.4


@dataclass(frozen=True)
class Preview:
    """What some of the cases show.

    Attributes:
        ranked: Those of the commonest kind, from the plainest to the oddest.
        survey: Their `survey_facts`.
        held, fields: The fields that they all have, and the physical ones among those.
        lacking: What they lack of velocity, pressure and viscosity.
        speeds_vary: Whether they all have a far field or an inlet, and not all of one speed.
        can_pose, sizes_vary: Whether they all have a chord or a stream, and differ in size.
    """

    ranked: list[str]
    survey: dict[str, dict[str, Any]]
    held: list[str]
    fields: list[str]
    lacking: list[str]
    speeds_vary: bool
    can_pose: bool
    sizes_vary: bool


@dataclass(frozen=True)
class Geometry:
    """What the cases' shapes allow.

    Attributes:
        length: The reference's chord, or its walls' extent, in its file's unit.
        chord: Its leading and trailing edge in its file's coordinates, if it is an airfoil.
        morph_refusal: Why the cases cannot be morphed onto it, if they cannot.
        stations: Whether it has an inlet and an outlet to lay stations between.
        is_flat: Whether it is 2D.
    """

    references: list[str]
    length: float
    chord: tuple[Floats, Floats] | None
    morph_refusal: str | None
    stations: bool
    is_flat: bool


def preview_cases(sources: Mapping[str, Source], given: Sequence[str]) -> Preview:
    """Read the given references, and a few cases that are drawn with a fixed seed."""
    names, errors, survey, traits, kinds, held = list(sources), [], {}, {}, {}, {}
    solved: list[str] = []
    speeds, sizes, profiles, shapes, bodies = {}, {}, {}, {}, _Bodies()
    drawn = [names[i] for i in np.random.default_rng(0).permutation(len(names))[:_MOST_CASES]]
    for name in dict.fromkeys([*given, *drawn]):
        try:
            flow = sources[name].read()
            case = sources[name].prepared(Frame(), flow)
        except InputError as error:
            errors.append(error)
            continue
        survey[name], traits[name] = survey_facts(case), _traits(case.flow)
        has = {
            "velocity": "U" in flow.fields,
            "pressure": "p" in flow.fields,
            "viscosity": flow.nu or not equation(flow),
        }
        kinds[name] = (flow.dim, flow.turbulence, tuple(what for what in has if not has[what]))
        held[name] = set(flow.fields)
        solved += physical_fields(flow)
        speeds[name], sketch = free_stream_speed(case.flow), Sketch.of_reference(case.flow)
        sizes[name] = sketch.length if sketch else 0.0
        profiles[name] = _profile(case.flow) if sketch and sketch.span else {}
        shapes[name] = bodies.profile(case.flow, sketch) if sketch else {}
        if sum(f["cells"] for f in survey.values()) > _MOST_CELLS and len(survey) >= _FEWEST_CASES:
            break
    if not survey:
        raise errors[0]
    commonest = max(kinds.values(), key=list(kinds.values()).count)
    alike = [name for name in survey if kinds[name] == commonest]
    common = set.intersection(*(held[name] for name in alike))
    oddness = _oddness([traits[name] for name in alike]).mean(axis=1)
    for measures in (profiles, shapes):
        oddness += _PROFILE_WEIGHT * _unevenness([measures[name] for name in alike])
    return Preview(
        [alike[i] for i in np.argsort(oddness, kind="stable")],
        survey,
        sorted(common),
        [field for field in dict.fromkeys(solved) if field in common],
        list(commonest[2]),
        _vary(list(speeds.values()), _SAME_SPEED),
        all(sizes[name] for name in alike),
        _vary([sizes[name] for name in alike], _SAME_SIZE),
    )


def all_shapes(sources: Mapping[str, Source], preview: Preview) -> dict[str, Any] | None:
    """Each readable case's `shape_facts`, unless reading them all would keep the user waiting."""
    cells = [facts["cells"] for facts in preview.survey.values()]
    if np.mean(cells) * (len(sources) - len(cells)) > 3 * _MOST_CELLS:
        return None
    shapes = {}
    for name, source in sources.items():
        with suppress(InputError):
            shapes[name] = shape_facts(source.read())
    return shapes


def choose_reference(
    sources: Mapping[str, Source],
    groups: Mapping[str, str],
    given: Sequence[str],
    preview: Preview,
    settings: FeatureSettings,
) -> Geometry:
    """Take the plainest case, unless some are given, and try morphing onto it."""
    ranked = list(dict.fromkeys([*given, *preview.ranked]))
    first, references = ranked[0], list(given or ranked[:1])
    taken = {groups.get(name) for name in references}
    # The fold that holds out the reference's group needs a reference of another.
    if len(taken) == 1 and list(groups.values()).count(groups.get(first, "")) > 1:
        references += [name for name in [*ranked, *sources] if groups.get(name) not in taken][:1]

    source = sources[first]
    reference = source.prepared(source.as_frame(settings))
    chord = _chord(reference)
    size = np.linalg.norm(chord[1] - chord[0]) if chord else _walls(reference.flow)[0]
    stations = _has_stations(reference)
    # Where stations would serve and no one asked for a morph, it must be beyond doubt.
    is_optional = stations and not (reference.landmarks or has_chord(reference.flow.mesh))
    others = [sources[name] for name in ranked[1:]]
    return Geometry(
        references,
        float(size * source.length),
        chord and (chord[0] * source.length, chord[1] * source.length),
        _morph_refusal(reference, others[::-1] if is_optional else others, strict=is_optional),
        stations,
        reference.flow.dim == 2,
    )


def _walls(flow: Flow) -> tuple[float, float]:
    """The walls' largest extent, and their area."""
    mesh = flow.mesh
    if mesh.is_surface:
        return float(np.ptp(mesh.centers, axis=0).max()), float(mesh.volumes.sum())
    faces = flow.walls.faces
    area = np.linalg.norm(mesh.areas_of(faces), axis=1).sum()
    return float(np.ptp(mesh.centers_of(faces), axis=0).max()), float(area)


def _traits(flow: Flow) -> list[float]:
    fields = [np.linalg.norm(flow.fields["U"], axis=1)] if "U" in flow.fields else []
    fields += [flow.fields["p"]] if "p" in flow.fields else []
    quantiles = (q for values in fields for q in np.quantile(values, [0.1, 0.5, 0.9]))
    return [flow.mesh.n_cells, *_walls(flow), *quantiles]


def _vary(scales: list[float], ratio: float) -> bool:
    return max(scales) > ratio * min(scales) > 0


def _oddness(rows: list[list[float]]) -> Floats:
    """How far each value lies from its column's median, over how far they usually do."""
    table = np.array(rows)
    distances = np.abs(table - np.median(table, axis=0))
    usual = np.maximum(np.median(distances, axis=0), 1e-3 * np.abs(table).max(axis=0) + 1e-300)
    # So that no one trait decides, such as a count of cells that most cases share.
    return np.log1p(distances / usual)


def _profile(flow: Flow) -> dict[tuple[int, int], float]:
    """By limb and station, the logarithm of the mean speed over its limb's median."""
    try:
        limbs = Limbs.of(flow)
    except InputError:
        return {}
    swept = flow.volumes * np.linalg.norm(flow.fields["U"], axis=1)
    station = np.minimum(limbs.share * _STATIONS, _STATIONS - 1).astype(int)
    sums = (
        pd.DataFrame({"swept": swept, "volume": flow.volumes}).groupby([limbs.limb, station]).sum()
    )
    speeds = np.log((sums["swept"] / sums["volume"]).loc[lambda speed: speed > 0])
    return (speeds - speeds.groupby(level=0).transform("median")).to_dict()


class _Bodies:
    """Tells the several bodies of each case apart, by those of the first that has some."""

    def __init__(self) -> None:
        self._first: tuple[Sketch, Floats] | None = None

    def profile(self, flow: Flow, sketch: Sketch) -> dict[tuple[int, int], float]:
        """By body and principal axis, the logarithm of its size."""
        found = [] if sketch.by_chord else find_bodies(flow)
        if len(found) < 2:
            return {}
        centers, spreads = map(np.array, zip(*(moments(flow.mesh, f) for f in found), strict=True))
        first, places = self._first = self._first or (sketch, centers)
        if centers.shape != places.shape:
            return {}
        pose = pose_onto(flow, first)
        variances = np.linalg.eigvalsh(spreads)[paired_bodies(pose(centers), places, flow.source)]
        sizes = np.log(pose.scale * np.sqrt(np.maximum(variances, 1e-6 * variances.max())))
        return {(i, axis): size for (i, axis), size in np.ndenumerate(sizes)}


def _unevenness(profiles: list[dict[tuple[int, int], float]]) -> Floats:
    """Each case's largest departure from the median one: a waist, a bulge, a misshapen body."""
    table = pd.DataFrame(profiles, range(len(profiles)))
    largest = (table - table.median()).abs().max(axis=1).fillna(0.0).to_numpy(float)
    return largest / max(np.median(largest), 1e-3)


def _chord(reference: PreparedFlow) -> tuple[Floats, Floats] | None:
    mesh = reference.flow.mesh
    if mesh.dim != 2:
        return None
    try:
        body = find_body(mesh)
    except InputError:
        return None
    area = -np.einsum("ij,ij", mesh.centers_of(body.faces), mesh.areas_of(body.faces)) / 2
    return (body.leading_edge, body.trailing_edge) if area < _SLENDER * body.chord**2 else None


def _morph_refusal(reference: PreparedFlow, others: list[Source], *, strict: bool) -> str | None:
    """The cause, if the others fail. Unless this is `strict`, one odd case is only a bad case."""
    if reference.flow.mesh.is_surface:
        return "a surface cannot be morphed"
    try:
        target = ReferenceRegions.fit(reference, FeatureSettings(), ["patches"]).target
    except InputError as error:
        return str(error)
    errors, bends = [], []
    count = max(_TRIAL_CELLS // reference.n_cells, _FEWEST_TRIALS) if strict else _FEWEST_TRIALS
    for source in others[: min(count, _TRIAL_MORPHS)]:
        try:
            case = source.prepared(reference.frame)
            bends.append(_bend(case.flow.mesh, target.morph(case)))
        except InputError as error:
            errors.append(str(error))
        if strict and max(bends, default=0.0) > _BENT:
            return "the cases are bent in different ways"
        if len(errors) > (not strict):
            return errors[0]
    return None


def _bend(mesh: Mesh, mapped: Morph) -> float:
    """The angle by which a morph turns the median boundary face, beyond the pose."""
    before = unit(mesh.areas_of(mesh.boundary)) @ mapped.rotation.T
    after = unit(mesh.moved(mapped.points).areas_of(mesh.boundary))
    return float(np.arccos(min(np.median(np.einsum("ij,ij->i", before, after)), 1.0)))


def _has_stations(reference: PreparedFlow) -> bool:
    with suppress(InputError):
        stations = Stations.fit(reference, FeatureSettings(), ())
        return bool(stations.regions(reference, ()))
    return False
