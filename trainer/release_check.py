"""Tell from two bundles' recorded figures whether one is clearly worse than the other.

They were measured on different writers, so what is compared is each one's lead over the starter.
"""

import math
from pathlib import Path

from scipy.special import stdtrit

from edge.bundle import MANIFEST, Manifest, read_bundle
from edge.bundle.manifest import BesideStarter, parse_manifest
from edge.errors import FleetError
from edge.fleet.layout import read_contents
from edge.fleet.release import BUNDLE
from trainer.evaluation.comparison import RATE_LABELS
from trainer.export import DEFAULT_OPERATING_POINT
from trainer.thresholds import CONFIDENCE, LIMITS

# In points of percent: a smaller loss is not worth a refusal, however certain it is.
TOLERATED = {
    "skilled_eer": 1.0,
    "random_eer": 0.5,
    "genuine_accepted": 3.0,
    "skilled_accepted": 1.0,
    "random_accepted": 0.05,
}
LEVEL = BesideStarter(bundle=0, starter=0, error=0)


def check_not_worse(folder: Path, repo: Path) -> None:
    """Raise `FleetError` if the bundle in `folder` is clearly worse than the current release."""
    new = read_bundle(folder).manifest
    published = read_contents(repo).files.get(f"{BUNDLE}/{MANIFEST}")
    current = parse_manifest(published) if published else None
    if losses := clear_losses(new, current):
        rival = f"the current release, {current.version}" if current else "the starter"
        raise FleetError(
            f"{new.version} is clearly worse than {rival} ({'; '.join(losses)}); "
            "--allow-worse publishes it all the same"
        )


def clear_losses(new: Manifest, current: Manifest | None = None) -> list[str]:
    """Return a sentence for each rate in which `new` is clearly worse than `current`.

    A current bundle that records no figures, or none at all, counts as level with the starter. Of
    a new one that records none, nothing can be said unless it is the starter.
    """
    record, old_record = new.validation, current.validation if current else None
    if not record and not (old_record and old_record.starter == new.version):
        return []
    new_rates, old_rates = (each.rates if each else {} for each in (record, old_record))
    writers = min(each.writers for each in (record, old_record) if each)
    margin = float(stdtrit(max(writers - 1, 1), CONFIDENCE))
    limits = vars(LIMITS[DEFAULT_OPERATING_POINT])
    # Fewer customers accepted are the price of keeping to the limits on a site's own forgers.
    had_to_tighten = new.calibrated or any(
        name in limits and each.starter > max(limits[name], each.bundle)
        for name, each in new_rates.items()
        if record and record.forgeries == "real"
    )

    losses = []
    for name, tolerated in TOLERATED.items():
        ours, theirs = new_rates.get(name, LEVEL), old_rates.get(name, LEVEL)
        change = (ours.bundle - ours.starter) - (theirs.bundle - theirs.starter)
        if name == "genuine_accepted":
            loss = 0 if had_to_tighten else -change
        else:
            within_limit = name in new_rates and ours.bundle <= limits.get(name, -1)
            loss = 0 if within_limit else change
        if loss > max(tolerated, margin * math.hypot(ours.error, theirs.error)):
            way = "higher" if change > 0 else "lower"
            losses.append(f"{RATE_LABELS[name]}: {loss:.1f} points {way}")
    return losses
