"""The changes that head office makes to its repository. Each one is signed as a new version."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from copy import deepcopy
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from securesystemslib.signer import SSlibKey
from tuf.api.metadata import Root

from edge import Verifier
from edge.bundle import MANIFEST
from edge.errors import FleetError
from edge.fleet.layout import Contents, read_contents, require_repository
from edge.fleet.release import BUNDLE, RELEASE, ROSTER
from edge.fleet.turns import taking_turns
from edge.store.documents import encode
from edge.store.identities import identity_line, parse_identity
from edge.store.ledger import Release
from edge.store.roster import HEAD_OFFICE, Roster
from trainer.fleet.keys import Keys, key_id
from trainer.fleet.signing import signed, write_contents

# A stick can take months to reach a branch.
VALID_DAYS = 365
ROOT_VALID_DAYS = 20 * 365

# The TUF roles of each key. The root key signs only keys, so it can stay in a safe.
ROLES = {"root": ["root"], "release": ["targets", "snapshot", "timestamp"]}


class HeadOffice:
    """A repository and the keys to it."""

    def __init__(self, repo: Path, keys: Keys, valid_days: int = VALID_DAYS) -> None:
        if keys.folder.resolve().is_relative_to(repo.resolve()):
            raise FleetError("the keys must be kept outside the repository, which is public")
        if not 1 <= valid_days <= ROOT_VALID_DAYS:
            raise FleetError(f"a repository is valid for 1 to {ROOT_VALID_DAYS} days")
        self.repo, self._keys, self._valid_days = repo, keys, valid_days

    def init(self, *, protected: bool = False) -> Contents:
        if (self.repo / "metadata").exists() or (self.repo / "targets").exists():
            raise FleetError(f"{self.repo} already holds a repository")
        keys = {job: self._keys.create(job, protected) for job in (*ROLES, HEAD_OFFICE)}
        self._keys.store_key(create=True)
        root = Root(expires=_in_days(ROOT_VALID_DAYS))
        for job in ROLES:
            _appoint(root, job, keys[job])
        roster = Roster().adding(HEAD_OFFICE, identity_line(keys[HEAD_OFFICE].public_key()))
        return self._sign(root, 1, {ROSTER: encode(roster)}, signed(root, [keys["root"]]))

    def publish(self, folder: Path) -> Contents:
        """Make a bundle the next release."""
        verifier = Verifier.load(folder)
        verifier.self_test()
        bundle = verifier.bundle
        parts = {MANIFEST: (folder / MANIFEST).read_bytes(), **bundle.files}
        what = bundle.manifest.version, bundle.digest, tuple(parts)
        with self._changing() as now:
            release = now.release.next(*what) if now.release else Release(1, *what)
            files = {f"{BUNDLE}/{name}": data for name, data in parts.items()}
            files |= {RELEASE: encode(release), ROSTER: now.files[ROSTER]}
            return self._sign(now.root, now.version + 1, files)

    def renew(self) -> Contents:
        """Put off the expiry, and change nothing else."""
        with self._changing() as now:
            return self._sign(now.root, now.version + 1, now.files)

    def add_member(self, name: str, identity: str) -> Contents:
        line = identity_line(parse_identity(identity))
        with self._changing() as now:
            return self._sign_roster(now, now.roster.adding(name, line))

    def revoke_member(self, name: str) -> Contents:
        with self._changing() as now:
            return self._sign_roster(now, now.roster.revoking(name))

    def rotate(self, job: str) -> Contents:
        """Replace a key and revoke the old one. A lost release or head-office key is not needed."""
        with self._changing() as now:
            return self._rotate_identity(now) if job == HEAD_OFFICE else self._rotate_role(now, job)

    def identity(self) -> tuple[Ed25519PrivateKey, Roster]:
        """Head office's key for packs, and the roster to use it with."""
        now = read_contents(self.repo)
        self._key(now.root, "release")  # Proves that the roster is ours, and not a lookalike's.
        public = parse_identity(now.roster.named(HEAD_OFFICE).identity)
        return self._keys.load(HEAD_OFFICE, key_id(public)), now.roster

    def receiving_keys(self) -> tuple[list[Ed25519PrivateKey], Roster]:
        """Return head office's key and those of its earlier ones that are kept, and the roster."""
        current, roster = self.identity()
        keys = [current]
        for member in roster.members:
            if member.name == HEAD_OFFICE and member.revoked:
                with suppress(FleetError):  # it may have been revoked because it was lost
                    keys.append(
                        self._keys.load(HEAD_OFFICE, key_id(parse_identity(member.identity)))
                    )
        return keys, roster

    @contextmanager
    def _changing(self) -> Iterator[Contents]:
        """Two changes at once would take the same version, and one of them would be lost."""
        require_repository(self.repo)
        with taking_turns(self.repo):
            yield read_contents(self.repo)

    def _rotate_identity(self, now: Contents) -> Contents:
        self._key(now.root, "release")  # Proves the passphrase before a key is sealed with it.
        line = identity_line(self._keys.create(HEAD_OFFICE, self._keys.protected).public_key())
        held = HEAD_OFFICE in now.roster.current
        roster = now.roster.revoking(HEAD_OFFICE) if held else now.roster
        return self._sign_roster(now, roster.adding(HEAD_OFFICE, line))

    def _rotate_role(self, now: Contents, job: str) -> Contents:
        signers = [self._key(now.root, "root")]
        key = self._keys.create(job, self._keys.protected)
        root = deepcopy(now.root)
        root.version += 1
        root.expires = _in_days(ROOT_VALID_DAYS)
        _appoint(root, job, key)
        if job == "root":
            signers.append(key)
        return self._sign(root, now.version + 1, now.files, signed(root, signers))

    def _key(self, root: Root, job: str) -> Ed25519PrivateKey:
        """The key for `job`. It must be the only one that `root` names for it."""
        key = self._keys.load(job, root.roles[ROLES[job][0]].keyids[0])
        ours = SSlibKey.from_crypto(key.public_key())
        for role in ROLES[job]:
            if [root.keys.get(keyid) for keyid in root.roles[role].keyids] != [ours]:
                raise FleetError(f"{self.repo} was altered: its root names another {job} key")
        return key

    def _sign_roster(self, now: Contents, roster: Roster) -> Contents:
        return self._sign(now.root, now.version + 1, {**now.files, ROSTER: encode(roster)})

    def _sign(
        self, root: Root, version: int, files: Mapping[str, bytes], signed_root: bytes | None = None
    ) -> Contents:
        contents = Contents(root, version, _in_days(self._valid_days), files)
        write_contents(self.repo, contents, self._key(root, "release"), signed_root)
        return contents


def _appoint(root: Root, job: str, key: Ed25519PrivateKey) -> None:
    for role in ROLES[job]:
        for keyid in list(root.roles[role].keyids):
            root.revoke_key(keyid, role)
        root.add_key(SSlibKey.from_crypto(key.public_key()), role)


def _in_days(days: int) -> datetime:
    return datetime.now(UTC).replace(microsecond=0) + timedelta(days)
