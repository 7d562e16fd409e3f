"""A neural network with one hidden layer, and a bag of them."""

from copy import deepcopy
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from resamplr.core.checks import check_choice, verb
from resamplr.core.data.frames import Values
from resamplr.core.errors import ArgumentError
from resamplr.core.limits import check_limit
from resamplr.core.notes import silenced
from resamplr.core.threads import blas_for
from resamplr.formula.design import Design
from resamplr.models.engine import Engine, Estimator
from resamplr.models.engines.estimators import EstimatorSpec, SklearnEngine, fit_estimator
from resamplr.models.engines.refits import Bag, bag_size, bootstrap_counts
from resamplr.models.registry import EngineSpec, add_engine
from resamplr.models.sample import Sample
from resamplr.models.spec import Spec, amount, count, positive, setting

__all__ = ["bag_mlp", "mlp"]

_ACTIVATIONS = {"sigmoid": "logistic", "relu": "relu", "tanh": "tanh", "linear": "identity"}
_STEPWISE = ("learn_rate", "learning_rate_init", "batch_size", "early_stopping", "n_iter_no_change")
_ONLY_FOR = {
    **dict.fromkeys([*_STEPWISE, "shuffle", "validation_fraction"], ("adam", "sgd")),
    **dict.fromkeys(["momentum", "nesterovs_momentum", "learning_rate", "power_t"], ("sgd",)),
    **dict.fromkeys(["beta_1", "beta_2", "epsilon"], ("adam",)),
}


class Mlp(Spec):
    label = "Neural network"

    hidden_units: int | None = count()
    penalty: float | None = amount()
    dropout: float | None = amount(maximum=1, off=0)
    epochs: int | None = count()
    activation: str | None = setting(check_choice, choices=tuple(_ACTIVATIONS))
    learn_rate: float | None = positive()


@dataclass(frozen=True, eq=False)
class NetworkEngine(SklearnEngine):
    """A fitted network, behind its scaler."""

    def importance(self, sample: Sample | None) -> dict[str, Values]:
        """Garson's: a predictor's mean percentage of the weights into a hidden unit."""
        last = self.estimator[-1]
        weights = np.abs(getattr(last, "regressor_", last).coefs_[0])
        shares = (weights / weights.sum(axis=0)).mean(axis=1)
        return {"Variable": list(self.names), "Importance": 100 * shares}


@add_engine(Mlp)
class Perceptron(EstimatorSpec[Mlp]):
    r_names, scaled = ("nnet",), True
    renamed: ClassVar = {"MaxNWts": None, "trace": None}
    arguments: ClassVar = {
        "hidden_units": "hidden_layer_sizes",
        "penalty": "alpha",
        "epochs": "max_iter",
        "activation": "activation",
        "learn_rate": "learning_rate_init",
    }

    def check(self, model: Mlp) -> None:
        super().check(model)
        solver = model.engine_args.get("solver", "adam" if model.learn_rate else "lbfgs")
        for name, solvers in _ONLY_FOR.items():
            if model.settings().get(name) is not None and solver not in solvers:
                raise ArgumentError(
                    f"`{name}` has no effect on the solver {solver!r}.\n"
                    f'Add solver="{solvers[0]}" to set_engine(), or leave it out.'
                )

    def estimator(self, model: Mlp, sample: Sample) -> Estimator:
        from sklearn.neural_network import MLPClassifier, MLPRegressor

        cells = (model.hidden_units or 0) * (len(sample.y) + sample.width)
        check_limit("cells", cells, what="The hidden layer", fix="Use fewer `hidden_units`")
        return (MLPClassifier if sample.has_classes else MLPRegressor)(
            hidden_layer_sizes=(model.hidden_units or 5,),
            activation=_ACTIVATIONS[model.activation or "sigmoid"],
            alpha=(model.penalty or 0.0) * (2 if sample.has_classes else 1),  # nnet's decay
            max_iter=model.epochs or 100,
            solver="adam" if model.learn_rate else "lbfgs",
            learning_rate_init=model.learn_rate or 0.001,
        )

    def completed(self, estimator: Estimator, sample: Sample) -> Estimator:
        from sklearn.compose import TransformedTargetRegressor
        from sklearn.preprocessing import StandardScaler

        if not sample.has_classes:
            estimator = TransformedTargetRegressor(estimator, transformer=StandardScaler())
        return super().completed(estimator, sample)

    def train(self, model: Mlp, sample: Sample, seed: int) -> SklearnEngine:
        from sklearn.exceptions import ConvergenceWarning

        # Stopping after `epochs` is what was asked for.
        with silenced(ConvergenceWarning):
            return NetworkEngine(**vars(super().train(model, sample, seed)))


class BagMlp(Spec):
    label = "Bagged neural networks"

    hidden_units: int | None = count()
    penalty: float | None = amount()
    epochs: int | None = count()

    def member(self) -> Mlp:
        """One of its networks."""
        options = {name: value for name, value in self.engine_args.items() if name != "times"}
        network = mlp(self.mode, None, self.hidden_units or 10, self.penalty)
        return replace(network, epochs=self.epochs or 1000, engine_args=options)


@add_engine(BagMlp)
class BaggedPerceptrons(EngineSpec[BagMlp]):
    name, r_names, options = "sklearn", ("nnet",), None
    arguments = dict.fromkeys(["hidden_units", "penalty", "epochs"])

    def check(self, model: BagMlp) -> None:
        bag_size(model)
        model.member().check_settled()

    def train(self, model: BagMlp, sample: Sample, seed: int) -> Engine:
        """The data are standardised once, and a row that is drawn twice weighs twice."""
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        network, design = Perceptron().configured(model.member(), sample), sample.design
        scaler = StandardScaler().set_output(transform="default")
        x = scaler.fit_transform(design.predictors)
        level, unit = (0, 1) if sample.has_classes else (sample.y.mean(), sample.y.std() or 1)
        design = Design(x, sample.names, False, design.rows, design.complete)
        sample, members = replace(sample, design=design, y=(sample.y - level) / unit), []
        size = len(sample.y) * sample.width * (model.hidden_units or 1)
        for counts, own_seed in bootstrap_counts(sample, bag_size(model), seed):
            weighted = replace(sample, weights=counts * sample.weights_or_ones())
            with silenced(ConvergenceWarning), blas_for(size):
                fit = fit_estimator(deepcopy(network), weighted.take(counts.nonzero()[0]), own_seed)
            fit.estimator.coefs_[-1] *= unit
            fit.estimator.intercepts_[-1] = fit.estimator.intercepts_[-1] * unit + level
            whole = make_pipeline(scaler, fit.estimator)
            members.append(NetworkEngine(**vars(fit) | {"estimator": whole}))
        return Bag(tuple(members))


@verb
def mlp(
    mode: str = "unknown",
    engine: str | None = None,
    hidden_units: int | None = None,
    penalty: float | None = None,
    dropout: float | None = None,
    epochs: int | None = None,
    activation: str | None = None,
    learn_rate: float | None = None,
) -> Mlp:
    """A network with one hidden layer and nnet's defaults, on standardised data.

    Parameters
    ----------
    hidden_units : int, default 5
    penalty : float, default 0
        Weight decay, as in nnet.
    dropout : float, default 0
        Only 0 is supported.
    epochs : int, default 100
    activation : {"sigmoid", "relu", "tanh", "linear"}, default "sigmoid"
    learn_rate : float, optional
        If given, the network is trained by Adam at this rate, and not by L-BFGS.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.datasets.penguins().dropna()
    >>> fit = rs.mlp(penalty=0.1).fit("species ~ bill_length_mm + body_mass_g", birds, seed=1)
    >>> fit.predict(birds.head(1))[".pred_class"].item()
    'Adelie'
    """
    return Mlp(**locals())


@verb
def bag_mlp(
    mode: str = "unknown",
    hidden_units: int | None = None,
    penalty: float | None = None,
    epochs: int | None = None,
    engine: str | None = None,
) -> BagMlp:
    """The mean of `mlp` fits on bootstrap samples: 11, or `set_engine("nnet", times=)`.

    Parameters
    ----------
    hidden_units : int, default 10
    penalty : float, default 0
    epochs : int, default 1000

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.datasets.penguins().dropna()
    >>> fit = rs.bag_mlp(epochs=10).fit("species ~ bill_length_mm + body_mass_g", birds, seed=1)
    >>> fit.glance()["members"].item()
    11
    """
    return BagMlp(**locals())
