"""Notices what other processes do to the kiosk: an erasure, an import, a courier's stick."""

import asyncio
from contextlib import suppress

from edge.kiosk.kiosk import Kiosk
from edge.service.session_manager import SessionManager
from edge.store.sync_status import StickProgress, stick_progress
from firmware_bridge import PenproofError

LOOK_EVERY_S = 0.5  # soon enough for a teller, and too seldom to show in an idle kiosk's load


class Watcher:
    """Changes to the store are logged, so it watches the audit log's head and not the store."""

    def __init__(self, kiosk: Kiosk, sessions: SessionManager) -> None:
        self.audit_sequence = 0
        self.stick: StickProgress | None = None
        self._kiosk = kiosk
        self._sessions = sessions

    async def run(self) -> None:
        while True:
            with suppress(PenproofError, OSError):  # the health report names these
                await self.look()
            await asyncio.sleep(LOOK_EVERY_S)

    async def look(self) -> None:
        kiosk = self._kiosk
        sequence, stick = await asyncio.to_thread(
            lambda: (kiosk.store.audit.head().sequence, stick_progress(kiosk.state))
        )
        if sequence != self.audit_sequence:
            await self._sessions.forget_erased()
        if (sequence, stick) != (self.audit_sequence, self.stick):
            self.audit_sequence, self.stick = sequence, stick
            self._sessions.announce()
