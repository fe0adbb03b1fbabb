"""What a boundary reads and writes, and how the state in memory is read back after a restart."""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime

import pyarrow as pa

from state.records import Event, EventType, iso
from state.store import Session

# The rows from which the tracker rebuilds itself.
_SNAPSHOT = {
    "articles": """SELECT id, published_at, title, if(title = '', left(body, 300), '') AS body, source, url, vector
                   FROM articles JOIN vectors USING (key) WHERE NOT is_copy ORDER BY node""",
    "copies": "SELECT node FROM articles WHERE is_copy",
    "windows": "FROM windows ORDER BY window_end",
    "terms": "FROM terms ORDER BY term",
    "node_terms": "FROM node_terms ORDER BY node",
    "neighbours": "FROM neighbours ORDER BY node",
    "transitions": "SELECT node, window_end, state, kind, topic_id FROM transitions ORDER BY window_end, node",
    "topics": """SELECT topics.*, described_size FROM topics JOIN (
                     SELECT topic_id, arg_max(size, window_end) described_size FROM topic_descriptions GROUP BY ALL
                 ) USING (topic_id) ORDER BY topic_id""",
    "announcements": "FROM announcements ORDER BY window_end, node",
    "forecasts": """FROM forecasts WHERE due > (SELECT epoch_us(max(window_end)) / 86400e6 FROM windows)
                    ORDER BY window_end, node""",
    "forecast_model": "FROM forecast_model",
}


def snapshot(session: Session) -> dict[str, pa.Table]:
    return {name: session.table(sql) for name, sql in _SNAPSHOT.items()}


def closed_until(session: Session) -> datetime | None:
    moment = session.meta().get("closed_until")
    return datetime.fromisoformat(moment) if moment else None


def set_closed_until(session: Session, boundary: datetime) -> None:
    session.set_meta({"closed_until": iso(boundary)})


def waiting(session: Session) -> tuple[int, datetime | None]:
    """How many articles no boundary has taken in yet, and the date of the earliest."""
    row = session.rows("SELECT count(*) AS count, min(published_at) AS first FROM articles WHERE node IS NULL")[0]
    return row["count"], row["first"]


def arrivals(session: Session, boundary: datetime) -> pa.Table:
    """The articles that `boundary` takes in, in the order on which every decision rests."""
    return session.table(
        """SELECT key, id, published_at, title, body, source, url, vector FROM articles JOIN vectors USING (key)
            WHERE node IS NULL AND published_at < ? ORDER BY published_at, id""",
        [boundary],
    )


def commit(
    session: Session, boundary: datetime, placed: pa.Table, rows: Mapping[str, pa.Table], events: Sequence[Event]
) -> None:
    """Record a boundary: where its articles went (`key`, `node`, `is_copy`), new rows by table, and its events."""
    session.table(
        """UPDATE articles SET window_end = ?, node = placed.node, is_copy = placed.is_copy
           FROM placed WHERE articles.key = placed.key""",
        [boundary],
        placed=placed,
    )
    if "forecast_model" in rows:
        session.table("DELETE FROM forecast_model")
    for table, new_rows in rows.items():
        session.append(table, new_rows)
    event_rows = [
        {
            "id": event.id,
            "type": event.type.value,
            "timestamp": event.timestamp,
            "position": position,
            "topic_id": event.data["topic_id"],
            "score": event.data["score"],
            "data": json.dumps(event.data, ensure_ascii=False),
        }
        for position, event in enumerate(events)
    ]
    session.append("events", pa.Table.from_pylist(event_rows))
    set_closed_until(session, boundary)


def events(session: Session) -> list[Event]:
    rows = session.rows("SELECT id, type, timestamp, data FROM events ORDER BY timestamp, position")
    return [Event(row["id"], EventType(row["type"]), row["timestamp"], json.loads(row["data"])) for row in rows]
