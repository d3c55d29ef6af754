"""One flow written as each solver would write it, from the formats' specifications."""

import gzip
from dataclasses import replace

import h5py
import meshio
import numpy as np
import pyvista

from flowtell.flow.mesh import Mesh
from flowtell.flow.topology import take_lists
from flowtell.io.export import polygons, to_pyvista
from flowtell.io.grids.stitching import only_faces, reversed_lists, without_spare_points

RHO = 1.2
DIMENSIONS = {"U": "0 1 -1", "p": "0 2 -2", "nut": "0 2 -1"}


def in_3d(values):
    return np.pad(values, ((0, 0), (0, 3 - values.shape[1]))) if values.ndim == 2 else values


def slab(flow, frame=None, thickness=0.1):
    """A 2D flow extruded by one cell, its x, y and z then laid along the rows of `frame`."""
    mesh, frame = flow.mesh, np.eye(3) if frame is None else np.array(frame, float)
    n = len(mesh.points)
    points = np.concatenate([in_3d(mesh.points), in_3d(mesh.points) + np.array([0, 0, thickness])])
    edges = mesh.face_points.reshape(-1, 2)
    offsets, corners = polygons(mesh)
    cells, everyone = np.arange(mesh.n_cells), np.ones(mesh.n_cells, bool)
    sizes = np.concatenate([[0], np.full(len(edges), 4), np.tile(np.diff(offsets), 2)])
    sides = np.column_stack([edges, edges[:, ::-1] + n]).ravel()
    face_points = np.concatenate([sides, reversed_lists(offsets, corners, everyone), corners + n])
    if np.linalg.det(frame) < 0:
        face_points = reversed_lists(sizes.cumsum(), face_points, np.ones(len(sizes) - 1, bool))
    owner = np.concatenate([mesh.owner, cells, cells])
    neighbour = np.concatenate([mesh.neighbour, np.full(2 * mesh.n_cells, -1)])
    lists = (a.astype(np.int32) for a in (sizes.cumsum(), face_points, owner, neighbour))
    fields = flow.fields | {"U": in_3d(flow.fields["U"]) @ frame}
    return replace(flow, mesh=Mesh(points @ frame, *lists), fields=fields)


def grid(flow, at_points=False, **arrays):
    """The flow for PyVista, under OpenFOAM's names unless `arrays` are given."""
    data = to_pyvista(flow.mesh)
    for name, values in (arrays or flow.fields).items():
        (data.point_data if at_points else data.cell_data)[name] = in_3d(values)
    return data


def foam_file(path, kind, body, style="ascii"):
    arch = "LSB;label=64;scalar=64" if style == "wide" else "LSB;label=32;scalar=64"
    form = "binary" if style in ("binary", "wide") else "ascii"
    header = f'format {form}; class {kind}; arch "{arch}"; object {path.name};'
    text = f"/* a (banner) */\nFoamFile\n{{ {header} }}\n// * //\n"
    data = text.encode() + (body.encode() if isinstance(body, str) else body) + b"\n// *** //\n"
    path.parent.mkdir(parents=True, exist_ok=True)
    if style == "gzip":
        path, data = path.with_name(f"{path.name}.gz"), gzip.compress(data)
    path.write_bytes(data)


def foam_list(values, style):
    if style in ("binary", "wide"):
        dtype = "<f8" if values.dtype.kind == "f" else "<i8" if style == "wide" else "<i4"
        return b"\n%d\n(%b)\n" % (len(values), values.astype(dtype).tobytes())
    rows = (f"({' '.join(map(str, v))})" if values.ndim == 2 else str(v) for v in values.tolist())
    return "\n{}\n(\n{}\n)\n".format(len(values), "\n".join(rows)).encode()


def foam_field(path, values, style="ascii", dimensions=None):
    kind = "vector" if values.ndim == 2 else "scalar"
    dimensions = dimensions or DIMENSIONS.get(path.name.removesuffix("Mean"), "0 0 0")
    body = f"dimensions [{dimensions} 0 0 0 0];\ninternalField nonuniform List<{kind}>".encode()
    body += foam_list(in_3d(values), style) + b";\nboundaryField { side0 { type slip; } }"
    foam_file(path, f"vol{kind.title()}Field", body, style)


def foam_mesh(folder, mesh, style, across=None):
    """`across` is the processor beyond each face, or -1."""
    across = np.full(len(mesh.owner), -1) if across is None else across
    patch = np.where(mesh.neighbour >= 0, -2, across)
    order = np.argsort(patch, kind="stable")
    offsets, points = take_lists(mesh.face_offsets, mesh.face_points, order)
    folder = folder / "constant/polyMesh"
    if style in ("binary", "wide"):
        body = foam_list(offsets, style) + foam_list(points, style)
        foam_file(folder / "faces", "faceCompactList", body, style)
    else:
        faces = (f"{len(f)}({' '.join(map(str, f))})" for f in np.split(points, offsets[1:-1]))
        foam_file(folder / "faces", "faceList", f"{len(order)}\n(\n{' '.join(faces)}\n)", style)
    foam_file(folder / "points", "vectorField", foam_list(mesh.points, style), style)
    foam_file(folder / "owner", "labelList", foam_list(mesh.owner[order], style), style)
    inner = mesh.neighbour[mesh.neighbour >= 0]
    foam_file(folder / "neighbour", "labelList", foam_list(inner, style), style)
    patches = [
        f"side{rank + 1} {{ type {'wall' if rank < 0 else 'processor'}; neighbProcNo {rank}; "
        f"inGroups 1(wall); nFaces {(patch == rank).sum()}; startFace {(patch < rank).sum()}; }}"
        for rank in np.unique(patch[patch > -2])
    ]
    foam_file(folder / "boundary", "polyBoundaryMesh", f"{len(patches)}\n(\n{' '.join(patches)}\n)")


def foam_case(case, flow, style="ascii", processors=1):
    flow = slab(flow) if flow.dim == 2 else flow
    settings = {
        "system/controlDict": "application simpleFoam;",
        "constant/transportProperties": f"transportModel Newtonian; nu {flow.nu};",
        "constant/turbulenceProperties": "simulationType RAS; RAS { RASModel kOmegaSST; }",
    }
    for name, body in settings.items():
        foam_file(case / name, "dictionary", body)
    mesh = flow.mesh
    ranks = np.append(np.random.default_rng(0).integers(processors, size=mesh.n_cells), -1)
    for rank in range(processors):
        folder = case / f"processor{rank}" if processors > 1 else case
        cells = np.flatnonzero(ranks == rank)
        local = np.where(ranks == rank, np.cumsum(ranks == rank) - 1, -1)
        turned = local[mesh.owner] < 0
        inside = np.where(turned, mesh.neighbour, mesh.owner)
        beyond = np.where(turned, mesh.owner, mesh.neighbour)
        face_points = reversed_lists(mesh.face_offsets, mesh.face_points, turned)
        part = Mesh(mesh.points, mesh.face_offsets, face_points, local[inside], local[beyond])
        kept = part.owner >= 0
        foam_mesh(
            folder, without_spare_points(only_faces(part, kept))[0], style, ranks[beyond][kept]
        )
        if processors > 1:
            addressing = folder / "constant/polyMesh/cellProcAddressing"
            foam_file(addressing, "labelList", foam_list(cells, style), style)
        for name, values in flow.fields.items():
            foam_field(folder / "100" / name, values[cells], style)
    return case


def vtk_file(path, flow, **options):
    grid(flow).save(path, **options)
    return path


def pieces(flow, ghosts):
    """Two runs of cells with their own points, which overlap if there are to be ghosts."""
    whole, half = grid(flow), flow.mesh.n_cells // 2
    cells = np.arange(whole.n_cells)
    for own in (cells < half, cells >= half):
        if ghosts:
            whole.cell_data["vtkGhostType"] = (~own).astype(np.uint8)
        yield whole.extract_cells(own | (ghosts & (abs(cells - half) < 9)))


def pvtu(path, flow):
    for rank, piece in enumerate(pieces(flow, ghosts=True)):
        piece.save(path.with_name(f"piece_{rank}.vtu"))
    arrays = "".join(
        f'<PDataArray type="Float64" Name="{name}" NumberOfComponents="{3 if name == "U" else 1}"/>'
        for name in flow.fields
    )
    path.write_text(
        '<VTKFile type="PUnstructuredGrid" version="0.1"><PUnstructuredGrid GhostLevel="1">'
        f'<PCellData>{arrays}<PDataArray type="UInt8" Name="vtkGhostType"/></PCellData>'
        '<PPoints><PDataArray type="Float64" NumberOfComponents="3"/></PPoints>'
        '<Piece Source="piece_0.vtu"/><Piece Source="piece_1.vtu"/></PUnstructuredGrid></VTKFile>'
    )
    return path


def sides(mesh):
    """The faces at x = 0, those at x = 1, and the boundary's others."""
    x = mesh.face_centers[mesh.boundary, 0]
    masks = {"Front": x < 1e-9, "Back": x > 1 - 1e-9}
    masks["Duct"] = ~(masks["Front"] | masks["Back"])
    return {name: mesh.boundary[mask] for name, mask in masks.items()}


def at_side(flow, faces):
    """The values that are written on a side, which are unlike those of its cells."""
    return {name: 2.0 * values[flow.mesh.owner[faces]] for name, values in flow.fields.items()}


def patch(flow, faces):
    mesh = flow.mesh
    offsets, points = take_lists(mesh.face_offsets, mesh.face_points, faces)
    cells = {"lines" if flow.dim == 2 else "faces": pyvista.CellArray.from_arrays(offsets, points)}
    data = pyvista.PolyData(in_3d(mesh.points), **cells)
    data.cell_data.update({name: in_3d(v) for name, v in at_side(flow, faces).items()})
    return data


def blocks(flow):
    patches = {name: patch(flow, faces) for name, faces in sides(flow.mesh).items()}
    halves = pyvista.MultiBlock(list(pieces(flow, ghosts=False)))
    return pyvista.MultiBlock({"boundary": pyvista.MultiBlock(patches), "internal": halves})


def vtm(path, flow):
    blocks(flow).save(path)
    return path


def like_cells(mesh):
    """The corners of triangles, quadrilaterals, or the cubes of a lattice."""
    offsets, corners = polygons(mesh) if mesh.dim == 2 else mesh.cell_points
    corners = corners.reshape(-1, offsets[1])
    return corners if mesh.dim == 2 else np.sort(corners)[:, [0, 4, 6, 2, 1, 5, 7, 3]]


def _like_faces(mesh, faces):
    return take_lists(mesh.face_offsets, mesh.face_points, faces)[1].reshape(len(faces), -1)


def xdmf(path, flow, **options):
    corners = like_cells(flow.mesh)
    cells = [({3: "triangle", 4: "quad", 8: "hexahedron"}[corners.shape[1]], corners)]
    cell_data = {name: [values] for name, values in flow.fields.items()}
    meshio.Mesh(flow.mesh.points, cells, cell_data=cell_data).write(path, **options)
    return path


def tecplot(path, flow):
    """One zone in blocks, with the fields at its cells."""
    mesh, corners = flow.mesh, like_cells(flow.mesh)
    columns = dict(zip("XYZ", mesh.points.T, strict=False))
    columns |= dict(zip("UVW", flow.fields["U"].T, strict=False))
    columns |= {"p": flow.fields["p"], "nut": flow.fields["nut"]}
    shape = {3: "TRIANGLE", 4: "QUADRILATERAL", 8: "BRICK"}[corners.shape[1]]
    with path.open("w") as stream:
        stream.write("VARIABLES = " + ", ".join(f'"{name}"' for name in columns))
        stream.write(f"\nZONE NODES={len(mesh.points)}, ELEMENTS={len(corners)}, ")
        stream.write(f"DATAPACKING=BLOCK, ZONETYPE=FE{shape}\n")
        stream.write(f"VARLOCATION=([{flow.dim + 1}-{len(columns)}]=CELLCENTERED)\n")
        for values in columns.values():
            np.savetxt(stream, values, "%.8e")
        np.savetxt(stream, corners + 1, "%d")
    return path


def ensight(path, flow, binary=True):
    """Gold format with a part for each side, pressure in Pa and a dynamic eddy viscosity."""

    def write(name, items):
        with path.with_name(name).open("wb") as stream:
            for item in items:
                is_real = np.ravel(item).dtype == float
                if isinstance(item, str):
                    stream.write(item.encode().ljust(80, b"\0") if binary else f"{item}\n".encode())
                elif binary:
                    stream.write(np.ravel(item).astype("<f4" if is_real else "<i4"))
                else:
                    np.savetxt(stream, np.atleast_1d(item), "%12.5e" if is_real else "%10d")

    mesh = flow.mesh
    parts = {
        name: (_like_faces(mesh, faces), at_side(flow, faces))
        for name, faces in sides(mesh).items()
    }
    parts["fluid"] = like_cells(mesh), flow.fields
    geometry = ["C Binary"] * binary + ["a", "mesh", "node id off", "element id off"]
    variables = {}
    for number, (name, (corners, fields)) in enumerate(parts.items(), start=1):
        shape = {2: "bar2", 3: "tria3", 4: "quad4", 8: "hexa8"}[corners.shape[1]]
        used, local = np.unique(corners, return_inverse=True)
        geometry += ["part", number, name, "coordinates", len(used)]
        geometry += [in_3d(mesh.points[used]).T.ravel(), shape, len(corners), local + 1]
        arrays = {
            "velocity": in_3d(fields["U"]).T.ravel(),
            "pressure": RHO * fields["p"],
            "turbulent_viscosity": RHO * fields["nut"],
            "density": np.full(len(corners), RHO),
        }
        for field, values in arrays.items():
            variables.setdefault(field, [field]).extend(["part", number, shape, values])
    write("flow.geo", geometry)
    lines = ["FORMAT", "type: ensight gold", "GEOMETRY", "model: flow.geo", "VARIABLE"]
    for name, items in variables.items():
        write(f"flow.{name}", items)
        lines.append(
            f"{'vector' if name == 'velocity' else 'scalar'} per element: {name} flow.{name}"
        )
    path.write_text("\n".join(lines) + "\n")
    return path


def node(parent, name, label, data=None):
    group = parent.create_group(name, track_order=True)
    data = np.frombuffer(data.encode(), np.int8) if isinstance(data, str) else data
    kind = "MT" if data is None else {"b": "C1", "i": "I4", "d": "R8"}[data.dtype.char]
    for key, text, size in (("name", name, 33), ("label", label, 33), ("type", kind, 3)):
        group.attrs[key] = np.array(text, f"S{size}")
    group.attrs["flags"] = np.int32([1])
    if data is not None:
        group[" data"] = data
    return group


def cgns(path, flow, times=()):
    """CGNS in HDF5, under the names of the PLAID data sets. The fields grow with any times."""

    def section(name, corners, first):
        shape = {2: 3, 3: 5, 4: 7, 8: 17}[corners.shape[1]]
        elements = node(zone, name, "Elements_t", np.int32([shape, 0]))
        span = np.int32([first, first + len(corners) - 1])
        node(elements, "ElementRange", "IndexRange_t", span)
        node(elements, "ElementConnectivity", "DataArray_t", corners.ravel() + 1)
        return span

    mesh, corners = flow.mesh, like_cells(flow.mesh)
    with h5py.File(path, "w", track_order=True) as file:
        for key, text in (("name", "HDF5 MotherNode"), ("label", "Root Node of HDF5 File")):
            file.attrs[key] = np.array(text, "S33")
        file.attrs["type"] = np.array("MT", "S3")
        file[" format"] = np.frombuffer(b"IEEE_LITTLE_32\0", np.int8)
        version = node(file, "CGNSLibraryVersion", "CGNSLibraryVersion_t")
        version.attrs["type"], version[" data"] = np.array("R4", "S3"), np.float32([4.2])
        base = node(file, "Base", "CGNSBase_t", np.int32([flow.dim] * 2))
        zone = node(base, "Zone", "Zone_t", np.int32([[len(mesh.points)], [len(corners)], [0]]))
        node(zone, "ZoneType", "ZoneType_t", "Unstructured")
        coordinates = node(zone, "GridCoordinates", "GridCoordinates_t")
        for axis, values in zip("XYZ", mesh.points.T, strict=False):
            node(coordinates, f"Coordinate{axis}", "DataArray_t", values)
        span, conditions = section("Cells", corners, 1), node(zone, "ZoneBC", "ZoneBC_t")
        node(node(base, "Solid", "Family_t"), "FamilyBC", "FamilyBC_t", "BCWallViscous")
        kinds = ("BCInflow", "BCOutflowSubsonic", "FamilySpecified")
        for (name, faces), kind in zip(sides(mesh).items(), kinds, strict=True):
            span = section(f"{name} faces", _like_faces(mesh, faces), span[1] + 1)
            condition = node(conditions, name, "BC_t", kind)
            node(
                condition,
                "GridLocation",
                "GridLocation_t",
                ("EdgeCenter", "FaceCenter")[flow.dim - 2],
            )
            node(condition, "PointRange", "IndexRange_t", span[:, None])
        node(condition, "FamilyName", "FamilyName_t", "Solid")
        arrays = dict(zip(("Ux", "Uy", "Uz"), flow.fields["U"].T, strict=False))
        arrays |= {"p": flow.fields["p"], "nut": flow.fields["nut"]}
        for step, factor in enumerate(times or [1.0]):
            solution = node(zone, f"Solution{step}", "FlowSolution_t")
            node(solution, "GridLocation", "GridLocation_t", "CellCenter")
            for name, values in arrays.items():
                node(solution, name, "DataArray_t", factor * values)
        if times:
            steps = node(base, "Steps", "BaseIterativeData_t", np.int32([len(times)]))
            node(steps, "TimeValues", "DataArray_t", np.array(times, float))
            names = b"".join(b"Solution%-24d" % step for step in range(len(times)))
            pointers = np.frombuffer(names, np.int8).reshape(-1, 32)
            steps = node(zone, "Steps", "ZoneIterativeData_t")
            node(steps, "FlowSolutionPointers", "DataArray_t", pointers)
    return path


def fluent(path, flow, switches="(rp-kw? . #t)", n_fluid=None, settings="", zone=""):
    """NAME.cas.h5 and its data. Cells from `n_fluid` on are solid."""

    def section(file, name, values=None, size=None, first=1):
        item = file.create_group(name) if values is None else file.create_dataset(name, data=values)
        size = size or len(values)
        item.attrs.update(minId=[first], maxId=[first - 1 + size])
        item.parent.attrs["nSections"] = [len(item.parent)]
        return item

    def zones(file, place, names, sizes, **columns):
        group, ends = file.create_group(f"meshes/1/{place}/zoneTopology"), np.cumsum(sizes)
        group.attrs["nZones"], group["name"] = [len(sizes)], np.array([";".join(names)], "S")
        columns |= {"minId": ends - sizes + 1, "maxId": ends, "dimension": flow.dim}
        for name, values in ({"childZoneId": 0, "shadowZoneId": 0, "flags": 0} | columns).items():
            group[name] = np.broadcast_to(values, len(sizes)).astype(np.int32)

    mesh = flow.mesh
    named = {"interior": np.flatnonzero(mesh.neighbour >= 0), **sides(mesh)}
    order, n_inner = np.concatenate(list(named.values())), len(named["interior"])
    offsets, face_points = take_lists(mesh.face_offsets, mesh.face_points, order)
    with h5py.File(path, "w") as file:
        text = f"(case-config ({switches}))\n{settings}"
        file["settings/Rampant Variables"] = np.array([text], "S")
        file["settings/Thread Variables"] = np.array([f"(39 (2 fluid air 1)(\n{zone}))"], "S")
        counts = {"cell": mesh.n_cells, "face": len(order), "node": len(mesh.points)}
        attributes = file.create_group("meshes/1").attrs
        attributes.update({f"{k}Count": [n] for k, n in counts.items()}, dimension=[flow.dim])
        attributes.update({f"{k}Offset": [0] for k in counts})
        # The type is that of hexahedra, which only VTK's reader asks for.
        zones(file, "cells", ["air"], [mesh.n_cells], id=2, zoneType=1, cellType=4)
        section(file, "meshes/1/cells/ctype/1", size=mesh.n_cells).attrs["elementType"] = [4]
        zones(file, "nodes", [""], [len(mesh.points)], id=1)
        sizes = [len(faces) for faces in named.values()]
        zones(file, "faces", named, sizes, id=range(3, 7), zoneType=[2, 10, 5, 3], faceType=4)
        section(file, "meshes/1/nodes/coords/1", mesh.points)
        section(file, "meshes/1/faces/c0/1", np.uint32(mesh.owner[order] + 1))
        section(file, "meshes/1/faces/c1/1", np.uint32(mesh.neighbour[named["interior"]] + 1))
        faces = section(file, "meshes/1/faces/nodes/1", size=len(order))
        faces["nnodes"] = np.diff(offsets).astype(np.int16)
        inward = reversed_lists(offsets, face_points, np.full(len(order), mesh.dim == 3))
        faces["nodes"] = np.uint32(inward + 1)
    with h5py.File(str(path).replace(".cas.", ".dat."), "w") as file:
        places = {"cells": (flow.fields, 1), "faces": (at_side(flow, order[n_inner:]), n_inner + 1)}
        for place, (fields, first) in places.items():
            constant = np.full(len(fields["p"]), RHO)
            arrays = dict(zip("UVW", fields["U"].T, strict=False))
            arrays |= {"P": RHO * fields["p"], "MU_T": RHO * fields["nut"]}
            arrays |= {"DENSITY": constant, "MU_LAM": constant * flow.nu}
            for name, values in arrays.items():
                values = values[:n_fluid] if place == "cells" else values
                section(file, f"results/1/phase-1/{place}/SV_{name}/1", values, first=first)
            listed = "".join(f"SV_{name};" for name in arrays)
            file[f"results/1/phase-1/{place}/fields"] = np.array([listed], f"S{len(listed) + 1}")
    return path


# Each takes a folder and a flow, and returns the path to read.
ANY_MESH = {
    "openfoam": foam_case,
    "openfoam binary": lambda folder, flow: foam_case(folder, flow, "binary"),
    "openfoam 64-bit": lambda folder, flow: foam_case(folder, flow, "wide"),
    "openfoam gzip": lambda folder, flow: foam_case(folder, flow, "gzip"),
    "openfoam decomposed": lambda folder, flow: foam_case(folder, flow, "binary", processors=3),
    "vtu": lambda folder, flow: vtk_file(folder / "flow.vtu", flow),
    "vtu ascii": lambda folder, flow: vtk_file(folder / "flow.vtu", flow, binary=False),
    "vtk": lambda folder, flow: vtk_file(folder / "flow.vtk", flow),
    "vtk ascii": lambda folder, flow: vtk_file(folder / "flow.vtk", flow, binary=False),
    "pvtu": lambda folder, flow: pvtu(folder / "flow.pvtu", flow),
    "vtm": lambda folder, flow: vtm(folder / "flow.vtm", flow),
    "fluent": lambda folder, flow: fluent(folder / "flow.cas.h5", flow),
}
TRIANGLES_OR_QUADRILATERALS = {
    "xdmf": lambda folder, flow: xdmf(folder / "flow.xdmf", flow),
    "ensight": lambda folder, flow: ensight(folder / "flow.case", flow),
    "ensight ascii": lambda folder, flow: ensight(folder / "flow.case", flow, binary=False),
    "tecplot": lambda folder, flow: tecplot(folder / "flow.dat", flow),
    "cgns": lambda folder, flow: cgns(folder / "flow.cgns", flow),
}
WRITERS = ANY_MESH | TRIANGLES_OR_QUADRILATERALS


def assert_same(flow, truth, tolerance=1e-9):
    assert (flow.dim, flow.turbulence) == (truth.dim, truth.turbulence)
    assert len(flow.mesh.boundary) == len(truth.mesh.boundary)
    assert len(flow.mesh.points) == len(truth.mesh.points)
    assert flow.fields.keys() >= truth.fields.keys()
    np.testing.assert_allclose(flow.nu, truth.nu, rtol=tolerance)
    np.testing.assert_allclose(flow.volumes, truth.volumes, rtol=50 * tolerance)
    np.testing.assert_allclose(flow.centers, truth.centers, atol=tolerance)
    for name, values in truth.fields.items():
        np.testing.assert_allclose(flow.fields[name], values, atol=tolerance)
