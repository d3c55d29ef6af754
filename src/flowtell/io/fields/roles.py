"""What the name of an array outside the momentum equation tells of its role and dimensions."""

import re

from flowtell.flow import fields
from flowtell.flow.fields import Dimensions, FieldKind, Role
from flowtell.io.fields.names import plain
from flowtell.io.solution import Array

# Each of the patterns in these texts matches the whole of a `plain` name.
_TEMPERATURE = r"t svt (static)?temp(erature)?(static)?[ck]?"
_STRESS = r"(wall)?(shear|shearstress|wss)[xyz]? [xyz]wallshear svwallshear tauw(all)?"
_AT_WALLS = r"(mean)?skinfriction.* cf pressurecoef.* coefpressure cp .*heatflux.* htc.*"
_GEOMETRY = r"""
    .*distance.* .*dist dist(to)?wall [yd]wall .*sdf .*normals?[xyz012]? .*curvature.*
    .*coord(inate)?s?[xyz012]? .*centroids?[xyz]? c{0,2}[xyz] cc v vc points?[xyz012]? position
    (mesh|cell|point)?displacement.* .*(skewness|orthogonal|aspectratio).*
    (cell|element|face|mesh)?(vol(ume)?s?|areas?|size|cent(er|re)s?[xyz]?|levels?|types?|quality)
    (?!ozone).*(zone|region|marker|mask|blank|ghost|partition|ispatch).* vtk.* ids? (mpi)?rank
    .*(cell|node|point|element|block|global|patch|proc|material|object)(ids?|index|number)
    n?(surface)?layers? thickness(fraction)? flags? solid porosity rdf zeta
"""
_SOLVER = r"""
    .*residuals?.* .*limiter.* .*(courant|cfl).* co r?deltat .*timestep.* time uf rhouf r?au hbya
    (alpha|rho|mesh)?phi(?!l).* .*flux (grid|mesh|cellmotion|pointmotion)(velocity|u)[xyz]?
    sv(?!y\d*$|vof|uds).* dpdt dgdt pcorr momenterror.* dxidxj.* ilambda.*
    [updtkw]a nuatilda
"""
_RATES = r"omega specificdiss.* [xyz]?vorticity.* strainrate.* shearrate"
_SPEEDS = r"(u|vel(ocity)?)(mag(nitude)?|rel|abs|[xyz]) speed (rel|rotating).*velocity[xyz]?"
_DERIVED = r"""
    p(h?rgh|gh|d) .*pressure.* ma(ch)?(number)? [yu]plus ystar q(criterion)? lambda2 enstrophy
    streamfunction nut km magr alphat alphaeff
    rhok psi thermo(psi|rho|alpha|mu).* [khe] .*(enthalpy|entropy)
    .*energy.* .*soundspeed heatcapacity specificheat .*conductivity .*viscosity.* r v2 kl kt
    gammaint rethetat intermittency turbulenceproperties.* reynoldsstress.* .*prime2.* .+mean.*
    mean(?!age).+ rms.* uu vv ww uv uw vw pp
"""
# The first row that matches decides. A role of None is a quantity only on a wall's surface.
_NAMES: tuple[tuple[str, Role | None, Dimensions | None], ...] = (
    (_TEMPERATURE, "quantity", fields.TEMPERATURE),
    (_STRESS, None, fields.SPEED_SQUARED),
    (_AT_WALLS, None, None),
    (_GEOMETRY, "geometry", None),
    (_SOLVER, "solver", None),
    (_RATES, "derived", (0, 0, -1, 0)),
    (r"epsilonm? .*dissip.*", "derived", (0, 2, -3, 0)),
    (r"nutild[ae] turbulentsanutilde nueff", "derived", fields.DIFFUSIVITY),
    (_SPEEDS, "derived", fields.SPEED),
    (_DERIVED, "derived", None),
)
# These go by a name as it is written, since `plain` would lose what tells them.
_LEFTOVER = r".*(_0|~|\.orig|\.bak|_M[12]|_RG|PrevIter) ddt0?\(.*"
_OPERATOR = r"(grad|div|mag|magSqr|curl|total|static|log)\(.*"
_SPECIES = r"CO H phi"

_TURBULENT = "(turb|eddy|sgs|eff)"
_EDDY_VISCOSITY = rf".*{_TURBULENT}.*(visc.*|[nm]u) (.*visc.*|[nm]u){_TURBULENT}.* visc(osity)?t"
_PRESSURE = r"(static|gauge|rel(ative)?)?p(res(s(ure)?)?)?(static)?([hkm]pa|bar|psi|atm|mmhg)?"


def field_kind(name: str, array: Array, *, on_surface: bool = False) -> FieldKind:
    """What the file states wins. A field that nothing explains is a physical quantity."""
    role, dimensions = _by_name(name)
    dimensions = array.dimensions or dimensions
    mass, length, time, temperature = dimensions or fields.NUMBER
    if role == "quantity" and length > 0 and not (mass or time or temperature):
        role = "geometry"
    return FieldKind(dimensions, array.role or role or ("quantity" if on_surface else "derived"))


def suggests_eddy_viscosity(name: str) -> bool:
    return _matches(_EDDY_VISCOSITY, plain(name))


def suggests_wall(name: str) -> bool:
    return _matches(_STRESS, plain(name))


def suggests_pressure(name: str) -> bool:
    return _matches(_PRESSURE, plain(name))


def _by_name(name: str) -> tuple[Role | None, Dimensions | None]:
    if _matches(_LEFTOVER, name):
        return "solver", None
    if _matches(_OPERATOR, name):
        return "derived", None
    # A phase's field, such as k.air, is of the same kind as a single fluid's.
    keys = (plain(name), plain(name.partition(".")[0]))
    rows = (row[1:] for key in keys for row in _NAMES if _matches(row[0], key))
    return ("quantity", None) if _matches(_SPECIES, name) else next(rows, ("quantity", None))


def _matches(patterns: str, name: str) -> bool:
    return re.fullmatch("|".join(patterns.split()), name) is not None
