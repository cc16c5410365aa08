"""What the ledger holds about a study. Reports and MLflow are made from this alone."""

from dataclasses import dataclass, field
from typing import Any, Literal

from xmsearch.core.space import Choice, Range
from xmsearch.fitting.outcome import Outcome


@dataclass
class DatasetInfo:
    name: str
    family: str
    """The study file's name for the source if it gave several pairs of views, else empty."""
    views: dict[str, str]
    """The name of sides ``x`` and ``y``."""
    directions: dict[str, str]
    """The direction's name for each side that serves as query, and ``average``."""
    features: str
    """The published feature set and protocol that this is, if any."""
    digest: str
    splits: list[list[str]]
    """For each repeat, the splits whose scores are averaged. Equal names mean equal rows."""
    test_digest: str
    """Equal between two studies only if they score the same test rows in every repeat."""
    fixed_test: bool
    """Every repeat has the same test rows."""
    n_train: int
    n_test: int
    n_used: int
    """Rows in any split. It is more than the two above where each split trains on a sample."""
    n_classes: int
    notes: list[str]
    warnings: list[str] = field(default_factory=list)
    """What may flatter the scores. The terminal shows these too."""
    relevant: str = "class"
    """What a query should find: the same ``class`` or the same ``item``."""
    drawn: bool = False
    """The split is drawn anew for each repeat, so ``fixed_test`` can hold only by having one repeat."""
    n_folds: int | None = None
    """The validation folds in each training set."""
    train_size: int | None = None
    curve: str = ""
    """On a learning curve, the number of training items and the name that the curve's data sets share."""


@dataclass
class Cell:
    """One data set × method: a cell of the results table."""

    dataset: str
    method: str
    use: str
    key: str
    """A hash of the data, code and settings. More trials, repeats or sweeps leave it as it is."""
    params: dict[str, Any]
    """Held fixed by the study file."""
    spaces: dict[str, dict[str, Range | Choice]]
    """By split. Empty if nothing is searched."""
    n_trials: int
    """Planned for each split."""
    sweeps: dict[str, list[Any]]
    """The settings of each swept parameter. A grid is named ``a,b`` and its settings are ``[a, b]`` lists."""
    as_published: bool
    """Nothing that we added to the paper's method is in use."""
    citation: str
    notes: list[str]
    """Caveats that belong beside the numbers."""
    widths: list[int] = field(default_factory=list)
    """The features in each view that the space was built for."""


@dataclass
class Published:
    """Scores from a paper's table."""

    source: str
    dataset: str
    """A data set's or a family's name."""
    features: str
    """They are comparable only if this equals the data set's ``features``."""
    metric: str
    scores: dict[str, dict[str, float]]
    """By the study's name for the method (which the study may lack), then by direction."""


@dataclass
class Manifest:
    name: str
    seed: int
    repeats: int
    metrics: list[str]
    objective: str
    """The metric whose validation score the search optimises."""
    search: dict[str, Any]
    tolerance: float
    """A swept setting is stable while its mean is within this fraction of the best mean."""
    datasets: dict[str, DatasetInfo]
    cells: list[Cell]
    published: list[Published]
    text: str
    """The study file."""
    versions: dict[str, str]
    lower_is_better: list[str] = field(default_factory=list)
    """Those of the metrics and the objective of which a low value is a good one."""
    upload_examples: bool = False
    """The page of example queries, which shows the users' data, may go to MLflow."""


@dataclass
class Trial:
    dataset: str
    method: str
    split: str
    number: int
    state: Literal["complete", "pruned", "failed"]
    value: float | None
    """The objective's mean over the folds that ran. ``None`` if one failed."""
    params: dict[str, Any]
    """The searched parameters."""
    fits: list[str]
    """One for each fold that ran."""
    step: int | None = None
    """For a method that learns in steps, the one at which ``value`` was reached."""


@dataclass
class Run:
    """A fit that is scored on the test set: a final repeat, or one point of a sweep.

    A deterministic method has no run for a repeat whose split an earlier repeat had.
    """

    dataset: str
    method: str
    split: str
    repeat: int
    params: dict[str, Any]
    """Every parameter of the method but the seed."""
    fit: str
    trial: int | None = None
    """The winning trial of this split's search."""
    parameter: str = ""
    """What a sweep varies; empty for a final repeat."""
    setting: Any = None
    step: int | None = None
    """The step at which training stopped, as chosen on validation."""
    curve: dict[str, list[float]] = field(default_factory=dict)
    """The winner's validation objective by step: ``steps`` and ``values``. Empty for most methods."""
    members: list[dict[str, Any]] = field(default_factory=list)
    """What ``auto`` fused: each member's ``use``, ``params``, ``weight`` and own validation ``value``.

    A member of a mixture also has its ``shares`` in views x and y.
    """


@dataclass
class Record:
    manifest: Manifest
    state: Literal["running", "stopped", "finished"]
    trials: list[Trial] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)
    """Those that have ended, well or not. A search with no winner leaves runs whose outcome is a failure."""
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    """By fit, for all that the trials and runs name."""


@dataclass(frozen=True)
class Progress:
    settled: int
    planned: int
    fitted: int
    failed: int
    seconds_left: float | None
    current: str
    """The first data set × method that is not done."""
    best: float | None
    """Its best validation score so far."""
    unit: str = "fits"
    """What is counted. Encoding comes before the fits."""
    warnings: tuple[str, ...] = ()
    """What the user should hear at once, such as that a model cannot be saved."""
