"""`recover` and `relight`."""

from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Option

from ..data.light import TOP_LEFT, Light
from ..data.surface import SHADOWS, Cutoff
from ..errors import InputError, choice
from ..stereo import recovery
from .frame import Outcome, command, numbers
from .reading import CapturePath, Force, Reading, described, headline
from .terminal import progress, table, wrote

Method = Annotated[str, Option(help="robust, least_squares or simple.")]
Flatten = Annotated[
    bool, Option("--flatten", help="The sample is flat: divide out each photograph's slow trend.")
]


@command
def recover(
    path: CapturePath,
    output: Annotated[Path, Option("-o", "--output", metavar="DIR", help="The folder to write to.")],
    reading: Reading,
    method: Method = "robust",
    flatten: Flatten = False,
    cutoff: Annotated[
        float | None,
        Option(help="The longest wavelength of roughness, in mm or pixels.", show_default="side / 5"),
    ] = None,
    directx: Annotated[bool, Option("--directx", help="Green is down in the normal map.")] = False,
    mesh_side: Annotated[int, Option(min=2, help="The most vertices along a side of the mesh.")] = 1024,
    force: Force = False,
) -> Outcome:
    """Recover the surface: normals, albedo, height, curvature, roughness, a mesh and a contact sheet.

    Example: rakelight recover captures/slate -o slate --pixel-size 0.05
    """
    from ..io.image_writer import write_image
    from ..io.surfaces import save_surface
    from ..io.tables import write_json
    from ..views.sheets import contact_sheet

    choice("--method", method, recovery.METHODS)
    with progress("reading") as step:
        capture = reading.checked(path, force, step)
    text, data = [headline(capture)], described(capture)
    wavelength: Cutoff = "auto" if cutoff is None else cutoff
    with progress("recovering", 4) as step:
        surface, names = recovery.recover(capture, method, flatten=flatten), capture.names
        del capture  # the photographs take more memory than all that follows
        step()
        roughness = surface.roughness(wavelength)
        step()
        files = save_surface(surface, output, "directx" if directx else "opengl", mesh_side)
        step()
        write_image(output / "sheet.png", contact_sheet(surface, wavelength))
    histograms = {name: getattr(roughness, name) for name in ("slope_edges", "p_histogram", "q_histogram")}
    write_json(output / "roughness.json", roughness.as_dict() | histograms)
    files += [output / "roughness.json", output / "sheet.png"]

    valid = np.count_nonzero(surface.valid) / (surface.p.size if surface.mask is None else surface.mask.sum())
    gains = {name: gain for name, gain in zip(names, surface.gains, strict=True) if gain != 1}
    unit = roughness.unit
    measures = {
        f"Sa {unit}": "sa",
        f"Sq {unit}": "sq",
        "Ssk": "ssk",
        "Sku": "sku",
        "Sdq": "sdq",
        "Sdr %": "sdr",
        "AASR": "aasr",
    }
    text += [
        f"{valid:.1%} of the pixels are valid"
        + f"; the gains of {len(gains)} lamps were corrected" * bool(gains),
        f"roughness at wavelengths below {roughness.cutoff:.4g} {unit}:",
        *table(list(measures), [[f"{getattr(roughness, name):.4g}" for name in measures.values()]]),
        f"{wrote(output)}; look at sheet.png there",
    ]
    return Outcome(
        data | {"valid": valid, "gains": gains, "roughness": roughness.as_dict(), "files": files}, text
    )


@command
def relight(
    path: CapturePath,
    output: Annotated[Path, Option("-o", "--output", metavar="IMAGE", help="An image; a .gif for a sweep.")],
    reading: Reading,
    light: Annotated[
        str | None, Option(metavar="TILT,SLANT", help="In degrees; a sweep starts there.")
    ] = None,
    sweep: Annotated[
        int | None,
        Option(min=2, max=360, metavar="FRAMES", help="Turn the light full circle, as an animation."),
    ] = None,
    shadows: Annotated[str, Option(help="cast, self or none.")] = "cast",
    method: Method = "robust",
    flatten: Flatten = False,
    force: Force = False,
) -> Outcome:
    """Render the sample under a light of your choice, in the capture's own response.

    Example: rakelight relight captures/slate --light 135,70 -o raking.png

    Example: rakelight relight captures/slate --sweep 36 -o sweep.gif
    """
    from ..io.image_writer import check_output
    from ..io.relit import save_animation, save_relit

    animated = output.suffix.casefold() == ".gif"
    if sweep and not animated:
        raise InputError(f"{output}: a sweep is an animation; end its name with .gif")
    if light is None and not animated:
        raise InputError("give the light as --light TILT,SLANT, or ask for --sweep with a .gif")
    lamp = TOP_LEFT if light is None else Light(*numbers("--light", light, "TILT,SLANT"))
    choice("--shadows", shadows, SHADOWS)
    if not animated:
        check_output(output)
    with progress("reading") as step:
        capture = reading.checked(path, force, step)
    if output.name in capture.names and output.resolve().is_relative_to(
        (path if path.is_dir() else path.parent).resolve()
    ):
        raise InputError(f"{output}: is one of the capture's photographs; write to another name")
    surface, frames = recovery.recover(capture, method, flatten=flatten), (sweep or 36) if animated else 1
    if animated:
        lamps = [lamp.turned(360 * k / frames) for k in range(frames)]
        with progress("rendering", frames) as step:
            save_animation(output, surface, lamps, shadows, step)
    else:
        save_relit(output, surface.render(lamp, shadows), capture.response)
    data = described(capture) | {"light": vars(lamp), "frames": frames, "files": [output]}
    return Outcome(data, [headline(capture), wrote(output)])
