"""What two members know of each other's progress, so that a pack need hold only changes.

Each pack of changes has a mark of its own, which stands for all that its sender had changed by
then. Members acknowledge marks, never change numbers: a store that was restored, or copied back by
hand, uses its numbers a second time, but it does not know the marks that it has lost.
"""

import secrets
from collections.abc import Iterable
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

# When more packs in a row than this are lost, the only cost is that more is sent.
SENT_KEPT = 64
RECEIVED_KEPT = 2 * SENT_KEPT


class Mark(Struct, frozen=True, array_like=True):
    incarnation: str
    serial: Annotated[int, Meta(ge=0, lt=2**62)]
    nonce: str


class Checkpoint(Struct, frozen=True, array_like=True):
    mark: Mark
    change: int


class Cover(Struct, frozen=True):
    """The cover note of a pack of changes."""

    # The sender's latest marks for this receiver. The last is this pack's.
    marks: Annotated[tuple[Mark, ...], Meta(min_length=1, max_length=SENT_KEPT)]
    # The pack holds what changed after this mark, or everything.
    base: Mark | None
    # It leaves out what the receiver itself has sent, up to this mark of the receiver's.
    assumes: Mark | None
    # The acknowledgement: the receiver's marks up to which the sender has everything.
    taken: Annotated[tuple[Mark, ...], Meta(max_length=RECEIVED_KEPT)]
    sender_behind: bool


class Peer(Struct, frozen=True):
    """What this member knows of another."""

    sent: tuple[Checkpoint, ...] = ()
    acknowledged: Checkpoint | None = None
    heard: tuple[Mark, ...] = ()  # the last is that of its newest pack
    taken: tuple[Mark, ...] = ()
    # It may have lost what it sent before this change of ours, so that goes back to it too.
    return_until: int = 0
    # The incarnation of ours that it has seen, and has then sent everything.
    complete_in: str | None = None

    @property
    def checkpoints(self) -> tuple[Checkpoint, ...]:
        return (self.acknowledged, *self.sent) if self.acknowledged else self.sent

    def knows(self, mark: Mark) -> bool:
        return any(checkpoint.mark == mark for checkpoint in self.checkpoints)


def sending(peer: Peer, incarnation: str, last_change: int, *, behind: bool) -> tuple[Peer, Cover]:
    """Return the peer as it must be saved before a pack leaves, and that pack's cover note."""
    serial = peer.sent[-1].mark.serial + 1 if peer.sent else 1
    checkpoint = Checkpoint(Mark(incarnation, serial, secrets.token_hex(8)), last_change)
    peer = replace(peer, sent=(*peer.sent, checkpoint)[-SENT_KEPT:])
    if not peer.heard:
        peer = replace(peer, return_until=last_change)
    return peer, Cover(
        marks=tuple(each.mark for each in peer.sent),
        base=peer.acknowledged.mark if peer.acknowledged else None,
        assumes=peer.heard[-1] if peer.heard else None,
        taken=peer.taken,
        sender_behind=behind,
    )


def is_late(peer: Peer, cover: Cover) -> bool:
    """Whether a newer pack has come already. A late one's records count, but not its cover note."""
    return cover.marks[-1] in peer.heard[:-1]


def hearing(peer: Peer, cover: Cover, last_change: int) -> Peer:
    """Believe the cover note of a pack that is not late. This is saved before its records are.

    The acknowledgement may go down. That is how a restored member gets again what it has lost.
    """
    newest = peer.heard[-1] if peer.heard else None
    unbroken = newest in cover.marks and newest.incarnation == cover.marks[-1].incarnation
    confirmed = [checkpoint for checkpoint in peer.checkpoints if checkpoint.mark in cover.taken]
    return replace(
        peer,
        acknowledged=confirmed[-1] if confirmed else None,
        heard=_with_newest(peer.heard, cover.marks),
        return_until=peer.return_until if unbroken else last_change,
    )


def leaves_no_gap(peer: Peer, cover: Cover) -> bool:
    """Whether this member holds all that the pack leaves out."""
    has_base = cover.base is None or cover.base in peer.taken
    return has_base and (cover.assumes is None or peer.knows(cover.assumes))


def taking(peer: Peer, cover: Cover) -> Peer:
    """Acknowledge a pack that leaves no gap. This is saved after all of its records are."""
    marks = (cover.base, *cover.marks) if cover.base else cover.marks
    peer = replace(peer, taken=_with_newest(peer.taken, marks))
    if cover.assumes and not is_late(peer, cover):
        peer = replace(peer, complete_in=cover.assumes.incarnation)
    return peer


def has_lost(peer: Peer, mark: Mark) -> bool:
    """Whether this member once sent a mark of which it should still know, and does not."""
    forgotten_in_time = len(peer.sent) == SENT_KEPT and mark.serial < peer.sent[0].mark.serial
    return not (peer.knows(mark) or forgotten_in_time)


def _with_newest(marks: Iterable[Mark], newest: tuple[Mark, ...]) -> tuple[Mark, ...]:
    return (*(mark for mark in marks if mark not in newest), *newest)[-RECEIVED_KEPT:]
