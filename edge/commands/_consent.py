"""Consent that was given away from the kiosk's screen, such as on paper."""

import argparse

from edge.errors import BadRequest
from edge.kiosk.kiosk import Kiosk


def consent_given(args: argparse.Namespace, kiosk: Kiosk) -> str | None:
    """Return the text that the operator says, by --consented, that the customer agreed to."""
    text = kiosk.settings.privacy.consent
    if args.consented and text is None:
        raise BadRequest("--consented needs the text that was agreed to: set privacy.consent")
    return text if args.consented else None
