"""Features for what the paper's 13 miss: where a cut comes from, how it ranks, and how it overlaps with the others."""

import re

import numpy as np

from hemjax.parts.cuts.rounds import CutRound

# A cut's separator shows only in its name.
SEPARATORS = {
    "gomory": "gom",
    "strong_cg": "scg",
    "mir": "cmir|objcmir",
    "flow_cover": "flowcover|objflowcover",
    "knapsack_cover": "knapsackcover|objlci|lci",
    "clique": "clique",
    "zero_half": "zerohalf",
    "odd_cycle": "oddcycle",
    "implied_bound": "implbd|mix",
    "flow": "mcf",
}
CONTEXT_FEATURES = (
    *SEPARATORS,
    "log_size",
    "efficacy_rank",
    "relative_efficacy",
    "fractional_share",
    "fractional_efficacy",
    "crowding",
    "likeness",
    "closest_better",
    "twins",
    "efficacy_among_twins",
    "projection",
    "projection_rank",
)
_SEPARATOR = re.compile("|".join(f"({prefixes})" for prefixes in SEPARATORS.values()))
_PROJECTION_STEPS = 40
_MOST_RIVALS = 1024
_TWIN = 0.7  # cosine
_TINY = 1e-9


def context_features(cuts: CutRound) -> np.ndarray:
    """[cuts, 22], named by CONTEXT_FEATURES."""
    efficacy, rows = cuts.feature("efficacy"), cuts.view.rows
    separators = np.array([match.lastindex if (match := _SEPARATOR.match(name)) else 0 for name in cuts.view.names()])
    normals = cuts.view.fractional_normals()  # [cuts, fractional columns], from cuts of unit norm
    lengths = np.linalg.norm(normals, axis=1)
    normals = normals / np.maximum(lengths, _TINY)[:, None]
    distances = np.where(lengths > _TINY, efficacy / np.maximum(lengths, _TINY), 0).astype(np.float32)
    support = normals != 0
    multipliers = _projection(normals, distances)
    columns = [
        separators[:, None] == np.arange(1, len(SEPARATORS) + 1),
        np.log1p(rows.sizes),
        _ranks(efficacy),
        efficacy / max(efficacy.max(), _TINY),
        lengths,
        distances / np.maximum(np.median(distances), _TINY),
        support @ support.mean(axis=0, dtype=np.float32) / np.maximum(support.sum(axis=1), 1),
        normals @ normals.mean(axis=0),
        *_rivalry(normals, efficacy),
        multipliers / max(multipliers.mean(), _TINY),
        _ranks(multipliers * distances),
    ]
    return np.column_stack(columns).astype(np.float32)


def _rivalry(normals: np.ndarray, efficacy: np.ndarray) -> list[np.ndarray]:
    """The largest cosine with a more efficacious cut, the number of twins, and the efficacy among those."""
    rivals = np.argsort(-efficacy)[:_MOST_RIVALS]
    cosines = normals @ normals[rivals].T
    twins = cosines > _TWIN
    best_twin = np.maximum(np.max(twins * efficacy[rivals], axis=1), np.maximum(efficacy, _TINY))
    return [np.max(cosines * (efficacy[rivals] > efficacy[:, None]), axis=1), twins.sum(axis=1), efficacy / best_twin]


def _projection(normals: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """Each cut's multiplier in the shortest move that satisfies them all, by accelerated projected gradient steps.

    A cut that others imply gets 0, and cuts that say the same share their weight.
    """
    sizes = np.abs(normals)
    steps = 1 / np.maximum(sizes @ sizes.sum(axis=0), 1)
    multipliers = ahead = np.zeros(len(distances), np.float32)
    for step in range(_PROJECTION_STEPS):
        last, multipliers = multipliers, np.maximum(ahead + steps * (distances - normals @ (ahead @ normals)), 0)
        ahead = multipliers + step / (step + 3) * (multipliers - last)
    return multipliers


def _ranks(values: np.ndarray) -> np.ndarray:
    return np.searchsorted(np.sort(values), values) / len(values)
