"""The documents that a component has learned from, which no score should count unannounced."""

from thinc.api import deserialize_attr, serialize_attr

from ..util.digests import DIGEST_BYTES


class Digests(set[bytes]):
    """Saved with the model, as one of its attrs."""


@serialize_attr.register(Digests)
def _to_bytes(_: Digests, digests: Digests, name: str, model: object) -> bytes:
    return b"".join(sorted(digests))


@deserialize_attr.register(Digests)
def _from_bytes(_: Digests, data: bytes, name: str, model: object) -> Digests:
    return Digests(data[i : i + DIGEST_BYTES] for i in range(0, len(data), DIGEST_BYTES))
