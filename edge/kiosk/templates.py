"""A customer's template: a cache that one bundle makes from the references."""

from collections.abc import Sequence

from msgspec import Struct

from edge.errors import Conflict
from edge.policy.records import PersonalModel
from edge.policy.replay import Trace
from edge.store.customers import Vault
from edge.template import Template
from edge.verifier import Verifier
from firmware_bridge import Signature, UnusableSignature


class CachedTemplate(Struct, frozen=True):
    """All that an attempt needs of the references."""

    bundle: str
    packed: bytes
    traces: tuple[Trace, ...]

    def template(self) -> Template:
        return Template.from_bytes(self.packed)


def make_template(
    verifier: Verifier, references: Sequence[Signature], personal: PersonalModel | None = None
) -> CachedTemplate:
    digest = verifier.bundle.digest
    if personal and personal.bundle == digest:
        template = verifier.enroll(references, personal=personal.model)
    else:
        template = verifier.enroll(references)
    return CachedTemplate(digest, template.to_bytes(), tuple(map(Trace.of, references)))


def current_template(verifier: Verifier, vault: Vault) -> CachedTemplate:
    """The cached template, remade first if the references or the bundle have changed."""
    customer = vault.customer()  # read every time, so that damage to it never goes unseen
    cached = vault.read("template", CachedTemplate)
    if cached and cached.bundle == verifier.bundle.digest:
        return cached
    try:
        fresh = make_template(verifier, customer.signatures(), customer.personal)
    except UnusableSignature as error:
        # Signing again, which UnusableSignature asks for, would not help.
        raise Conflict(f"this bundle cannot use the references; enrol again: {error}") from None
    vault.write("template", fresh)
    return fresh
