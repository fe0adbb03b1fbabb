"""`topic.emerged`: a cluster's recent articles are a surprise."""

import numpy as np
from numpy.typing import NDArray

from monitor.alerts.events import Finding, evidence
from monitor.timescales import Moment
from monitor.topics.describe import describe
from monitor.topics.history import History
from monitor.topics.matching import groups
from state.records import EventType


def find_emerged(
    history: History, first_new: int, announced: NDArray[np.bool_], sensitivity: str, moment: Moment
) -> list[Finding]:
    topic_of, ages = history.lifecycles.topic_of.values, moment.now - history.corpus.days.values
    recent = ages <= moment.recent_days
    past = ~recent & (ages <= moment.recent_days + moment.past_days)
    findings = []
    for topic, members in groups(topic_of, recent & np.isin(topic_of, topic_of[first_new:]) & (topic_of >= 0)).items():
        expected = (np.count_nonzero(topic_of[past] == topic) + 0.5) * recent.sum() / max(past.sum(), 1)
        surprise = len(members) * np.log(len(members) / expected) - len(members) + expected
        if len(members) >= max(4, 3 * expected) and surprise > 7 and announced[members].sum() < 2:
            precursors = members[np.isfinite(history.lifecycles.converted_on.values[members])]
            why = f"{evidence(members, history, moment)}, where {expected:.1f} were expected"
            description = describe(history.corpus, history.catalogue, members, len(history.topics))
            findings.append(Finding(EventType.EMERGED, topic, description, members, precursors, 1 - 7 / surprise, why))
    return findings
