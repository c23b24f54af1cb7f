"""Check a transaction's evidence from a kiosk, and write a printable report on it.

It checks the kiosk's signature, the audit chain, and that the bundle of that day gives the same
score. Exit status: 0 only if all of it holds, and 2 otherwise.
"""

import argparse
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import load_ssh_private_key

from edge.cli import add_json_option, report
from edge.errors import BadRequest, EvidenceError
from edge.kiosk.evidence_file import open_case
from edge.kiosk.receipts import read_receipt
from edge.policy.transactions import is_final
from edge.store.files import file_digest, make_private_folder, write_private
from edge.store.identities import given_identity, identity_line
from edge.store.roster import Member, Roster
from firmware_bridge.files.inkml import write_inkml
from firmware_bridge.files.iso import write_iso
from trainer.commands._office import given_keys
from trainer.evidence.check import CheckedCase, check_case
from trainer.evidence.report import Circumstances, render
from trainer.fleet.office import HeadOffice


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("evidence", metavar="FILE", type=Path, help="what `penproof evidence` wrote")
    repo = add("repo", metavar="REPO", type=Path, help="the repository, for its roster")
    repo.required = False  # with nargs="?", argparse would allow no option between the two
    add("--keys", metavar="DIR", type=Path, help="the folder of head office's private keys")
    add("--document", metavar="FILE", type=Path, help="check that this is the signed document")
    add("--summary", metavar="TEXT", help="check that this is the signed summary")
    add("--receipt", metavar="FILE", type=Path, help="check that it holds the bank's own receipt")
    add("--report", metavar="FILE", type=Path, help="where to write it (default: FILE.html)")
    add("--ink", metavar="DIR", type=Path, help="also write the ink, as InkML and ISO/IEC 19794-7")
    add("--private-key", metavar="FILE", type=Path, help="with no REPO: the recipient's SSH key")
    add("--kiosk", metavar="KEY", help="with no REPO, or if revoked: the kiosk's identity")
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    keys, roster = _keys_and_roster(args)
    exported, kiosk_key = open_case(args.evidence, keys)
    member = _known_kiosk(kiosk_key, roster, args.kiosk)
    checked = check_case(exported, kiosk_key)
    if args.document:
        checked.compare_document(args.document)
    if args.summary is not None:
        checked.compare_summary(args.summary)
    if args.receipt:
        checked.compare_receipt(read_receipt(args.receipt, kiosk_key))

    circumstances = Circumstances(
        file_name=args.evidence.name,
        file_sha256=file_digest(args.evidence),
        kiosk=member.name if member else None,
        revoked=bool(member and member.revoked),
        document_name=args.document.name if args.document else None,
        summary_compared=args.summary is not None,
        receipt_compared=bool(args.receipt),
    )
    page = _report_path(args)
    write_private(page, render(checked, circumstances).encode(errors="replace"))
    if args.ink:
        _write_ink(checked, args.ink)
    last = checked.receipts[-1]
    facts = {
        "customer": exported.case.customer,
        "transaction": exported.case.transaction,
        "kiosk": member.name if member else last.kiosk,
        "decision": last.decision,
        "final": is_final(last.event, last.decision),
        "attempts": len(checked.attempts),
        "document_compared": bool(args.document),
        "report": str(page),
    }
    unseen = "; no document was compared" if checked.document and not args.document else ""
    report(args, facts, f"the evidence holds{unseen}. The report is {page}")
    return 0


def _keys_and_roster(args: argparse.Namespace) -> tuple[list[Ed25519PrivateKey], Roster]:
    if args.repo and args.keys and not args.private_key:
        return HeadOffice(args.repo, given_keys(args)).receiving_keys()
    if args.private_key and args.kiosk and not (args.repo or args.keys):
        return [_private_key(args.private_key)], Roster()
    raise BadRequest("give either REPO and --keys, or --private-key and --kiosk")


def _private_key(path: Path) -> Ed25519PrivateKey:
    try:
        key = load_ssh_private_key(path.read_bytes(), None)
    except (TypeError, ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PrivateKey):
        raise BadRequest(f"{path} is not an Ed25519 private key from ssh-keygen with no passphrase")
    return key


def _known_kiosk(key: Ed25519PublicKey, roster: Roster, vouched: str | None) -> Member | None:
    member = roster.identified(identity_line(key))
    if vouched:
        if given_identity(vouched) != key:
            raise EvidenceError("another kiosk than the one given with --kiosk signed this")
    elif member is None:
        raise EvidenceError("the kiosk that signed this is not in the roster")
    elif member.revoked:
        raise EvidenceError(
            f"{member.name} signed this, and was revoked; if its key was never in the wrong "
            "hands, say so by giving its identity with --kiosk"
        )
    return member


def _report_path(args: argparse.Namespace) -> Path:
    page: Path = args.report or args.evidence.with_name(f"{args.evidence.name}.html")
    given = filter(None, [args.evidence, args.document, args.receipt, args.private_key])
    if page.exists() and any(map(page.samefile, given)):
        raise BadRequest(f"the report would overwrite {page}; name another file with --report")
    return page


def _write_ink(checked: CheckedCase, folder: Path) -> None:
    make_private_folder(folder)
    for attempt in checked.attempts:
        name = f"attempt-{checked.attempt_numbers[attempt.receipt.sequence]}"
        inks = {f"{name}-reference-{n}": ink for n, ink in enumerate(attempt.references, start=1)}
        for stem, signature in {name: attempt.signature, **inks}.items():
            write_private(folder / f"{stem}.inkml", write_inkml(signature))
            write_private(folder / f"{stem}.iso", write_iso(signature))
