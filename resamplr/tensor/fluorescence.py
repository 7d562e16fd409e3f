"""Excitation-emission matrices: masking their scatter, and writing their components out."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from resamplr import ArgumentError, DataError
from resamplr.extend.arrays import Floats
from resamplr.extend.checks import check_choice, check_flag, check_number, preview, shown
from resamplr.extend.verbs import one_warning, verb
from resamplr.tensor.data.labelled import Tensor
from resamplr.tensor.data.reading import TensorLike, as_tensor, check_fittable, without_empty
from resamplr.tensor.fits import ParafacFit, check_fit

_BANDS = ("rayleigh1", "rayleigh2", "raman1", "raman2")
_FIELDS = (
    "name", "creator", "email", "doi", "reference", "unit", "toolbox", "date", "fluorometer",
    "nSample", "constraints", "validation", "methods", "preprocess", "sources", "ecozones",
    "description",
)  # fmt: skip


@verb
def mask_scatter(
    x: TensorLike,
    /,
    emission: str | int = "emission",
    excitation: str | int = "excitation",
    width: float | Sequence[float] = 15,
    *,
    raman_shift: float = 3400,
    below: bool = False,
) -> Tensor:
    """Make the cells of first- and second-order Rayleigh and Raman scatter missing.

    Rayleigh scatter is at the excitation wavelength, and Raman scatter `raman_shift` wavenumbers
    from it. Their second orders are at twice those wavelengths.

    Parameters
    ----------
    x : Tensor or DataArray
    emission, excitation : str or int
        The modes whose labels are wavelengths, in nanometres.
    width : float or four floats, default 15
        How many nanometres of emission to mask on each side of a line. Four are for the first and
        second order of Rayleigh, then of Raman. A width of 0 leaves that line alone.
    raman_shift : float, default 3400
        The solvent's shift, per centimetre. The default is water's.
    below : bool, default False
        Also mask all emission below the excitation wavelength, where nothing fluoresces.

    Examples
    --------
    >>> import numpy as np
    >>> from resamplr import tensor
    >>> waves = {"em": np.arange(280, 401, 20), "ex": [280, 300, 340]}
    >>> x = tensor.as_tensor(np.ones((2, 7, 3)), modes=["sample", "em", "ex"], labels=waves)
    >>> tensor.mask_scatter(x, "em", "ex", width=(5, 5, 0, 0)).values[0, :, 1].tolist()
    [1.0, nan, 1.0, 1.0, 1.0, 1.0, 1.0]
    """
    widths = list(width) if isinstance(width, list | tuple | np.ndarray) else [width] * 4
    if len(widths) != 4:
        raise ArgumentError(
            f"`width` must be one number, or one for each of {preview(_BANDS)}, not {shown(width)}."
        )
    shift = check_number(raman_shift, arg="raman_shift", minimum=0, maximum=10_000)
    with one_warning():
        x = as_tensor(x)
        grids = np.ix_(*map(np.arange, x.shape))
        em, ex = (waves[grids[axis]] for axis, waves in _wavelengths(x, emission, excitation))
        raman = 1 / (1 / ex - shift * 1e-7)
        masked = (em < ex) & check_flag(below, arg="below")
        for line, given in zip((ex, 2 * ex, raman, 2 * raman), widths, strict=True):
            if reach := check_number(given, arg="width", minimum=0):
                masked |= np.abs(em - line) <= reach
        return check_fittable(without_empty(replace(x, values=np.where(masked, np.nan, x.values))))


@verb
def write_openfluor(
    fit: ParafacFit,
    /,
    path: str | Path,
    emission: str | int = "emission",
    excitation: str | int = "excitation",
    **fields: object,
) -> None:
    """Write a fit's excitation and emission spectra in the text format of the OpenFluor database.

    Parameters
    ----------
    path : str or Path
    emission, excitation : str or int
        The modes whose labels are wavelengths, in nanometres.
    **fields
        The header's "name", "creator", "email", "doi", "reference", "unit", "date", "fluorometer",
        "validation", "methods", "preprocess", "sources", "ecozones" and "description". Its
        "toolbox", "nSample" and "constraints" are filled in.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from resamplr import tensor
    >>> x, _ = tensor.simulate((9, 4, 3), rank=1, seed=1, non_negative=True)
    >>> x = tensor.as_tensor(x, labels={1: [350, 360, 370, 380], 2: [250, 260, 270]})
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "model.txt")
    ...     tensor.parafac(1).fit(x, seed=1).write_openfluor(path, 1, 2, name="Lake")
    ...     path.read_text().splitlines()[-1].split()[:2]
    ['Em', '380']
    """
    x = check_fit(fit, ParafacFit).data
    if not isinstance(path, str | Path):
        raise ArgumentError(f"`path` must be the name of a file, not {shown(path)}.")
    em, ex = _wavelengths(x, emission, excitation)
    limits = {"non-negative": fit.spec.clipped(x), "unimodal": fit.spec.axes(x, "unimodal")}
    header: dict[str, object] = dict.fromkeys(_FIELDS, "") | {
        "toolbox": "resamplr",
        "nSample": x.values.size // (len(em[1]) * len(ex[1])),
        "constraints": "; ".join(
            f"{name} {', '.join(x.modes[k] for k in axes)}" for name, axes in limits.items() if axes
        ),
    }
    header |= {check_choice(name, _FIELDS, arg="fields"): value for name, value in fields.items()}
    lines = ["#", "# Fluorescence Model", "#"]
    lines += [f"{name}\t{' '.join(str(value).split())}" for name, value in header.items()]
    lines += ["#", "# Excitation/Emission (Ex, Em), wavelength [nm], component[n] [intensity]", "#"]
    for tag, (axis, waves) in (("Ex", ex), ("Em", em)):
        spectra = fit.solution.model.factors[axis] * fit.preparation.scales_of(axis)
        lines += [
            "\t".join([tag, f"{waves[k]:g}", *(f"{value:.8f}" for value in spectra[k])])
            for k in np.argsort(waves)
            if not np.isnan(spectra[k, 0])
        ]
    Path(path).write_text("\n".join(lines) + "\n", encoding="utf-8")


def _wavelengths(x: Tensor, emission: str | int, excitation: str | int) -> list[tuple[int, Floats]]:
    """The position and the wavelengths of the two modes."""
    axes = x.axis(emission, arg="emission"), x.axis(excitation, arg="excitation")
    if axes[0] == axes[1]:
        raise ArgumentError(f"`emission` and `excitation` are both {x.modes[axes[0]]!r}.")
    for mode in (x.axes[axis] for axis in axes):
        if not mode.labels.is_numeric or mode.labels.values.min() < 100:
            raise DataError(
                f"The labels of {mode.name!r} must be wavelengths in nanometres, as numbers, but "
                f"they are {preview(mode.labels.labels())}.\nSet them with as_tensor(labels=...)."
            )
    return [(axis, x.axes[axis].labels.values) for axis in axes]
