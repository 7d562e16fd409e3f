"""Metrics, and the predictions that they score."""

from resamplr.scoring.classes import accuracy, bal_accuracy, detection_prevalence, f_meas, j_index, kap, mcc, npv, ppv, precision, recall, sens, sensitivity, spec, specificity
from resamplr.scoring.confusion import ConfMat, conf_mat
from resamplr.scoring.curves import gain_curve, lift_curve, pr_curve, roc_curve
from resamplr.scoring.kinds import class_metric, model_metric, numeric_metric, prob_metric
from resamplr.scoring.metric import Metric, MetricSet, Undefined, metric_set, metric_tweak
from resamplr.scoring.numeric import ccc, huber_loss, huber_loss_pseudo, iic, mae, mape, mase, mpe, msd, mse, poisson_log_loss, rmse, rpd, rpiq, rsq, rsq_trad, smape
from resamplr.scoring.prediction import Prediction
from resamplr.scoring.probabilities import average_precision, brier_class, classification_cost, gain_capture, mn_log_loss, pr_auc, roc_auc, roc_aunp, roc_aunu

__all__ = ['ConfMat', 'Metric', 'MetricSet', 'Prediction', 'Undefined', 'accuracy', 'average_precision', 'bal_accuracy', 'brier_class', 'ccc', 'class_metric', 'classification_cost', 'conf_mat', 'detection_prevalence', 'f_meas', 'gain_capture', 'gain_curve', 'huber_loss', 'huber_loss_pseudo', 'iic', 'j_index', 'kap', 'lift_curve', 'mae', 'mape', 'mase', 'mcc', 'metric_set', 'metric_tweak', 'mn_log_loss', 'model_metric', 'mpe', 'msd', 'mse', 'npv', 'numeric_metric', 'poisson_log_loss', 'ppv', 'pr_auc', 'pr_curve', 'precision', 'prob_metric', 'recall', 'rmse', 'roc_auc', 'roc_aunp', 'roc_aunu', 'roc_curve', 'rpd', 'rpiq', 'rsq', 'rsq_trad', 'sens', 'sensitivity', 'smape', 'spec', 'specificity']
