"""Show this kiosk's health, its bundle and where its key lives."""

import argparse

from edge.cli import add_json_option, report
from edge.commands._state import add_state_option
from edge.kiosk.status import status


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_state_option(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    facts = status(args.state)
    key = facts["key"]
    in_words = {
        "problems": "; ".join(facts["problems"]) or None,
        "key": f"{key['path']} ({key['place']}, {'as chosen' if key['chosen'] else 'by default'})",
        "calibrated": "on a bank's own signatures" if facts["calibrated"] else "not for this site",
    }
    lines = (
        f"{name.replace('_', ' '):20}{_plain(value)}"
        for name, value in (facts | in_words).items()
        if value is not None
    )
    report(args, facts, "\n".join(lines))
    return 0


def _plain(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {_plain(part)}" for name, part in value.items())
    return ("yes" if value else "no") if isinstance(value, bool) else str(value)
