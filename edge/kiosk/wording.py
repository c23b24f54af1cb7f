"""The log's terms in plain words, for the reports that customers and complaints officers read."""

from datetime import datetime

DECIDED = {
    "accept": "accepted",
    "refer": "referred to a teller",
    "reject": "rejected",
    "locked": "not scored, after too many failures",
}
_ROLES = {
    "command": "the kiosk's operator",
    "integrator": "the bank's application",
    "teller": "the teller",
    "screen": "the signing screen",
    "kiosk": "the kiosk",
}


def when(iso_time: str) -> str:
    """Write a time of the log as, for example, "4 March 2027, 09:30:00 UTC"."""
    moment = datetime.fromisoformat(iso_time)
    return f"{moment.day} {moment:%B %Y, %H:%M:%S} UTC"


def who(actor: str) -> str:
    """Write an actor of the log as a role, followed by a name where there is one."""
    role, _, name = actor.partition(":")
    if role not in _ROLES:
        return f"“{actor}”"
    return f"{_ROLES[role]} “{name}”" if name else _ROLES[role]
