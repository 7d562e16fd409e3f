"""The table of engines: who can fit each model, what it needs, and which arguments it takes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Generic, TypeVar

from resamplr.formula.design import PLAIN, Needs
from resamplr.models.engine import Engine
from resamplr.models.sample import Sample
from resamplr.models.solvers.batched import Batch
from resamplr.models.supervised import Supervised, SupervisedTask
from resamplr.splits.plans import Plan

M = TypeVar("M", bound=Supervised)
E = TypeVar("E", bound="type[EngineSpec[Any]]")


class EngineSpec(ABC, Generic[M]):
    """One way to fit a model. A subclass under `add_engine` sets attributes and defines `train`.

    Attributes
    ----------
    name : str
    r_names : tuple of str
        The R engines that it stands in for.
    default : bool
        Whether it comes before the engines that were added earlier.
    modes : tuple of str
        The modes that it is for. By default, those of the model that no other engine names.
    needs : Needs
    arguments : dict
        The model's arguments that it takes, each with its own name for it, if it has one.
    options : collection of str, or None
        The arguments that `set_engine` may give it. With None, it checks them itself.
    submodels : tuple of str
        The arguments whose values `train_many` serves from one fit.
    probabilities : bool
    extra : str, optional
        The package that it imports, which is also the extra that installs it.

    Examples
    --------
    >>> from resamplr.models.registry import engines_of
    >>> import resamplr as rs
    >>> engines_of(type(rs.linear_reg()))[2].submodels
    ('penalty', 'mixture')
    """

    name: str
    r_names: tuple[str, ...] = ()
    default: bool = False
    modes: tuple[str, ...] = ()
    needs: Needs = PLAIN
    arguments: ClassVar[Mapping[str, str | None]] = {}
    options: Collection[str] | None = ()
    submodels: tuple[str, ...] = ()
    probabilities: bool = True
    extra: str | None = None

    @abstractmethod
    def train(self, model: M, sample: Sample, seed: int) -> Engine:
        """Fit to some rows."""

    def train_many(self, models: Sequence[M], sample: Sample, seed: int) -> Sequence[Engine] | None:
        """Optionally, what `train` gives for models that differ only in their `submodels`."""
        return None

    def solve(
        self, models: Sequence[M], task: SupervisedTask, plan: Plan
    ) -> Iterator[tuple[int, Batch]]:
        """Optionally, such models' predictions for many splits at once, from ``task.whole()``."""
        return iter(())

    def check(self, model: M) -> None:
        """Optionally, refuse settings that it cannot honour. None of them is still `tune()`."""
        return


class SubmodelSpec(EngineSpec[M]):
    """An engine for which one model is only the shortest list of `submodels`."""

    @abstractmethod
    def train_many(self, models: Sequence[M], sample: Sample, seed: int) -> Sequence[Engine]: ...

    def train(self, model: M, sample: Sample, seed: int) -> Engine:
        return self.train_many([model], sample, seed)[0]


ENGINES: dict[tuple[type, str], EngineSpec[Any]] = {}


def add_engine(*models: Callable[[], Supervised]) -> Callable[[E], E]:
    """Offer an `EngineSpec` to some models, given as their functions or their classes.

    Examples
    --------
    >>> import resamplr as rs
    >>> from resamplr.models.engines.estimators import EstimatorSpec
    >>> from sklearn.linear_model import HuberRegressor
    >>> class Robust(rs.ModelSpec):
    ...     def estimator(self, sample):
    ...         return HuberRegressor()
    >>> @add_engine(Robust)
    ... class Strict(EstimatorSpec):
    ...     name = "strict"
    ...
    ...     def estimator(self, model, sample):
    ...         return HuberRegressor(epsilon=1.1)
    >>> fit = Robust().set_engine("strict").fit("Fireplaces ~ 0 + Street", rs.datasets.ames())
    >>> fit.extract_fit_engine()
    HuberRegressor(epsilon=1.1)
    """

    def add(engine: E) -> E:
        for model in models:
            ENGINES[model if isinstance(model, type) else type(model()), engine.name] = engine()
        return engine

    return add


def engines_of(model: type) -> list[EngineSpec[Any]]:
    """The engines of a class of model, with its default first."""
    owners = set(model.__mro__)
    found = [engine for (owner, _), engine in ENGINES.items() if owner in owners]
    return sorted(found, key=lambda engine: not engine.default)


def users_engines() -> dict[tuple[type, str], EngineSpec[Any]]:
    """The part of the table that another process would lack."""
    return {key: e for key, e in ENGINES.items() if not e.__module__.startswith("resamplr.")}
