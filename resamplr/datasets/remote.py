"""Public data that cannot ship with the package, downloaded once from pinned addresses."""

import io
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from resamplr import DataError
from resamplr.datasets.files import convert
from resamplr.extend.checks import check_choice
from resamplr.extend.frames import Backend, Frame
from resamplr.extend.verbs import verb

if TYPE_CHECKING:
    from xarray import DataArray


class Remote(NamedTuple):
    """A CSV file, or an R file that holds one object, with what makes a pandas frame of that."""

    url: str
    sha256: str
    tabulate: Callable[[Any], Frame] = lambda frame: frame


def _spectra(cube: "DataArray") -> Frame:
    """Dorrit's samples × emission × excitation array, as a long table."""
    import pandas as pd

    levels = [cube[cube.dims[0]].values, range(251, 482, 2), range(230, 316, 5)]
    cells = pd.MultiIndex.from_product(levels, names=["sample", "emission", "excitation"])
    rounded = [float(f"{value:.7g}") for value in cube.values.ravel()]
    return pd.DataFrame({"intensity": rounded}, index=cells).reset_index()


_HOST = "https://raw.githubusercontent.com"
_JULIA = f"{_HOST}/snotskie/EpistemicNetworkAnalysis.jl/197fd17098123a2db56fb42afcf3aa3d5ad14f3c"
_RENA = f"{_HOST}/cran/rENA/210e0e013e04f91922aeef7a5ee745506dcfc5c5"
_HEURISTICA = f"{_HOST}/jeanimal/heuristica/441d5b9e4e479832eb22163907f7087542bd3cc8"

REMOTES = {
    "transitions": Remote(
        f"{_JULIA}/data/transitions.csv",
        "4276e2a4048acf0fd30d293229455e9b74c7b68c510eefe7304de94b10178a32",
    ),
    "shakespeare": Remote(
        f"{_JULIA}/data/shakespeare.csv",
        "6b8d3316d3fb5ef06c289811f6a23d5e40225e1493dc7ef4e6472e7999edfec9",
    ),
    "ena_toy": Remote(
        f"{_JULIA}/data/toy.csv",
        "546da50279ef71c48ff6b0a645f7a0fdfb694e4d2ad882e7efbcd1b6f0ff403f",
    ),
    "rs_data": Remote(
        f"{_RENA}/data/RS.data.rda",
        "aa264689d4b56870142b9c08fe43f9b9f247bc0c12d203d27e5d0c35095fda89",
        lambda chat: chat.drop(columns="text"),
    ),
    "city_population": Remote(
        f"{_HEURISTICA}/data/city_population.rda",
        "8aced4e6f745b42188a0187d995db515eac85081bb2cb2a6581adb5a8a0edc91",
    ),
    "city_population_original": Remote(
        f"{_HEURISTICA}/data/city_population_original.rda",
        "a8030ed4efc790288cd2af41e667eb4b752489954764d3366ffd1bcca604cde7",
    ),
    "highschool_dropout": Remote(
        f"{_HEURISTICA}/data/highschool_dropout.rda",
        "2ad1ed5fb4d66831b103a9f950c827c7924341f05b8b67525c1914e75deb16b3",
    ),
    "heartdisease": Remote(
        f"{_HOST}/cran/FFTrees/4ece0b879388d9819d89ad196dfdf895daaf744b/data/heartdisease.RData",
        "89a0b20b00fa62adf5cadeae385eda689781138cad64372e8a9b923eb0dba340",
    ),
    "dorrit": Remote(
        f"{_HOST}/cran/rrcov3way/cd71ff31dfaac88be9e57ef1ce3544a986c6bab7/data/dorrit.rda",
        "441671f13f78a9506818df852bbd5e7c625ca95446ea80b037d21085ea928461",
        _spectra,
    ),
}


@verb
def fetch(name: str, backend: Backend = "pandas", *, cache: str | Path | None = None) -> Frame:
    """A public data set, downloaded on first use and checked against its hash.

    Nothing is downloaded if the folder that the environment variable ``RESAMPLR_DATA`` names holds
    ``NAME.csv``. The data keep their own licences.

    Parameters
    ----------
    name : str
        From Mariah A. Knowles's EpistemicNetworkAnalysis.jl (GPL-3.0): "transitions", a year of her
        coded daily record (doi:10.1007/978-3-030-93859-8_8); "shakespeare", the coded lines of two
        plays; and "ena_toy", ten made-up lines.

        From rENA, by Cody L. Marquart and others (GPL-3.0): "rs_data", coded chat from the
        RescuShell internship, without the messages.

        From heuristica, by Jean Whitmore and Daniel Barkoczi (MIT): "city_population_original", the
        83 German cities of Gigerenzer and Goldstein (1996); "city_population", the same with two
        cells corrected; and "highschool_dropout", 63 Chicago schools.

        From FFTrees (CC0): "heartdisease", 303 patients of the Cleveland table of the UCI Heart
        Disease data, by Janosi, Steinbrunn, Pfisterer and Detrano.

        From rrcov3way (GPL-3.0 or later): "dorrit", Dorrit Baunsgaard's fluorescence spectra of 27
        mixtures (University of Copenhagen), prepared as in Engelen and Hubert (2011), as a long
        table.
    backend : {"pandas", "polars"}
    cache : str or Path, optional
        The folder for downloads; by default the user's cache folder.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.datasets.fetch("transitions").shape  # doctest: +SKIP
    (337, 29)
    """
    import pandas as pd

    check_choice(name, REMOTES, arg="name")
    check_choice(backend, ("pandas", "polars"), arg="backend")
    folder = os.environ.get("RESAMPLR_DATA")
    local = Path(folder, f"{name}.csv") if folder else None
    source = local if local and local.is_file() else _download(name, cache)
    return convert(pd.read_csv(source), backend)


def _download(name: str, cache: str | Path | None) -> Path | io.StringIO:
    """The data as CSV, so that its types are the same from every source."""
    import pooch

    remote = REMOTES[name]
    folder = Path(cache or pooch.os_cache("resamplr"))
    file = name + Path(remote.url).suffix
    store = pooch.create(folder, "", registry={file: remote.sha256}, urls={file: remote.url})
    logger = pooch.get_logger()
    level = logger.level
    logger.setLevel("WARNING")  # or a report would show where the file was put
    try:
        path = Path(store.fetch(file))
    except (OSError, ValueError) as error:
        raise DataError(
            f"Could not get {name!r} from {remote.url}: {error}\n"
            f"Try again, or put {name}.csv in a folder and set RESAMPLR_DATA to that folder."
        ) from error
    finally:
        logger.setLevel(level)
    if path.suffix == ".csv":
        return path
    import rdata

    (content,) = rdata.read_rda(path, default_encoding="utf-8").values()
    return io.StringIO(remote.tabulate(content).to_csv(index=False, float_format="%.15g"))
