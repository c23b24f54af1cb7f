"""Format 1 left the scorers' constants in the code. These are the values that they had there."""

from typing import Any

_SPREAD = {"spread_references": 5, "spread_power": 0.25}
CONSTANTS: dict[str, dict[str, Any]] = {
    "trajectory": {
        "min_lift_s": 0.01,
        "max_rest_s": 0.2,
        "max_samples": 2000,
        "slack_s": 0,
        "marks": None,
    },
    "ivector": _SPREAD | {"features": "local", "frame_step": 1, "quick": False},
    "alignment": _SPREAD
    | {
        "graph": "warping.onnx",
        "pressure_spread_power": 0.75,
        "softening": 0.2,
        "stride": 2,
        "slides": 1,
        "least_spread": 0,
        "max_slide": 1.5,
        "slide_damping": 0.1,
        "averaging_passes": 2,
        "measures": [
            *("distance", "shape", "speed", "speed_detail", "effort", "timing", "rhythm"),
            *("pressure", "pressure_change"),
        ],
        "measuring": {
            "bridge_weight": 0.02,
            "shape_floor": 0.2,
            "floor": 0.005,
            "trend_samples": 17,
            "timing_span": 2,
            "rhythm_span": 8,
        },
        "max_extra_share": 0,
        "pressure_from_some": False,
    },
    "habits": {
        "habits": ["ink_time", "air_time", "agility", "sharpness", "speed_range", "turning"],
        "softening": 0.2,
        "air_floor_s": 0.3,
        "floor": 1e-3,
    },
    "whole": {"spread_references": 5, "variance_by_size": False},
}


def upgrade(manifest: dict[str, Any]) -> dict[str, Any]:
    """Say in the current format what a manifest of format 1 means."""
    settings = {"usual_references": 5, "newest_weight": 0, **manifest["settings"]}
    settings["trajectory"] = settings.pop("trace", {})
    for name, constants in CONSTANTS.items():
        if settings.get(name) is not None:
            settings[name] = constants | settings[name]
    return manifest | {"format": 2, "settings": settings}
