"""Other choices of references and probes than the protocol's, for experiments."""

from dataclasses import dataclass, replace

import numpy as np

from trainer.corpus import Writer


@dataclass(frozen=True)
class Arrangement:
    """By default the first N genuine signatures enrol, and all the others are probes."""

    references: int = 5
    strangers: int = 0
    draws: int = 0  # repeat this often, with the references drawn at random
    probes: tuple[int, int] | None = None  # only this slice of a writer's series; it never enrols

    def arrange(self, writer: Writer, rng: np.random.Generator) -> Writer:
        """The writer with the references first, and then the probes."""
        series = list(writer.genuine)
        pool = series[: self.probes[0]] if self.probes else series
        if self.draws:
            pool = [pool[index] for index in rng.permutation(len(pool))]
        probes = series[slice(*self.probes)] if self.probes else pool[self.references :]
        return replace(writer, genuine=pool[: self.references] + probes)
