import numpy as np
import pytest

from kpquery.index.bitset import Bitset


@pytest.mark.parametrize("size", [1000, 5 * 65_536 - 1, 5 * 65_536, 4_500_000])
def test_positions_equal_nonzero_at_every_density(size):
    rng = np.random.default_rng(size)
    # Each block is a Roaring container; 1/16 is where its representation changes.
    densities = rng.choice([0, 0.001, 1 / 16, 0.5, 1], size // 65_536 + 1).repeat(65_536)
    mask = rng.random(size) < densities[:size]
    mask[:65_536] = np.arange(min(size, 65_536)) % 16 == 0
    positions = Bitset.from_mask(mask).to_positions(1 << 33)
    assert np.array_equal(positions, mask.nonzero()[0] + (1 << 33))
