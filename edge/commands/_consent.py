"""Consent that was given away from the kiosk's screen, such as on paper."""

import argparse

from edge.errors import BadRequest
from edge.kiosk.kiosk import Kiosk


def consent_given(args: argparse.Namespace, kiosk: Kiosk) -> str | None:
    """Return the text that the operator says, by --consented, that the customer agreed to.

    Raises BadRequest if the bank asks for consent and none is stated, or the other way round.
    """
    text = kiosk.settings.privacy.consent
    if args.consented and text is None:
        raise BadRequest("--consented needs the text that was agreed to: set privacy.consent")
    if text is not None and not args.consented:
        raise BadRequest(
            "this bank asks for consent: enrol on the kiosk's screen, "
            "or give --consented once the customer has agreed to the text privacy.consent"
        )
    return text
