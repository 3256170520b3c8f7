"""`recover`."""

from typing import Annotated

import numpy as np
from typer import Option

from ..data.capture import Capture
from ..data.roughness import Roughness
from ..data.surface import Cutoff
from ..errors import choice
from ..stereo import recovery
from .frame import Outcome, command
from .options import Flatten, Folder, Force, Method, SurfacePath
from .reading import Reading, described, headline
from .terminal import command_line, progress, table, wrote


@command
def recover(
    path: SurfacePath,
    output: Folder,
    reading: Reading,
    method: Method = "robust",
    flatten: Flatten = False,
    gloss: Annotated[bool, Option(help="Fit the highlights, and write their maps.")] = True,
    cutoff: Annotated[
        float | None,
        Option(help="The longest wavelength of roughness, in mm or pixels.", show_default="side / 5"),
    ] = None,
    directx: Annotated[bool, Option("--directx", help="Green is down in the normal map written.")] = False,
    mesh_side: Annotated[int, Option(min=2, help="The most vertices along a side of the mesh.")] = 1024,
    force: Force = False,
) -> Outcome:
    """Recover the surface: normals, colour, gloss, height, curvature, roughness, a mesh and a contact sheet.

    Example: rakelight recover captures/slate -o slate --pixel-size 0.05
    """
    from ..io.image_writer import write_image
    from ..io.outputs import writing
    from ..io.surfaces import SURFACE_FILES, save_surface
    from ..io.tables import write_json
    from ..views.sheets import contact_sheet

    choice("--method", method, recovery.METHODS)
    usual = vars(Reading()) | {"method": "robust", "flatten": False, "force": False}
    given = vars(reading) | {"method": method, "flatten": flatten, "force": force}
    same = {name: value for name, value in given.items() if value != usual[name]}
    reading = reading.finding_lights(f"{output}/")
    wavelength: Cutoff = "auto" if cutoff is None else cutoff
    measures, sheet = output / "roughness.json", output / "sheet.png"
    with writing([*(output / name for name in SURFACE_FILES), measures, sheet], inputs=reading.inputs(path)):
        with progress("reading") as step:
            source = reading.capture_or_normal_map(path, force, step)
        text, data = [headline(source)], described(source)
        with progress("recovering", 4) as step:
            if isinstance(source, Capture):
                surface, names = recovery.recover(source, method, flatten=flatten, gloss=gloss), source.names
            else:
                surface, names = source, ()
            del source  # the photographs take more memory than all that follows
            step()
            roughness = surface.roughness(wavelength)
            step()
            files = save_surface(surface, output, "directx" if directx else "opengl", mesh_side)
            step()
            write_image(sheet, contact_sheet(surface, wavelength))
        histograms = {
            name: getattr(roughness, name) for name in ("slope_edges", "p_histogram", "q_histogram")
        }
        write_json(measures, roughness.as_dict() | histograms)

    valid = np.count_nonzero(surface.valid) / (surface.p.size if surface.mask is None else surface.mask.sum())
    gains = {name: gain for name, gain in zip(names, surface.gains, strict=True) if gain != 1}
    corrected = f"; the gains of {len(gains)} lamps were corrected" if gains else ""
    text += [
        f"{valid:.1%} of the pixels are valid{corrected}",
        *_roughness_table(roughness),
        f"{wrote(output)}; look at sheet.png there",
        f"to move the light yourself: {command_line('view', path, **same, output='view.html')}",
    ]
    data |= {"valid": valid, "gains": gains, "roughness": roughness.as_dict()}
    return Outcome(data | {"files": [*files, measures, sheet]}, text)


def _roughness_table(roughness: Roughness) -> list[str]:
    unit = roughness.unit
    measures = {
        f"Sa {unit}": roughness.sa,
        f"Sq {unit}": roughness.sq,
        "Ssk": roughness.ssk,
        "Sku": roughness.sku,
        "Sdq": roughness.sdq,
        "Sdr %": roughness.sdr,
        "AASR": roughness.aasr,
    }
    return [
        f"roughness at wavelengths below {roughness.cutoff:.4g} {unit}:",
        *table(list(measures), [[f"{value:.4g}" for value in measures.values()]]),
    ]
