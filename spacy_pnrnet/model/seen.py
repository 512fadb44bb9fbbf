"""The documents that a component was trained on, so that scores can leave them out."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy
import srsly
from thinc.api import deserialize_attr, serialize_attr

from ..util.digests import DIGEST_BYTES, text_digest
from ..util.fingerprints import CopyIndex, hash_runs


class Digests(set[bytes]):
    """Saved with the model, as one of its attrs."""


class Fingerprints(set[bytes]):
    """The same, for finding near-copies."""


class SeenTexts:
    """`text in seen` is true for a text that these components were trained on, or a near-copy."""

    def __init__(self, components: Iterable[Any]):
        self.digests, self.fingerprints = Digests(), Fingerprints()
        for component in components:
            self.digests |= component.trained_on
            self.fingerprints |= component.fingerprints

    def __bool__(self) -> bool:
        return bool(self.digests)

    def __contains__(self, text: str) -> bool:
        if text_digest(text) in self.digests:
            return True
        return bool(self.fingerprints and self._index.find(hash_runs(text)))

    @cached_property
    def _index(self) -> CopyIndex:
        return CopyIndex([numpy.frombuffer(each, "<u4") for each in sorted(self.fingerprints)])


@serialize_attr.register(Digests)
def _dump_digests(_: Digests, digests: Digests, name: str, model: object) -> bytes:
    return b"".join(sorted(digests))


@deserialize_attr.register(Digests)
def _load_digests(_: Digests, data: bytes, name: str, model: object) -> Digests:
    return Digests(data[i : i + DIGEST_BYTES] for i in range(0, len(data), DIGEST_BYTES))


@serialize_attr.register(Fingerprints)
def _dump_fingerprints(_: Fingerprints, found: Fingerprints, name: str, model: object) -> bytes:
    return srsly.msgpack_dumps(sorted(found))


@deserialize_attr.register(Fingerprints)
def _load_fingerprints(_: Fingerprints, data: bytes, name: str, model: object) -> Fingerprints:
    return Fingerprints(srsly.msgpack_loads(data))
