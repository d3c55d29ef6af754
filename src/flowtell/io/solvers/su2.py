"""What SU2's .cfg file says of the solution beside it, which holds none of its own settings."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from flowtell.base.errors import InputError, listed
from flowtell.io.formats import files_ending, preference

_LARGEST = 1_000_000  # bytes; the template with all its comments has a tenth of that.


@dataclass(frozen=True)
class Config:
    """A .cfg file's options, over those of the main file if it is a zone's."""

    file: Path
    options: dict[str, str]

    def word(self, key: str, otherwise: str = "") -> str:
        return self.options.get(key, otherwise).upper()

    def is_on(self, key: str) -> bool:
        return self.word(key) == "YES"

    def items(self, key: str) -> list[str]:
        return re.findall(r"[^\s,;()\[\]{}]+", self.options.get(key, ""))

    def numbers(self, key: str, *otherwise: float) -> tuple[float, ...]:
        try:
            given = [float(item) for item in self.items(key)]
        except ValueError:
            raise InputError(f"{key} in {self.file} is not a number. Correct it.") from None
        return (*given, *otherwise[len(given) :])[: len(otherwise)]

    def number(self, key: str, otherwise: float) -> float:
        return self.numbers(key, otherwise)[0]

    @property
    def zones(self) -> list[Config]:
        """Each zone's options; its own, if it lists none."""
        files = [self.file.parent / name for name in self.items("CONFIG_LIST")]
        return [
            Config(f, self.options | _options(f)) for f in files if self.is_on("MULTIZONE")
        ] or [self]

    def match(self, file: Path) -> re.Match[str] | None:
        """The zone and step in the name of a file, if that is this run's volume solution."""
        names = (
            [self.options["VOLUME_FILENAME"]]
            if "VOLUME_FILENAME" in self.options
            else ["vol_solution", "flow"]
        )
        written = [
            self.file.parent / re.sub(r"\.(vtu|vtk|vtm|dat|plt|cgns)$", "", name) for name in names
        ]
        stems = [re.escape(w.name) for w in written if w.parent.resolve() == file.parent.resolve()]
        zone = r"(?:_(?P<zone>\d{1,4}))?" if self.is_on("MULTIZONE") else ""
        pattern = rf"(?:{'|'.join(stems)}){zone}(?:_(?P<step>\d{{5,}}))?"
        return re.fullmatch(pattern, file.stem) if stems else None

    def mesh_of(self, file: Path) -> tuple[Path | None, int]:
        """The .su2 mesh of one of its solutions, and the zone's place in that."""
        match = self.match(file.absolute())
        zone = int(match.groupdict().get("zone") or 0) if match else 0
        config = self.zones[min(zone, len(self.zones) - 1)]
        if config.word("MESH_FORMAT", "SU2") != "SU2":
            return None, 0
        mesh = self.file.parent / config.options.get("MESH_FILENAME", "mesh.su2")
        is_shared = self.word("MULTIZONE_MESH", "YES") == "YES"
        return mesh if mesh.suffix else mesh.with_suffix(".su2"), zone * is_shared


def configs_of(file: Path) -> list[Config]:
    """The main .cfg files, in the file's folder or the one above, that write a file of its name."""
    folder = file.absolute().parent
    files = sorted({*files_ending(folder, ".cfg"), *files_ending(folder.parent, ".cfg")})
    configs = [Config(f, _options(f)) for f in files if f.is_file() and f.stat().st_size < _LARGEST]
    of_zones = {c.file.parent / name for c in configs for name in c.items("CONFIG_LIST")}
    return [
        config
        for config in configs
        if {"SOLVER", "PHYSICAL_PROBLEM"} & config.options.keys()
        and config.file not in of_zones
        and config.match(file.absolute())
    ]


def settings_files(file: Path) -> list[Path]:
    """The .cfg files and the mesh that a solution is read with."""
    configs = configs_of(file)
    meshes = [mesh for config in configs[:1] if (mesh := config.mesh_of(file)[0])]
    return [each.file for config in configs for each in (config, *config.zones)] + meshes


def steps_of(files: list[Path]) -> dict[float | None, list[Path]] | None:
    """The zones of each step, in the best format, if one run wrote all the files."""
    best = min(files, key=preference).suffix
    for config in configs_of(files[-1]):
        steps: dict[float | None, list[Path]] = defaultdict(list)
        for file in files:
            if not (match := config.match(file.absolute())):
                return None
            if file.suffix == best:
                steps[float(match["step"]) if match["step"] else None].append(file)
        last = config.number("TIME_ITER", math.inf) if config.is_on("TIME_DOMAIN") else math.inf
        if beyond := [zones[0].name for step, zones in steps.items() if (step or 0) >= last]:
            raise InputError(
                f"{config.file.name} ends before {listed(beyond, most=3)}. Move them away if an "
                "earlier run left them, or else restore the TIME_ITER that it was solved with."
            )
        # A steady run numbers its earlier iterations, and not its last.
        if None in steps and not config.is_on("TIME_DOMAIN"):
            steps = {None: steps[None]}
        elif len(steps) > 1:
            steps.pop(None, None)
        for zones in steps.values():
            zones.sort(key=lambda file: (len(file.name), file.name))
            if len(zones) < len(config.zones) and zones[0].suffix != ".vtm":
                raise InputError(
                    f"{config.file.name} has {len(config.zones)} zones, and some are missing "
                    f"beside {zones[0].name}. Copy them again."
                )
        return dict(steps)
    return None


def _options(file: Path) -> dict[str, str]:
    text = re.sub(r"%.*", "", file.read_text(errors="replace")).replace("\\\n", " ")
    pairs = re.findall(r"(?m)^[ \t]*(\w+)[ \t]*=(.*)", text)
    return {key.upper(): value.strip() for key, value in pairs}
