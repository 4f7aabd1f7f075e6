"""The files of the key index. Each is a sorted run of fixed-size records, and then a directory of its buckets.

Keys are evenly spread, so a key's first bits number its bucket, and finding it takes two small reads.
"""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from tempfile import TemporaryFile

import numpy as np

from imgsearch.store.files.folder import Folder, new_path
from imgsearch.store.files.part import Part

_RECORDS_PER_BUCKET = 8
_RECORDS_AT_ONCE = 1 << 20
_OFFSET = np.dtype("<u8")
# So many bytes between two spans are read rather than passed over.
_LOCAL_GAP = 128
_REMOTE_GAP = 1 << 14


def write(folder: Folder, scope: str, records: np.ndarray) -> Part:
    return _write(folder, scope, [records], _bits(len(records)), 0)


def merged(folder: Folder, runs: Sequence[Part], dtype: np.dtype, live: np.ndarray) -> Part:
    """Writes one run with the records of the parts whose ids are `live`. Memory does not grow with the runs."""
    total = sum(run.rows for run in runs)
    cuts = min((total // _RECORDS_AT_ONCE).bit_length(), _bits(total))

    def slices() -> Iterator[np.ndarray]:
        for at in range(1 << cuts):
            records = np.concatenate([_starting(folder, run, dtype, at, cuts) for run in runs])
            yield records[np.isin(records["part"], live)]

    return _write(folder, runs[0].scope, slices(), _bits(total), cuts)


def find(folder: Folder, run: Part, dtype: np.dtype, keys: np.ndarray) -> np.ndarray:
    buckets = np.unique(_first_bits(keys, _bits_of(run, dtype)))
    records = _in_buckets(folder, run, dtype, buckets, buckets + 1)
    return records[np.isin(records["key"], keys)]


def _write(folder: Folder, scope: str, slices: Iterable[np.ndarray], bits: int, cuts: int) -> Part:
    """Each of `slices` has, in any order, the keys whose first `cuts` bits are its number."""
    path = new_path("keys", ".keys")
    rows = 0
    with folder.create(path) as file, TemporaryFile() as directory:
        for at, records in enumerate(slices):
            records = records[records["key"].argsort(kind="stable")]
            buckets = np.arange(at << (bits - cuts), (at + 1) << (bits - cuts))
            starts = rows + np.searchsorted(_first_bits(records["key"], bits), buckets)
            directory.write(starts.astype(_OFFSET).tobytes())
            file.write(records.tobytes())
            rows += len(records)
        directory.write(np.array(rows, _OFFSET).tobytes())
        directory.seek(0)
        shutil.copyfileobj(directory, file)
        return Part("keys", scope, path, rows, file.tell(), checksum=file.checksum)


def _starting(folder: Folder, run: Part, dtype: np.dtype, start: int, cuts: int) -> np.ndarray:
    bits = _bits_of(run, dtype)
    low = start << bits >> cuts
    high = -(-(start + 1) << bits >> cuts)
    records = _in_buckets(folder, run, dtype, np.array([low]), np.array([high]))
    return records[_first_bits(records["key"], cuts) == start]


def _in_buckets(folder: Folder, run: Part, dtype: np.dtype, lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
    """Returns the records from each bucket of `lows` up to that of `highs`, and perhaps some between."""

    def read(base: int, kind: np.dtype, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns the items of these spans, and what to add to each span's start to find it among them."""
        apart = (starts[1:] - ends[:-1]) * kind.itemsize > (_LOCAL_GAP if folder.is_local else _REMOTE_GAP)
        firsts = starts[np.append(True, apart)]
        lasts = ends[np.append(apart, True)]
        spans = zip((base + firsts * kind.itemsize).tolist(), ((lasts - firsts) * kind.itemsize).tolist(), strict=True)
        data = b"".join(folder.read_ranges([(run.path, at, size) for at, size in spans if size]))
        shifts = np.cumsum(lasts - firsts) - lasts
        return np.frombuffer(data, kind), shifts[np.append(0, np.cumsum(apart))]

    offsets, shifts = read(run.rows * dtype.itemsize, _OFFSET, lows, highs + 1)
    return read(0, dtype, offsets[lows + shifts].astype(np.int64), offsets[highs + shifts].astype(np.int64))[0]


def _bits(records: int) -> int:
    return min(30, max(1, (records // _RECORDS_PER_BUCKET).bit_length()))


def _bits_of(run: Part, dtype: np.dtype) -> int:
    return ((run.size - run.rows * dtype.itemsize) // _OFFSET.itemsize - 1).bit_length() - 1


def _first_bits(keys: np.ndarray, bits: int) -> np.ndarray:
    return (keys >> (8 * keys.itemsize - 1 - bits) >> 1).astype(np.int64)
