"""The files that the first release made, which every later one must open."""

import json
from pathlib import Path

MADE = Path(__file__).parents[1] / "tests" / "first_release" / "made"
FACTS = json.loads((MADE / "facts.json").read_text())
