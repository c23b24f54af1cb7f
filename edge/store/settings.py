"""The one configuration file, which every command and the daemon read from the state folder."""

from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from edge.errors import BadRequest, SettingsError
from edge.policy.texts import CONSENT
from firmware_bridge.capture.settings import PenSettings, TabletModel

SETTINGS_FILE = "penproof.toml"

Port = Annotated[int, Meta(ge=0, le=65535)]


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class PolicySettings(Section, frozen=True):
    update_templates: bool = True
    references: Annotated[int, Meta(ge=3, le=7)] = 5  # asked for by a guided enrolment
    referral_days: Annotated[float, Meta(gt=0, le=365)] = 7


class SourceSettings(Section, frozen=True):
    """Where the daemon takes ink from. Whoever can use the last two can send any ink."""

    tablet: bool = True
    browser: bool = False
    browser_model: TabletModel | None = None  # what takes the browser's ink; see docs/devices.md
    upload: bool = False


class ScreenSettings(Section, frozen=True):
    self_service: bool = False  # a customer may type an ID and sign, with no teller
    timeout_s: Annotated[float, Meta(gt=0, le=3600)] = 60  # for each signature
    texts: str | None = None  # a translation of the screen's texts.json


class ConsoleSettings(Section, frozen=True):
    texts: str | None = None  # a translation of the console's texts.json


class ClockSettings(Section, frozen=True):
    rtc: bool = False  # a battery clock is fitted, so a confirmed time outlives a reboot


class EvidenceSettings(Section, frozen=True):
    keep_days: Annotated[float, Meta(ge=0, le=36_500)] = 400  # with 0, none is kept
    recipient: str | None = None  # an ssh-ed25519 line, in place of head office's


class PrivacySettings(Section, frozen=True):
    consent: str | None = None  # what a customer agrees to before enrolling
    idle_days: Annotated[float, Meta(gt=0, le=36_500)] | None = None

    def __post_init__(self) -> None:
        try:
            if self.consent is not None:
                CONSENT.check(self.consent)
        except BadRequest as error:
            raise ValueError(error) from None


class ServiceSettings(Section, frozen=True):
    host: str = "127.0.0.1"
    port: Port = 8470
    branch_host: str | None = None
    branch_port: Port = 8471
    certificate: str | None = None
    private_key: str | None = None
    allow: tuple[str, ...] = ()  # addresses and networks that may reach the branch port
    names: tuple[str, ...] = ()  # host names under which they reach it


class Settings(Section, frozen=True):
    key_file: str | None = None
    operating_point: str | None = None
    policy: PolicySettings = PolicySettings()
    sources: SourceSettings = SourceSettings()
    pen: PenSettings = PenSettings()
    screen: ScreenSettings = ScreenSettings()
    console: ConsoleSettings = ConsoleSettings()
    clock: ClockSettings = ClockSettings()
    evidence: EvidenceSettings = EvidenceSettings()
    privacy: PrivacySettings = PrivacySettings()
    service: ServiceSettings = ServiceSettings()


def load_settings(state: Path) -> Settings:
    """Read the state folder's settings. Paths in them are relative to that folder."""
    path = state / SETTINGS_FILE
    # A link to a missing file is an error: falling back would change the policy in silence.
    if not path.exists() and not path.is_symlink():
        return Settings()
    try:
        return msgspec.toml.decode(path.read_text(encoding="utf-8-sig"), type=Settings)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise SettingsError(f"{path}: {str(error).replace('`$.', '`')}") from None
