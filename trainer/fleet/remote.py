"""The same round trip as a stick's, with the kiosks that SSH can reach."""

import tempfile
import threading
import zipfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from edge.errors import FleetError
from edge.fleet.mailbox import FOR_KIOSK, FOR_OFFICE, Mailbox
from edge.store.folder import scratch
from trainer.fleet.inventory import InventoryEntry
from trainer.fleet.relay import ALWAYS_BACKED_UP_BYTES, Relay
from trainer.fleet.ssh import Ssh


def exchange_over_ssh(
    relay: Relay, entries: Sequence[InventoryEntry], ssh: Ssh, parallel: int
) -> None:
    """Exchange with each kiosk twice, so that what one gives in the first turn reaches the rest."""
    one_at_a_time = threading.Lock()

    def exchange(entry: InventoryEntry, backup_up_to_bytes: int) -> bool:
        with (
            relay.round(entry.name).noting_failure(),
            tempfile.TemporaryFile(dir=folder) as request,
            tempfile.TemporaryFile(dir=folder) as answer,
        ):
            kiosk = relay.kiosk(entry.name)
            mailbox = Mailbox(folder / kiosk.id)
            mailbox.folder.mkdir(exist_ok=True)
            with one_at_a_time:
                relay.fill(kiosk, mailbox, backup_up_to_bytes)
                mailbox.zip_into(request, FOR_KIOSK)
                mailbox.remove(*FOR_KIOSK)
            ssh.run(entry, request, answer)
            if not zipfile.is_zipfile(answer):
                raise FleetError("its answer is cut short, or its Penproof is too old to sync")
            with one_at_a_time, zipfile.ZipFile(answer) as archive:
                mailbox.unzip_from(archive, FOR_OFFICE)
                relay.empty(kiosk, mailbox, relay.office)
            return True
        return False

    with scratch(relay.store.state) as folder:
        pool = ThreadPoolExecutor(parallel)
        try:
            for limit in (ALWAYS_BACKED_UP_BYTES, 0):
                reached = list(pool.map(exchange, entries, [limit] * len(entries)))
                entries = [entry for entry, ok in zip(entries, reached, strict=True) if ok]
        finally:
            # Ctrl-C must stop the run, not let the queue drain.
            pool.shutdown(cancel_futures=True)
