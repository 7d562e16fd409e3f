"""The epistemic network model."""

from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING

from resamplr.ena.fits import EnaFit
from resamplr.ena.geometry.rotations import Rotation
from resamplr.ena.settings import EnaSettings
from resamplr.ena.tasks import EnaTask
from resamplr.ena.trained import TrainedRotation
from resamplr.ena.units import accumulate
from resamplr.extend.arrays import Floats
from resamplr.extend.frames import FrameT
from resamplr.extend.models import Source
from resamplr.extend.verbs import Seed, verb


class EnaModel(EnaSettings):
    """An epistemic network model that is yet to be fitted; see `ena_model`.

    Examples
    --------
    >>> import resamplr as rs
    >>> isinstance(rs.ena.ena_model(["A", "B", "C"], "Speaker"), rs.ena.EnaModel)
    True
    """

    accumulate = accumulate

    if TYPE_CHECKING:

        def fit(self, data: FrameT, *, seed: Seed = None) -> EnaFit[FrameT]: ...  # type: ignore[override]

    def check(self) -> None:
        super().check()
        if isinstance(self.rotation, TrainedRotation):
            self.rotation.check(self)

    def task(self, source: Source) -> EnaTask:
        return EnaTask(self, source)

    def family(self) -> Hashable:
        return EnaModel, self.graph, self.columns[0], self.counting, self.rotation


@verb
def ena_model(
    codes: Sequence[str],
    units: str | Sequence[str],
    conversations: str | Sequence[str] = (),
    window: float | str | None = None,
    *,
    kind: str = "undirected",
    normalize: str = "sphere",
    empty: str | None = None,
    rotation: Rotation | None = None,
    convention: str | None = None,
    forward: float = 0,
    weight_by: str | Callable[[Floats], Floats] = "binary",
    mask: Sequence[tuple[str, str]] = (),
    trajectory: str | None = None,
    echoes: bool = False,
    choruses: bool = False,
) -> EnaModel:
    """Describe an epistemic network model. `accumulate` turns lines into units, which `fit` takes.

    `window`, `normalize`, `empty`, `rotation` and `convention` may be `tune()`.

    Parameters
    ----------
    codes : list of str
        Three or more numeric or Boolean columns. A code is present where it is positive.
    units : str or list of str
        The columns whose distinct values are the units.
    conversations : str or list of str, optional
        Likewise for conversations, which windows never cross. By default there is one.
    window : int, math.inf or "conversation", optional
        How many lines a window holds, the current one included: by default all since the
        conversation began, or 1 for a codewise model. "conversation" instead pairs all that one
        unit said in one conversation.
    kind : {"undirected", "digraph", "ordered", "biplot", "codewise"}
        Count pairs of codes; directed pairs, from ground to response; the same as ordered network
        analysis does; codes alone; or codes near each code, with a row for each unit and `.code`.
        In an ordered network every earlier line of the window counts, a code may answer itself,
        and two codes on one line add a half in each direction.
    normalize : {"sphere", "line", "none"}
        Scale each network to length 1; also unroll the sphere round the mean direction; or divide
        all counts by one number.
    empty : {"keep", "drop", "recenter"}, optional
        What becomes of units with no edges: by default "keep", or "recenter" under "rena".
    rotation : Rotation, optional
        By default `svd_rotation`.
    convention : {"jl", "rena"}, optional
        Complete the axes, centre and place nodes as EpistemicNetworkAnalysis.jl or rENA does.
        By default "jl", or "rena" for an ordered network.
    forward : int, default 0
        How many later lines a window also holds.
    weight_by : {"binary", "product", "sqrt"} or callable
        What a line adds to an edge: at most 1, the product of the codes' amounts, its square root,
        or a function of an array of such products.
    mask : list of pairs of codes, optional
        Edges that fits hold at zero.
    trajectory : {"separate", "cumulative"}, optional
        Make a row for each unit and conversation, with its own counts or the running total.
    echoes : bool, default False
        In a digraph, also count each code's responses to itself.
    choruses : bool, default False
        In a codewise model, make a row for each unbroken run of lines near a code.

    Examples
    --------
    >>> import resamplr as rs
    >>> from resamplr import ena
    >>> codes, entry = ["Plan", "Practice", "Struggle", "Help", "Insight"], ["Writer", "Week"]
    >>> spec = ena.ena_model(codes, entry, entry, 3, rotation=ena.formula_rotation("y ~ Week"))
    >>> units = spec.accumulate(rs.datasets.diary())
    >>> units.pipe(rs.vfold_cv, v=5, seed=1).fit_resamples(spec)
    Results of 5-fold cross-validation
    .metric         mean  n  std_err
    coregistration  ...
    """
    return EnaModel(**locals())
