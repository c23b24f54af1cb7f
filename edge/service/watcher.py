"""Notices what other processes do to the store, such as an erasure or an import."""

import asyncio
from contextlib import suppress

from edge.kiosk.kiosk import Kiosk
from edge.service.session_manager import SessionManager
from firmware_bridge import PenproofError

LOOK_EVERY_S = 0.5  # soon enough for a teller, and too seldom to show in an idle kiosk's load


class Watcher:
    """Every change to the store is logged, so the audit log's head is all that needs watching."""

    def __init__(self, kiosk: Kiosk, sessions: SessionManager) -> None:
        self.audit_sequence = 0
        self._kiosk = kiosk
        self._sessions = sessions

    async def run(self) -> None:
        while True:
            with suppress(PenproofError, OSError):  # the health report names these
                await self.look()
            await asyncio.sleep(LOOK_EVERY_S)

    async def look(self) -> None:
        head = await asyncio.to_thread(self._kiosk.store.audit.head)
        if head.sequence != self.audit_sequence:
            await self._sessions.forget_erased()
            self.audit_sequence = head.sequence
            self._sessions.announce()
