"""A simulated survey of enterprises. data/enterprise.py made it; nothing in it is real."""

from resamplr.datasets.files import dataset, load
from resamplr.extend.frames import Backend, Frame


@dataset
def enterprise_survey(backend: Backend = "pandas") -> Frame:
    """One year's simulated returns from 3,496 local units, of which an enterprise may have several.

    The units of an enterprise lie close together and share a productivity that no column records,
    so a flexible model scores better on enterprises that it has seen than on new ones.

    Returns
    -------
    DataFrame
        - `enterprise_id`, `unit_id`: who answered.
        - `industry`, `region`, `founded`: facts about the enterprise.
        - `east_km`, `north_km`: where the unit is.
        - `employees`, and `size_class`, which bins them at 10, 50 and 250.
        - `exporter`: "yes", which is rare and the first level, or "no".
        - `assets`, `revenue`, `wages`, `materials`, `overheads`: in whole thousands.
        - `total_costs`: exactly `wages` + `materials` + `overheads`.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.datasets.enterprise_survey().shape
    (3496, 16)
    """
    return load("enterprise_survey", backend)


@dataset
def enterprise_panel(backend: Backend = "pandas") -> Frame:
    """400 enterprises of `enterprise_survey`, with a row per unit and `year`, from 2017 to 2023.

    The rows are in order of year, and some enterprises join late. Revenue drifts upwards at a pace
    that differs by industry, so a model scores better on years that it has seen than on later ones.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.datasets.enterprise_panel("polars")["enterprise_id"].n_unique()
    400
    """
    return load("enterprise_panel", backend)
