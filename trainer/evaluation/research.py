"""A verifier for experiments. It scores exactly as a kiosk's does."""

from edge import Signature, Verifier
from edge.bundle import Bundle
from edge.scoring.model import Descriptions
from edge.verifier import Prepared

MOST_REFERENCES = 1000


class ResearchVerifier(Verifier):
    """It takes any number of references, and can remember its work on each signature.

    Verifiers whose bundles describe signatures alike may share one `memory`.
    """

    def __init__(
        self,
        bundle: Bundle,
        operating_point: str | None = None,
        memory: dict[Signature, Descriptions] | None = None,
    ) -> None:
        super().__init__(bundle, operating_point)
        # Alignment measures each reference against the others, so it needs another.
        least = 2 if bundle.manifest.settings.alignment else 1
        self.reference_counts = range(least, MOST_REFERENCES + 1)
        self._memory = memory

    def prepare(self, signature: Signature) -> Prepared:
        if self._memory is None:
            return super().prepare(signature)
        if signature not in self._memory:
            self._memory[signature] = super().prepare(signature).descriptions
        return Prepared(self.bundle.digest, self._memory[signature], signature)
