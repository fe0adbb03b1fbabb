"""What a search reads."""

import pyarrow as pa

from state.queries import query
from state.site.fragments import latest, listed
from state.store import Session


@query
def node_vectors(session: Session, first: int, count: int) -> pa.Table:
    """Nodes are numbered without gaps."""
    return session.table(
        """SELECT vector FROM articles JOIN vectors USING (key)
           WHERE node >= $1 AND node < $1 + $2 AND NOT is_copy ORDER BY node""",
        [first, count],
    )


@query
def nodes_with_words(session: Session, words: list[str]) -> pa.Table:
    """The nodes that have all these words, with or without accents, and how much of each node's weight they are."""
    return session.table(
        """WITH asked AS MATERIALIZED (SELECT DISTINCT strip_accents(word) AS bare FROM wanted),
                found AS (SELECT term, bare FROM terms JOIN asked ON strip_accents(word) = bare)
           SELECT node, sum(weight * weight) AS share
           FROM (SELECT node, unnest(terms) AS term, unnest(weights) AS weight FROM node_terms) JOIN found USING (term)
           GROUP BY node HAVING count(DISTINCT bare) = (SELECT count(*) FROM asked) ORDER BY node""",
        wanted=listed("word", words, pa.string()),
    )


@query
def topics_of_nodes(session: Session, nodes: list[int]) -> pa.Table:
    return session.table(
        f"SELECT node, topic_id FROM {latest('transitions', 'node', 'FROM wanted')}",
        wanted=listed("node", nodes, pa.int32()),
    )
