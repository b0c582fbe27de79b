"""Small instances cut out of large ones, by fixing most variables to an incumbent as the search does.

The sub-MIPs' settings are tuned on them. Their solves end, so they give exact labels too.
"""

from dataclasses import replace
from itertools import chain, zip_longest
from pathlib import Path

import numpy as np

from hemjax.data.errors import InputError
from hemjax.data.storage import write_atomically
from hemjax.execution.budget import Budget
from hemjax.execution.instances import Instance, Split, scan
from hemjax.learning.run import Run
from hemjax.measuring.trials import Trials
from hemjax.parts.prediction.findings import FindingsStore
from hemjax.parts.prediction.labels import linear_rows_of
from hemjax.policy.part import part_type
from hemjax.policy.policy import Policy
from hemjax.policy.search.submip import remainder
from hemjax.solvers.files.writing import mps_text
from hemjax.solvers.knobs import Parameters

_MOST_PIECES, _FEWEST_PIECES = 40, 4
_TYPICAL_SECONDS, _MOST_SECONDS = 0.5, 8.0  # of a piece's solve, until a pilot has run


def cut_pieces(run: Run, store: FindingsStore, folder: Path, budget: Budget) -> list[Instance]:
    """Into `folder`, from the sub-MIPs that training's solves have met. Too few count as none."""
    if not folder.exists():
        fixings = {
            one.digest: [line for solve in store[one.digest] for line in solve.fixings] for one in run.split.training
        }
        wholes = [one for one in run.split.training if fixings[one.digest] and not one.constructs]
        each = -(-_MOST_PIECES // max(len(wholes), 1))
        texts = run.runner.map_files(_texts, wholes, budget, lambda one: (fixings[one.digest][-each:],))
        if len(pieces := list(filter(None, chain(*zip_longest(*texts))))[:_MOST_PIECES]) < _FEWEST_PIECES:
            return []
        folder.mkdir()
        for number, text in enumerate(pieces):
            write_atomically(folder / f"piece-{number:02}.mps", text)
    try:
        return scan(folder, run.runner.pool)
    except InputError:  # The fixings left nothing that a file can hold.
        return []


def tune_on(pieces: list[Instance], run: Run, start: Policy, budget: Budget) -> Parameters:
    """The settings search, as for any other family. `start` has settings to try first, and the parts that help."""
    own = replace(run, split=Split(pieces, [], []), subject="the sub-MIPs", smaller=None, ranked_starts={}, notes=[])
    own.kinds = [pieces]
    own.trials = Trials(run.runner, pieces, "time", _MOST_SECONDS, _TYPICAL_SECONDS, run.draws)
    return part_type("settings").learner()(own).finish(start, budget).settings_for(0)


def _texts(fixings: list[np.ndarray], path: Path, relax: bool) -> list[bytes]:
    problem = linear_rows_of(path, relax)
    rests = (remainder(problem, own)[0] for own in fixings)
    return [mps_text(rest) for rest in rests if rest.is_integer.any() and rest.matrix.nnz]
