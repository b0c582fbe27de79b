"""What each option does to the cost, as a Bayesian linear model: cost = instance's level + sum of options' effects.

A change of seed moves one run's time as much as most options do. Testing options one at a time would take dozens of
runs for each, so every run changes several, and regression tells their effects apart.
"""

import numpy as np
from scipy import linalg

from hemjax.solvers.knobs import DEFAULT, MINOR, OFF, Candidate, Diagnosis, Space

_PESSIMISM = 0.5  # An untried option is expected to be this many deviations worse than the start's.
_PRIOR_NOISE, _PRIOR_RUNS = 0.25, 10
_OLDEST_WEIGHT = 0.3  # Early runs were far from today's leader, where the effects may differ.
_OUTLIER = 1.0  # deviations of the noise
_SPELL_RUNS, _SPELL_DEVIATION = 20, 0.15
_PRIOR_FREEDOM = 2
_CARRY_DOUBT = 0.4  # of a knob's weight: how far its effect may move when a part joins
_DOUBT = 0.5  # standard errors by which an option must beat the start's
_MOST_CHANGES = 10
_NOVELTY = 0.06  # The variance that one proposal may take on, so that a bad option ruins few others' chances.
_WORTH_TRYING = 0.01
_WORTH_A_LINE = 0.005
_LEAST_SHARE = 0.01  # A plug-in that was cheap on the few instances surveyed may cost more on harder ones.


class Effects:
    def __init__(
        self, space: Space, start: Candidate, diagnosis: Diagnosis, instances: int, earlier: Effects | None = None
    ) -> None:
        """`earlier` is what a search without the latest part has found. Most of it still holds."""
        self._space = space
        self._options = [
            (name, option) for name, knob in self._space.knobs.items() for option in (DEFAULT, *knob.options)
        ]
        self._index = {option: index for index, option in enumerate(self._options)}
        self._columns = {
            name: [self._index[name, option] for option in (DEFAULT, *knob.options)]
            for name, knob in self._space.knobs.items()
        }
        priors = [_prior(space, name, option, start, diagnosis) for name, option in self._options]
        if earlier is not None:
            priors = [earlier._as_prior(*one, start, own) for one, own in zip(self._options, priors, strict=True)]
        self._prior_mean, self._prior_deviation = np.array(priors + [(0.0, 1.0)] * instances).T
        self._mean, self._prior_variance = self._prior_mean, self._prior_deviation**2
        self._rows: list[np.ndarray] = []
        self._costs: list[float] = []
        self._fitted = -1
        self.noise = _PRIOR_NOISE
        self._start = self.leader = self._space.tidy(start)
        self.refit()

    def __len__(self) -> int:
        return len(self._costs)

    def observe(self, candidate: Candidate, instance: int, cost: float) -> None:
        self._rows.append(self._row(candidate, instance))
        self._costs.append(cost)

    def refit(self, *, lazily: bool = False) -> None:
        if lazily and len(self) - self._fitted <= len(self) // 100:
            return
        self._fitted = len(self)
        rows = np.array(self._rows, dtype=float).reshape(len(self), len(self._prior_mean))
        weights = np.linspace(1, _OLDEST_WEIGHT, len(self))[::-1]
        rows, costs = (_within_spells(values, self.noise) for values in (rows, np.array(self._costs)))
        # Huber's weights: a run that one bad option ruined must not condemn the others that it tried.
        weights *= np.minimum(1, _OUTLIER * self.noise / (np.abs(costs - rows @ self._mean) + 1e-9))
        weighted = rows.T * (weights / self.noise**2)
        precision = weighted @ rows + np.diag(1 / self._prior_variance)
        self._spread = linalg.solve_triangular(linalg.cholesky(precision), np.eye(len(precision)))
        self._covariance = self._spread @ self._spread.T
        self._mean = self._prior_mean + self._covariance @ (weighted @ (costs - rows @ self._prior_mean))
        freedom = len(self) - np.sum(1 - np.diag(self._covariance) / self._prior_variance)
        squares = np.sum(np.minimum(np.abs(costs - rows @ self._mean), 2 * _OUTLIER * self.noise) ** 2)
        self.noise = float(np.sqrt((squares + _PRIOR_RUNS * _PRIOR_NOISE**2) / (max(freedom, 0) + _PRIOR_RUNS)))
        # Most options do little and a few do much, so the prior is Student's t, fitted by one step of EM per call.
        surprise = (self._mean - self._prior_mean) ** 2 + np.diag(self._covariance)
        self._prior_variance = (_PRIOR_FREEDOM * self._prior_deviation**2 + surprise) / (_PRIOR_FREEDOM + 1)
        self.leader = self.supported(_DOUBT)

    def predict(self, candidate: Candidate, instance: int) -> float:
        return float(self._row(candidate, instance) @ self._mean)

    def doubted_cost(self, candidate: Candidate) -> float:
        """Relative to the start's, plus a standard error: the best-looking of many candidates has been lucky too."""
        change = self._row(candidate, 0).astype(float) - self._row(self._start, 0)
        return float(change @ self._mean + np.sqrt(max(change @ self._covariance @ change, 0)))

    def levels(self) -> np.ndarray:
        """The leader's expected cost on each instance, at the machine's present speed."""
        options, latest = len(self._options), slice(max(self._fitted - _SPELL_RUNS, 0), self._fitted)
        errors = [cost - row @ self._mean for row, cost in zip(self._rows[latest], self._costs[latest], strict=True)]
        leader = self._row(self.leader, 0)[:options] @ self._mean[:options]
        return self._mean[options:] + leader + np.median(errors or 0)

    def propose(self, rng: np.random.Generator) -> Candidate:
        """Thompson sampling: the leader, with the changes that look best under one draw from the posterior."""
        draw = self._mean + self._spread @ rng.standard_normal(len(self._mean))
        changes = []
        for name, columns in self._columns.items():
            held, best = self._held(name), columns[np.argmin(draw[columns])]
            if draw[held] - draw[best] > _WORTH_TRYING and self._space.knobs[name].applies(self.leader):
                changes.append((draw[best] - draw[held], best, held))
        proposal, novelty, made = dict(self.leader), 0.0, 0
        for _, best, held in sorted(changes):
            variance = self._variance(best, held)
            if not made or (novelty + variance <= _NOVELTY and made < _MOST_CHANGES):
                made += 1
                novelty += variance
                proposal.update([self._options[best]])
        return self._space.tidy(proposal)

    def shortened(self) -> Candidate:
        """The leader without the changes that gain next to nothing over the default."""
        gains = {name: self._mean[self._index[name, DEFAULT]] - self._mean[self._held(name)] for name in self.leader}
        return self._space.tidy({name: self.leader[name] for name, gain in gains.items() if gain > _WORTH_A_LINE})

    def supported(self, doubt: float) -> dict[str, str]:
        """The start, with each change that beats it by `doubt` standard errors."""
        leader = {}
        for name, columns in self._columns.items():
            start = self._index[name, self._start.get(name, DEFAULT)]
            doubted = [self._mean[column] + doubt * np.sqrt(self._variance(column, start)) for column in columns]
            leader[name] = self._options[columns[np.argmin(doubted)]][1]
        return self._space.tidy(leader)

    def _as_prior(self, name: str, option: str, start: Candidate, vague: tuple[float, float]) -> tuple[float, float]:
        """An option's effect relative to the start's option, with more doubt, unless the `vague` prior says more."""
        if name not in self._columns:
            return vague
        own, held = self._index[name, option], self._index[name, start.get(name, DEFAULT)]
        deviation = float(np.sqrt(self._variance(own, held) + (_CARRY_DOUBT * self._space.knobs[name].weight) ** 2))
        return (float(self._mean[own] - self._mean[held]), deviation) if deviation < vague[1] else vague

    def _held(self, name: str) -> int:
        return self._index[name, self.leader.get(name, DEFAULT)]

    def _variance(self, one: int, other: int) -> float:
        covariance = self._covariance
        return max(float(covariance[one, one] + covariance[other, other] - 2 * covariance[one, other]), 0.0)

    def _row(self, candidate: Candidate, instance: int) -> np.ndarray:
        row = np.zeros(len(self._prior_mean), dtype=bool)
        row[[self._index[name, candidate.get(name, DEFAULT)] for name in self._space.knobs]] = True
        row[len(self._options) + instance] = True
        return row


def _within_spells(values: np.ndarray, noise: float) -> np.ndarray:
    """A shared machine has slow and fast spells, which would pass for the effects of the options tried in them.

    So each spell has a random effect. Taking this share of its mean off every run is generalised least squares.
    """
    spells = np.split(values, range(_SPELL_RUNS, len(values), _SPELL_RUNS)) if len(values) else []
    shares = (1 - noise / np.sqrt(noise**2 + len(spell) * _SPELL_DEVIATION**2) for spell in spells)
    return np.concatenate([values[:0], *(one - share * one.mean(0) for one, share in zip(spells, shares, strict=True))])


def _prior(space: Space, name: str, option: str, start: Candidate, diagnosis: Diagnosis) -> tuple[float, float]:
    """The mean and deviation of an option's effect, relative to the start's option."""
    held, weight = start.get(name, DEFAULT), space.knobs[name].weight
    if option == held:
        return 0.0, 1e-4
    if name in diagnosis.inert and {option, held} == {OFF, DEFAULT}:
        return (1e-3 if option == OFF else -1e-3), 1e-4
    if name in diagnosis.shares and OFF in (option, held):
        # A plug-in that earned nothing costs the time that it takes. One that earned something may repay it.
        price = np.log1p(max(diagnosis.shares[name], _LEAST_SHARE)) * (1 if held == OFF else -1)
        if name in diagnosis.earning:
            return 0.3 * price, max(weight, 0.5 * abs(price))
        if DEFAULT in (option, held):
            return price, max(MINOR / 2, 0.5 * abs(price))
    won_elsewhere = any(entry.get(name) == option for entry in space.starts.values())
    return (0.5 if won_elsewhere else 1) * _PESSIMISM * weight, weight
