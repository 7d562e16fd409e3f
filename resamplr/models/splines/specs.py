"""The models of hinges, as users ask for them."""

from resamplr.core.checks import check_choice, verb
from resamplr.models.spec import Spec, count, setting

__all__ = ["bag_mars", "discrim_flexible", "mars"]

PRUNE_METHODS = ("backward", "none", "exhaustive", "forward", "seqrep", "cv")


class Splines(Spec):
    num_terms: int | None = count()
    prod_degree: int | None = count()
    prune_method: str | None = setting(check_choice, choices=PRUNE_METHODS)


class Mars(Splines):
    label = "MARS"


class BagMars(Splines):
    label = "Bagged MARS"


class DiscrimFlexible(Splines):
    label, modes = "Flexible discriminant", ("classification",)


@verb
def mars(
    mode: str = "unknown",
    engine: str | None = None,
    num_terms: int | None = None,
    prod_degree: int | None = None,
    prune_method: str | None = None,
) -> Mars:
    """Multivariate adaptive regression splines, as in earth: a sum of hinges and their products.

    For classes, the terms go into a logistic regression. `set_engine("earth", ...)` takes `nk`,
    `penalty`, `thresh`, `minspan`, `endspan`, `fast_k`, `fast_beta` and `nfold`.

    Parameters
    ----------
    num_terms : int, optional
        The most terms to keep, with the intercept.
    prod_degree : int, default 1
        The most hinges in a product.
    prune_method : {"backward", "none", "exhaustive", "forward", "seqrep", "cv"}
        How subsets of the terms are searched; by default "backward". Generalised cross-validation
        chooses among them, or with "cv", 5 folds of the training rows.

    Examples
    --------
    >>> import resamplr as rs
    >>> fit = rs.mars(num_terms=3).fit("Sale_Price ~ Gr_Liv_Area + Year_Built", rs.datasets.ames())
    >>> fit.glance()["terms"].item()
    3
    """
    return Mars(**locals())


@verb
def bag_mars(
    mode: str = "unknown",
    num_terms: int | None = None,
    prod_degree: int | None = None,
    prune_method: str | None = None,
    engine: str | None = None,
) -> BagMars:
    """The mean of `mars` fits on bootstrap samples: 11, or `set_engine("earth", times=)`.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.datasets.penguins().dropna()
    >>> rs.bag_mars().fit("body_mass_g ~ .", birds, seed=1).glance()["members"].item()
    11
    """
    return BagMars(**locals())


@verb
def discrim_flexible(
    mode: str = "classification",
    num_terms: int | None = None,
    prod_degree: int | None = None,
    prune_method: str | None = None,
    engine: str | None = None,
) -> DiscrimFlexible:
    """Flexible discriminant analysis, as in mda: a linear discriminant of terms that `mars` finds.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.datasets.penguins().dropna()
    >>> fit = rs.discrim_flexible().fit("species ~ bill_length_mm + body_mass_g", birds)
    >>> fit.predict(birds.head(1))[".pred_class"].item()
    'Adelie'
    """
    return DiscrimFlexible(**locals())
