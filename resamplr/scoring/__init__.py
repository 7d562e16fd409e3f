"""Metrics, and the predictions that they score."""

from resamplr.scoring.classes import accuracy
from resamplr.scoring.kinds import class_metric, model_metric, numeric_metric, prob_metric
from resamplr.scoring.metric import Metric, MetricSet, Undefined, metric_set
from resamplr.scoring.numeric import mae, rmse, rsq, rsq_trad
from resamplr.scoring.prediction import Prediction
from resamplr.scoring.probabilities import brier_class, roc_auc

__all__ = [
    "Metric",
    "MetricSet",
    "Prediction",
    "Undefined",
    "accuracy",
    "brier_class",
    "class_metric",
    "mae",
    "metric_set",
    "model_metric",
    "numeric_metric",
    "prob_metric",
    "rmse",
    "roc_auc",
    "rsq",
    "rsq_trad",
]
