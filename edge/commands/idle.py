"""List the customers who have not signed for privacy.idle_days, or erase them."""

import argparse

import msgspec

from edge.cli import add_json_option, report, report_done, say
from edge.commands._state import add_state_option, operator
from edge.commands.erase import describe_erasure
from edge.kiosk.kiosk import Kiosk
from edge.kiosk.privacy import erase_idle_customers, idle_customers


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--erase", action="store_true", help="erase them for good, here and then at every branch"
    )
    add_state_option(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    with Kiosk(args.state) as kiosk:
        if args.erase:
            erased = []
            for confirmation in erase_idle_customers(kiosk, actor=operator()):
                say(describe_erasure(confirmation))  # at once, in case this run is cut short
                erased.append(confirmation)
            report_done(args, {"erased": msgspec.to_builtins(erased)}, f"{len(erased)} erased")
        else:
            idle = list(idle_customers(kiosk))
            lines = (f"{each.customer}: idle for at least {each.idle_days} days" for each in idle)
            report(args, {"idle": msgspec.to_builtins(idle)}, "\n".join(lines) or "nobody is idle")
    return 0
