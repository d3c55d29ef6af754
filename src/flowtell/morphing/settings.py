"""What a user may set about morphing."""

from pydantic import Field

from flowtell.base.options import Options


class MorphSettings(Options):
    """Lengths are in units of the reference's size: an airfoil's chord, an airway's length.

    Attributes:
        support: The largest support radius; the mesh farther than this from a body stays put.
        tolerance: Control points are added where the boundary is farther than this from its goal.
        max_outside: The share of the reference's cells that may lie outside a deformed mesh.
        max_inverted: The share of a mesh's cells that its deformation may turn inside out.
        max_boundary_error: The mean distance by which a deformed boundary may miss its goal.
        surface_vertices: About how many vertices a 3D boundary keeps for its functional map.
        eigenfunctions: The size to which ZoomOut grows that map.
        far_field_stays: Whether the domain round a 3D body stays on the reference's. If not, it
            follows the body's pose and scale.
    """

    support: float = Field(default=2.0, ge=0.1, le=100.0)
    tolerance: float = Field(default=5e-4, ge=1e-6, le=0.05)
    max_outside: float = Field(default=0.1, ge=0.0, le=1.0)
    max_inverted: float = Field(default=1e-3, ge=0.0, le=1.0)
    max_boundary_error: float = Field(default=0.01, gt=0.0, le=1.0)
    surface_vertices: int = Field(default=3000, ge=200, le=20_000)
    eigenfunctions: int = Field(default=50, ge=10, le=200)
    far_field_stays: bool = True
