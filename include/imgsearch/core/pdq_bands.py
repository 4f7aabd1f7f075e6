"""The bands of PDQ hashes. Only hashes that agree on all the bits of some band are compared."""

import numpy as np

# 24-bit bands that start every 16 bits. With 584 million images a band's bucket holds some 35 of them.
BANDS, BAND_BITS = 16, 24
SKETCH_WORDS = 3


def unhex(values: list[str]) -> np.ndarray:
    """Returns hashes or digests as rows of 32 bytes."""
    return np.frombuffer(bytes.fromhex("".join(values)), np.uint8).reshape(-1, 32)


def buckets(hashes: np.ndarray) -> np.ndarray:
    """Returns the 16 buckets of each hash in turn. The last band runs on into the hash's first byte."""
    starts = hashes.view(">u2").astype(np.uint32) << 8 | np.roll(hashes[:, ::2], -1, axis=1)
    return (np.arange(BANDS, dtype=np.uint32) << BAND_BITS | starts).ravel()


def sketches(hashes: np.ndarray) -> np.ndarray:
    """Returns for each bucket 96 other bits of its hash. Sketches never differ in more bits than their hashes."""
    places = (2 * np.arange(BANDS)[:, None] + 4 + np.arange(4 * SKETCH_WORDS)) % 32
    return np.ascontiguousarray(hashes[:, places]).view("<u4").reshape(-1, SKETCH_WORDS)
