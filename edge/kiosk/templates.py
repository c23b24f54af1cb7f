"""A customer's template: a cache that one bundle makes from the references."""

from contextlib import suppress
from typing import NamedTuple

import msgspec
from msgspec import Struct

from edge import template
from edge.errors import Conflict, DamagedRecord
from edge.policy.records import Enrolment, Record
from edge.policy.replay import Trace
from edge.store.vaults import Vault
from edge.template import Template, TemplateError
from edge.verifier import Verifier
from firmware_bridge import UnusableSignature

FORMAT = 2  # of the cache around the templates


class Candidate(NamedTuple):
    """All that an attempt needs of one enrolment. Only a conflict gives more than one."""

    enrolment: Enrolment
    template: Template
    traces: tuple[Trace, ...]  # of the references
    personal: bool = False  # a per-writer model is part of the template


class _Cached(Struct, frozen=True):
    made_by: tuple[int, int, str]
    templates: list[tuple[bytes, tuple[Trace, ...], bool]]


def candidates(verifier: Verifier, vault: Vault, record: Record) -> list[Candidate]:
    """Return the cached templates, made anew if they are damaged or out of date.

    Raises Conflict if this bundle cannot use the references.
    """
    made_by = FORMAT, template.FORMAT, verifier.bundle.digest
    with suppress(DamagedRecord, msgspec.ValidationError, TemplateError):
        if (cached := vault.read("template", _Cached)) and cached.made_by == made_by:
            pairs = zip(record.candidates, cached.templates, strict=True)
            return [Candidate(e, Template.from_bytes(data), t, p) for e, (data, t, p) in pairs]
    made = [_candidate(verifier, record, enrolment) for enrolment in record.candidates]
    vault.write(
        "template", _Cached(made_by, [(c.template.to_bytes(), c.traces, c.personal) for c in made])
    )
    return made


def can_use_model(verifier: Verifier, enrolment: Enrolment, model: bytes) -> bool:
    try:
        verifier.enroll(enrolment.signatures(), personal=model)
    except (TemplateError, UnusableSignature):
        return False
    return True


def _candidate(verifier: Verifier, record: Record, enrolment: Enrolment) -> Candidate:
    signatures = enrolment.signatures()
    traces = tuple(map(Trace.of, signatures))
    try:
        if model := record.model_for(enrolment, verifier.bundle.digest):
            # One that this bundle cannot run never takes effect: the customer is as any other.
            with suppress(TemplateError):
                return Candidate(
                    enrolment, verifier.enroll(signatures, personal=model), traces, True
                )
        return Candidate(enrolment, verifier.enroll(signatures), traces)
    except UnusableSignature as error:
        # Signing again, which UnusableSignature asks for, would not help.
        raise Conflict(f"this bundle cannot use the references; enrol again: {error}") from None
