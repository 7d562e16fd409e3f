"""What a model is made of: its task, the designs that it is given, and its predictions."""

from resamplr.core.interface.placeholder import Tune
from resamplr.formula.assembly import dropped_text
from resamplr.formula.design import Blueprint, Design, Needs, Preprocessor
from resamplr.formula.encoder import FormulaEncoder
from resamplr.formula.nodes import Node
from resamplr.formula.python.translation import as_formula
from resamplr.formula.syntax import parse_formula
from resamplr.formula.terms import BUILT_IN_NAMES
from resamplr.models.base import Model, Task
from resamplr.models.engine import Engine, Tidying, needed
from resamplr.models.engines.estimators import EstimatorSpec
from resamplr.models.fits import ModelFit
from resamplr.models.registry import EngineSpec, add_engine
from resamplr.models.sample import Rows, Sample
from resamplr.models.source import Source
from resamplr.models.spec import Spec, setting
from resamplr.models.supervised import Supervised, SupervisedTask
from resamplr.models.weights import CaseWeights
from resamplr.models.wrapped import as_model
from resamplr.scoring.inputs import Inputs
from resamplr.scoring.kinds import ModelMetric
from resamplr.scoring.metric import Metrics
from resamplr.scoring.outcomes import Classes, Numbers, Outcome, PredictionKind, Trials
from resamplr.scoring.prediction import Block, Prediction
from resamplr.splits.plans import Plan

__all__ = [
    "BUILT_IN_NAMES", "Block", "Blueprint", "CaseWeights", "Classes", "Design", "Engine",
    "EngineSpec", "EstimatorSpec", "FormulaEncoder", "Inputs", "Metrics", "Model", "ModelFit",
    "ModelMetric", "Needs", "Node", "Numbers", "Outcome", "Plan", "Prediction", "PredictionKind",
    "Preprocessor", "Rows", "Sample", "Source", "Spec", "Supervised", "SupervisedTask", "Task",
    "Tidying", "Trials", "Tune", "add_engine", "as_formula", "as_model", "dropped_text", "needed",
    "parse_formula", "setting",
]  # fmt: skip
