"""Keeping the acknowledgements between members in the store, around each pack of changes."""

from collections.abc import Iterator

from edge.fleet.local_member import LocalMember
from edge.policy import acknowledgements as rules
from edge.policy.acknowledgements import Cover, Peer
from edge.policy.changes import part_changed
from edge.policy.records import Record
from edge.store.customers import Stored
from edge.store.roster import HEAD_OFFICE, Member
from edge.store.store import Store


def begin_pack(store: Store, receiver: Member) -> tuple[Peer, Cover]:
    """Give the next pack its mark. That is saved first, so no pack bears a mark unknown here."""
    with store.transaction():
        life, held = store.recovery.incarnation(), store.peers.get(receiver.peer_name)
        peer, cover = rules.sending(
            held, life.id, store.customers.last_change(), behind=life.behind
        )
        store.peers.put(receiver.peer_name, peer)
    return peer, cover


def unacknowledged(store: Store, receiver: Member, peer: Peer) -> Iterator[tuple[Stored, Record]]:
    """Yield each record that the receiver may lack some of, with that part of it."""
    since, name = peer.acknowledged.change if peer.acknowledged else 0, receiver.peer_name
    for changed in store.customers.changed_since(since):
        stored = changed.stored
        news = [
            change
            for change in stored.header.changes
            if change.number > since
            and (change.heard_from != name or change.number <= peer.return_until)
        ]
        if news:
            yield stored, part_changed(stored.record, news)
        elif not stored.header.changes:  # they were lost with a damaged header
            yield stored, stored.record


def before_records(store: Store, sender: Member, cover: Cover, actor: str) -> str | None:
    """Take a pack's acknowledgement. Return who need not be sent its records, if anyone."""
    with store.transaction():
        peer = store.peers.get(sender.peer_name)
        if rules.is_late(peer, cover):
            return None  # its sender may since have lost them
        life, assumed = store.recovery.incarnation(), cover.assumes
        # After a restore that it knows of, a store expects to hear of marks that it has lost.
        unawares = assumed and (assumed.incarnation == life.id or not life.restore_entry)
        if assumed and unawares and rules.has_lost(peer, assumed):
            detail = f"{sender.name} has had a pack that this store does not know of"
            store.recovery.fall_behind(actor=actor, detail=detail)
        store.peers.put(sender.peer_name, rules.hearing(peer, cover, store.customers.last_change()))
    return sender.peer_name


def after_records(local: LocalMember, sender: Member, cover: Cover) -> bool:
    """Acknowledge a pack. Say whether it proves that this member has all that it had lost."""
    store = local.store
    with store.transaction():
        peer = store.peers.get(sender.peer_name)
        if not rules.leaves_no_gap(peer, cover):
            return False
        if cover.marks[-1] not in peer.taken and not cover.sender_behind:
            store.activity.note_news()
        store.peers.put(sender.peer_name, rules.taking(peer, cover))
        life = store.recovery.incarnation().id
        if local.member.name == HEAD_OFFICE:
            # Each kiosk may hold what no other does.
            kiosks = local.roster.kiosks
            return all(store.peers.get(kiosk.peer_name).complete_in == life for kiosk in kiosks)
        has_seen_us = cover.assumes is not None and cover.assumes.incarnation == life
        return has_seen_us and not (cover.sender_behind or rules.is_late(peer, cover))
