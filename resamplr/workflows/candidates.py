"""Candidates: the workflows of one run, each under the keys that lead its rows in the results."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, cast

from resamplr.core.checks import preview, shown, suggest
from resamplr.core.errors import ArgumentError
from resamplr.models.weights import CaseWeights
from resamplr.recipes.specification import Recipe
from resamplr.workflows.sets import WorkflowSet
from resamplr.workflows.single import Workflow, add_case_weights, gather_workflow
from resamplr.workflows.values import Parameters, chosen_rows, identity

RESULT_COLUMNS = ("id", "id2", "mean", "n", "std_err", "wflow_id", "location", "type", "note")


@dataclass(frozen=True, eq=False)
class Candidate:
    """A workflow to evaluate. Its `labels`, such as tuned values, lead its rows in every result.

    A search makes it by putting `values` in place of each `tune()` of the `template`. In a nested
    search it stands for the choosing among the candidates `searched`. A search that goes step by
    step gives it the `iteration` in which it was proposed, where 0 is the start.
    """

    workflow: Workflow
    labels: dict[str, Any] = field(default_factory=dict)
    config: str = "pre0_mod0_post0"
    values: dict[str, Any] = field(default_factory=dict)
    template: Workflow | None = None
    searched: tuple["Candidate", ...] = ()
    iteration: int | None = None

    @property
    def name(self) -> str:
        """What a message calls it."""
        return f"{self.labels.get('wflow_id', '')} {self.config if self.values else ''}".strip()

    @property
    def tunes_threshold(self) -> bool:
        """Whether a search chose where its tailor cuts the probabilities."""
        tailor = self.template.postprocessor if self.template else None
        return any(name == "threshold" for _, name, _ in (tailor.tunable() if tailor else ()))

    def holds(self, id: str, value: object) -> bool:
        """Whether `value` is its own for this id, or the label that results show for it."""
        return identity(self.values.get(id)) == identity(value) or (
            isinstance(value, str | int | float) and value == self.labels.get(id)
        )


def gather_candidates(parts: list[Any], case_weights: str | CaseWeights | None) -> list[Candidate]:
    """The candidates of a set, or the one that the parts of a workflow make."""
    given = [part for part in parts if part is not None]
    if not any(isinstance(part, WorkflowSet) for part in given):
        flow = gather_workflow(given)
        return [Candidate(flow if case_weights is None else add_case_weights(flow, case_weights))]
    if len(given) > 1:
        raise ArgumentError(
            "A workflow set holds its own models and formulas, so give it alone, not "
            f"{' and '.join(map(shown, given))}."
        )
    flows = given[0].weighted(case_weights).workflows
    return [Candidate(flow, {"wflow_id": name}) for name, flow in flows.items()]


def by_workflow(candidates: Sequence[Candidate]) -> dict[str | None, list[int]]:
    """The positions of each workflow's candidates, by `wflow_id`."""
    groups: dict[str | None, list[int]] = {}
    for position, candidate in enumerate(candidates):
        groups.setdefault(candidate.labels.get("wflow_id"), []).append(position)
    return groups


def matching_positions(candidates: Sequence[Candidate], parameters: Parameters) -> list[int]:
    """The positions of the candidates that have the values of any row of `parameters`."""
    ids = dict.fromkeys(id for candidate in candidates for id in candidate.labels)
    found: set[int] = set()
    for row in chosen_rows(parameters):
        given = [id for id in row if id in ids or not (id in RESULT_COLUMNS or id[:1] == ".")]
        check_ids(given, ids, arg="parameters")
        same = [k for k, c in enumerate(candidates) if all(c.holds(id, row[id]) for id in given)]
        if not same:
            raise ArgumentError(
                f"No candidate has {preview([row[id] for id in given])} for {preview(given)}.\n"
                "Give `parameters` a row of select_best() or show_best() on these results."
            )
        found.update(same)
    return sorted(found)


def check_ids(given: Collection[str], marked: Collection[str], *, arg: str) -> None:
    """Refuse values for what is not marked `tune()`."""
    if unknown := [name for name in given if name not in marked]:
        fix = (
            f"{suggest(unknown[0], marked)}Those marked are: {preview(marked, 20)}."
            if marked
            else f"Nothing is: write {unknown[0]}=rs.tune() in the model, the step or the tailor."
        )
        raise ArgumentError(f"`{arg}` names {preview(unknown)}, which is not marked tune().\n{fix}")


def settle(flow: Workflow, values: Mapping[str, Any]) -> Workflow:
    """The workflow with `values` in place of the `tune()`s that have those ids."""
    marked = flow.tunable()
    if for_model := {marked[id].name: v for id, v in values.items() if marked[id].stage == "mod"}:
        flow = replace(flow, model=flow.given_model().update(**for_model))
    if for_recipe := {id: v for id, v in values.items() if marked[id].stage == "pre"}:
        flow = replace(flow, preprocessor=cast(Recipe, flow.preprocessor).update(**for_recipe))
    if flow.postprocessor:
        flow = replace(flow, postprocessor=flow.postprocessor.settled(values))
    return flow
