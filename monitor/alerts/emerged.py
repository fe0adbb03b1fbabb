"""`topic.emerged`: a cluster of recent articles is a surprise, and has not been announced."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from monitor.alerts.candidates import Candidate, Nodes, find_candidates
from monitor.alerts.events import Finding, coverage
from monitor.alerts.evidence import Features, weigh
from monitor.alerts.scorer import shipped_scorer
from monitor.alerts.told import Told
from monitor.corpus import Corpus
from monitor.period import Period
from monitor.settings.core import Sensitivity
from monitor.timescales import Moment
from monitor.topics.describe import describe
from monitor.topics.history import History
from state.records import EventType

THRESHOLDS: dict[Sensitivity, float] = {"low": 0.45, "normal": 0.27, "high": 0.17}
_LEAST_SURPRISE = 2.7  # three articles with a word where 0.5 were expected
_LEAST_COHESION = 0.15


@dataclass(frozen=True, slots=True)
class Shortlist:
    """The candidates that are worth a score, with their evidence."""

    candidates: list[Candidate]
    key_terms: NDArray[np.int64]
    features: Features


def shortlist(history: History, period: Period, first_new: int) -> Shortlist | None:
    topic_of = history.lifecycles.topic_of.values
    candidates = find_candidates(period, topic_of, first_new) if len(period.past) else []
    if candidates and _has_many_outlets(history, period):
        # Where others could have reported it and none did, it is one outlet's series or column.
        candidates = [one for one in candidates if history.catalogue.independent_sources(one.members.tolist()) > 1]
    if not candidates:
        return None
    evidence = weigh([candidate.members for candidate in candidates], period, topic_of)
    kept = np.flatnonzero((evidence.surprises > _LEAST_SURPRISE) & (evidence.features["cohesion"] > _LEAST_COHESION))
    features = {name: values[kept] for name, values in evidence.features.items()}
    return Shortlist([candidates[index] for index in kept], evidence.key_terms[kept], features)


def choose(
    listed: Shortlist, log_odds: NDArray[np.float64], threshold: float, told: Told, corpus: Corpus, moment: Moment
) -> Iterator[tuple[int, float]]:
    """Best first, announce each candidate whose story is still untold. Yields its index and its score."""
    for index in np.argsort(-log_odds, kind="stable")[: np.count_nonzero(log_odds > logit(threshold))].tolist():
        members, word = listed.candidates[index].members, corpus.lexicon.words[listed.key_terms[index]]
        known = told.count(members)
        if 2 * known >= len(members):
            if known < len(members):  # the story goes on, and these articles are part of it
                told.add(members, word, moment)
        elif known < max(2, len(members) / 10) and 3 * known < len(members):
            score = float(expit(log_odds[index] - told.echo(members, word, corpus, moment)))
            if score > threshold:
                told.add(members, word, moment)
                yield index, score


def find_emerged(
    history: History, period: Period, first_new: int, told: Told, sensitivity: Sensitivity
) -> list[Finding]:
    listed = shortlist(history, period, first_new)
    if not listed:
        return []
    findings, moment = [], period.moment
    log_odds = shipped_scorer().log_odds(listed.features)
    for index, score in choose(listed, log_odds, THRESHOLDS[sensitivity], told, history.corpus, moment):
        candidate = listed.candidates[index]
        members = candidate.members
        in_span = np.count_nonzero(period.ages[period.recent] <= period.ages[members].max())
        expected = float(period.usual_share(listed.key_terms[index : index + 1])[0]) * in_span
        usual = f"{expected:.1f}" if expected >= 0.05 else "fewer than 0.1"
        why = f"{coverage(members, history, moment)}, where {usual} were expected"
        description = describe(
            history.corpus, history.catalogue, members, np.count_nonzero(history.topics.sizes.values)
        )
        precursors = _precursors(candidate, history, period, first_new)
        findings.append(Finding(EventType.EMERGED, candidate.topic_id, description, members, precursors, score, why))
    return findings


def _precursors(candidate: Candidate, history: History, period: Period, first_new: int) -> Nodes:
    """The members that were outliers at an earlier boundary, and earlier outliers that they drew into the topic."""
    lifecycles, members, moment = history.lifecycles, candidate.members, period.moment
    known = members[members < first_new]
    was_outlier = np.isfinite(lifecycles.converted_on.values[known]) | (lifecycles.topic_of.values[known] < 0)
    close = history.corpus.neighbours.values[members][history.corpus.affinities.values[members] > 0.35]
    earlier, links = np.unique(close, return_counts=True)
    drawn_in = (
        (links >= 2)
        & ~period.is_recent[earlier]
        & (period.ages[earlier] <= moment.recent_days + moment.horizon_days)
        & (lifecycles.topic_of.values[earlier] == candidate.topic_id)
        & (lifecycles.converted_on.values[earlier] >= moment.now - period.ages[members].max())
    )
    return np.concatenate((earlier[drawn_in], known[was_outlier]))


def _has_many_outlets(history: History, period: Period) -> bool:
    sample: Sequence[int] = period.recent[-1000:].tolist()
    _, most = Counter(history.catalogue.sources[node] for node in sample).most_common(1)[0]
    return 3 * most < len(sample)
