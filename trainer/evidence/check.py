"""Checking that all that a file of evidence states holds together, and scoring its ink again."""

import hashlib
import tempfile
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from edge import Verifier
from edge.bundle import MANIFEST, read_bundle
from edge.bundle.manifest import parse_manifest
from edge.bundle.self_test import TOLERANCE
from edge.errors import EvidenceError
from edge.kiosk.evidence_file import ExportedCase
from edge.kiosk.receipts import Receipt, check_receipt
from edge.policy.evidence import Case, KeptAttempt, decode_attempt, ink_digest, part_name
from edge.policy.ink import Ink
from edge.policy.texts import SUMMARY, text_digest
from edge.policy.transactions import is_final
from edge.scoring.differences import Differences
from edge.store.audit import Link, read_link
from edge.store.files import file_digest
from firmware_bridge import Signature

LENIENCY = ("reject", "refer", "accept")


@dataclass(frozen=True, repr=False)
class CheckedAttempt:
    receipt: Receipt
    kept: KeptAttempt
    signature: Signature
    references: list[Signature]  # the enrolment's, and then the updates
    verifier: Verifier
    rescored: float
    differences: Differences | None


@dataclass(frozen=True, repr=False)
class CheckedCase:
    exported: ExportedCase
    receipts: list[Receipt]
    attempts: list[CheckedAttempt]

    @property
    def summary(self) -> str | None:
        return self.attempts[0].kept.summary

    @property
    def document(self) -> str | None:
        return self.receipts[0].document_sha256

    @property
    def attempt_numbers(self) -> dict[int, int]:
        """The number by which people know each attempt, from 1, by its audit entry's."""
        attempts = (receipt for receipt in self.receipts if receipt.event == "verified")
        return {receipt.sequence: number for number, receipt in enumerate(attempts, start=1)}

    def compare_document(self, path: Path) -> None:
        """Raise EvidenceError unless this is the document that was signed."""
        digest = file_digest(path)
        _require(self.document is not None, "the transaction was signed without any document")
        _require(digest == self.document, f"{path} is not the document that was signed")

    def compare_summary(self, summary: str) -> None:
        """Raise EvidenceError unless this is, to the letter, the summary that was signed."""
        _require(self.summary is not None, "the transaction was signed without any summary")
        _require(summary == self.summary, "that is not the summary that was signed")

    def compare_receipt(self, receipt: Receipt) -> None:
        """Raise EvidenceError unless the evidence holds a receipt that the bank got on the day."""
        _require(
            receipt in self.receipts,
            f"the evidence lacks that receipt, number {receipt.sequence}: it is of another "
            "transaction, or the kiosk's log has been restored or rewritten since",
        )


def check_case(exported: ExportedCase, kiosk_key: Ed25519PublicKey) -> CheckedCase:
    """Check the receipts, the audit chain and every attempt. Raises PenproofError if one fails."""
    case = exported.case
    receipts = [check_receipt(receipt, kiosk_key) for receipt in case.receipts]
    kept = [receipt for receipt in receipts if receipt.sequence in case.attempts]
    _require(0 < len(kept) == len(case.attempts), "it lacks an attempt or an attempt's receipt")
    _check_one_transaction(case, receipts)
    links = _check_chain(case.links, receipts)
    attempts = [_check_attempt(exported, each, links[each.audit_head]) for each in kept]
    return CheckedCase(exported, receipts, attempts)


def _check_one_transaction(case: Case, receipts: list[Receipt]) -> None:
    first = receipts[0]
    for receipt in receipts:
        names = (receipt.customer, receipt.transaction)
        _require(
            [unicodedata.normalize("NFC", name or "") for name in names]
            == [case.customer, case.transaction],
            f"receipt {receipt.sequence} is of another customer or transaction",
        )
        _require(
            (receipt.summary_sha256, receipt.document_sha256)
            == (first.summary_sha256, first.document_sha256),
            f"receipt {receipt.sequence} is for another summary or document",
        )
        _require(
            receipt == receipts[-1] or not is_final(receipt.event, receipt.decision),
            f"the transaction went on after its final decision, receipt {receipt.sequence}",
        )


def _check_chain(stored: tuple[bytes, ...], receipts: list[Receipt]) -> dict[str, Link]:
    """Return the receipts' entries by their hashes, if one unbroken chain holds them in order."""
    heads = [receipt.audit_head for receipt in receipts]
    links: dict[str, Link] = {}
    reached = None
    for data in stored:
        link, link_hash = read_link(data)
        _require(reached in (None, link.previous), "its audit chain is broken")
        reached = link_hash
        if reached in heads:
            links[reached] = link
    _require(list(links) == heads, "its audit chain does not hold each receipt's entry, in order")
    for receipt, link in zip(receipts, links.values(), strict=True):
        facts = ("event", "actor", "decision", "source", "bundle", "operating_point", "threshold")
        _require(
            all(getattr(link, fact) == getattr(receipt, fact) for fact in facts),
            f"receipt {receipt.sequence} contradicts its audit entry",
        )
    return links


def _check_attempt(exported: ExportedCase, receipt: Receipt, link: Link) -> CheckedAttempt:
    name, parts = f"attempt {receipt.sequence}", exported.case.parts
    encoded = exported.case.attempts[receipt.sequence]
    _require(
        part_name(encoded).hex() == link.evidence_sha256,
        f"{name} is not what the audit log recorded",
    )
    kept = decode_attempt(encoded)
    _require(
        all(part_name(parts.get(part, b"")) == part for part in kept.parts),
        f"the ink or a reference of {name} is missing or altered",
    )
    signature, *references = (
        Ink(parts[part]).signature() for part in (kept.ink, *kept.references, *kept.updates)
    )
    _require(ink_digest(signature) == receipt.ink_sha256, f"{name} is not its receipt's ink")
    _require(
        text_digest(kept.summary) == receipt.summary_sha256, f"{name} lacks its receipt's summary"
    )
    if kept.summary is not None:
        SUMMARY.check(kept.summary)

    verifier = _verifier(exported, receipt)
    template = verifier.enroll(references, parts[kept.personal] if kept.personal else None)
    rescored = verifier.verify(template, signature).score
    _require(
        abs(rescored - kept.score) <= TOLERANCE,
        f"{name} scores {rescored:.2f} here, and the kiosk recorded {kept.score:.2f}",
    )
    # A kiosk may be stricter than the score, as with a replay, but never more lenient.
    earned = verifier.thresholds.decide(kept.score)
    _require(
        receipt.threshold == verifier.thresholds.accept
        and receipt.decision in LENIENCY[: LENIENCY.index(earned) + 1],
        f"the decision on {name} does not follow from its score and its bundle's thresholds",
    )
    differences = verifier.differences(template, signature)
    return CheckedAttempt(receipt, kept, signature, references, verifier, rescored, differences)


def _verifier(exported: ExportedCase, receipt: Receipt) -> Verifier:
    files = exported.bundles.get(receipt.bundle or "", {})
    _require(
        hashlib.sha256(files.get(MANIFEST, b"")).hexdigest() == receipt.bundle,
        f"it lacks the bundle that receipt {receipt.sequence} names",
    )
    with tempfile.TemporaryDirectory() as folder:
        # Only the manifest's names, which cannot lead out of the folder.
        for name in (MANIFEST, *parse_manifest(files[MANIFEST]).files):
            Path(folder, name).write_bytes(files.get(name, b""))
        verifier = Verifier(read_bundle(Path(folder)), receipt.operating_point)
    verifier.self_test()
    return verifier


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise EvidenceError(f"the evidence does not hold: {otherwise}")
