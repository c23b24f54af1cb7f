"""Train hundreds of tiny networks at once. They share their inputs, so a layer is one product."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from edge.arrays import Array

MAX_UNITS = 5
STEPS = 60
RATE = 0.08
DECAY = 0.01


class NetworkBatch(NamedTuple):
    """Each has one layer of tanh units and a logistic output. The last axis counts networks."""

    hidden: Array  # (features + 1, MAX_UNITS, networks), ending with the biases
    output: Array  # (MAX_UNITS + 1, networks), ending with the bias

    def activations(self, inputs: Array) -> Array:
        return np.asarray(np.tanh(np.tensordot(inputs, self.hidden[:-1], 1) + self.hidden[-1]))

    def logits(self, activations: Array) -> Array:
        """(examples, networks): the outputs before the logistic function."""
        return np.asarray((activations * self.output[:-1]).sum(axis=1) + self.output[-1])

    def gradient(self, inputs: Array, genuine: Array, weights: Array) -> "NetworkBatch":
        """Of each network's cross-entropy, with (examples, networks) weights."""
        activations = self.activations(inputs)
        errors = (weights * (expit(self.logits(activations)) - genuine[:, None]))[:, None]
        inner = errors * self.output[:-1] * (1 - activations**2)
        return NetworkBatch(
            np.concatenate([np.tensordot(inputs.T, inner, 1), inner.sum(axis=0, keepdims=True)]),
            np.concatenate([(errors * activations).sum(axis=0), errors.sum(axis=0)]),
        )


def train_networks(
    inputs: Array, genuine: Array, seen: Array, features: Array, units: Array, rng: Generator
) -> NetworkBatch:
    """Full-batch Adam on standardised (examples, features) inputs.

    Each network has its own `units`, and its own columns of the masks `seen` (examples, networks)
    and `features` (features, networks).
    """
    inputs, always = inputs.astype(np.float32), np.ones((1, len(units)), bool)
    live = np.arange(MAX_UNITS)[:, None] < units
    masks = np.vstack([features, always])[:, None] & live, np.vstack([live, always])
    networks = NetworkBatch(*(0.3 * rng.standard_normal(m.shape, np.float32) * m for m in masks))
    # Both classes weigh the same, however few references there are.
    classes = seen & genuine[:, None], seen & ~genuine[:, None]
    weights = np.array([each / each.sum(axis=0) for each in classes], np.float32).mean(axis=0)
    moments = [np.zeros((2, *mask.shape), np.float32) for mask in masks]
    for step in range(1, STEPS + 1):
        rate = RATE * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        slopes = networks.gradient(inputs, genuine, weights)
        for layer, slope, mask, (mean, square) in zip(
            networks, slopes, masks, moments, strict=True
        ):
            slope = slope * mask + DECAY * layer
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope**2 - square)
            layer -= rate * mean / np.sqrt(square + 1e-16)
    return networks
