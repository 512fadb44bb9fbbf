"""The component's own tokenizer, which stays with it when it is sourced into another pipeline."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Self

import srsly
from spacy.pipeline import TrainablePipe
from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc
from spacy.training import Example

from ...data.tokenizer import LinearTokenizer, has_fine_rules
from ...model.tok2vec import listens
from .splitting import Cuts, find_cuts, split_tokens

# The name under which the fine tokenizer's rules are saved with the component.
_RULES = "tokenizer"


class OwnTokensPipe(TrainablePipe):
    tokenizer: Any

    def __call__(self, doc: Doc) -> Doc:
        return super().__call__(self.split_tokens(doc))

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        return super().pipe(map(self.split_tokens, stream), batch_size=batch_size)

    def split_tokens(self, doc: Doc) -> Doc:
        """Split another tokenizer's tokens where this component's would, in place."""
        return split_tokens(doc, self._find_cuts(doc))

    def with_own_tokens(self, example: Example) -> Example:
        """Split the tokens in a copy, since other components train on the same Example."""
        if cuts := self._find_cuts(example.predicted):
            return Example(split_tokens(example.predicted.copy(), cuts), example.reference)
        return example

    def _find_cuts(self, doc: Doc) -> Cuts:
        # A listener gets one row per token that its encoder saw, so tokens must not be split.
        if not isinstance(self.tokenizer, Tokenizer) or listens(self.model):
            return {}
        return find_cuts(doc, self.tokenizer)

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        super().to_disk(path, exclude=exclude)
        if rules := self._dump_rules():
            Path(path, _RULES).write_bytes(rules)
        else:
            Path(path, _RULES).unlink(missing_ok=True)

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        data = super().to_bytes(exclude=exclude)
        rules = self._dump_rules()
        return srsly.msgpack_dumps({**srsly.msgpack_loads(data), _RULES: rules}) if rules else data

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        super().from_disk(path, exclude=exclude)
        if Path(path, _RULES).exists():
            self._load_rules(Path(path, _RULES).read_bytes())
        return self

    def from_bytes(self, bytes_data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        super().from_bytes(bytes_data, exclude=exclude)
        if rules := srsly.msgpack_loads(bytes_data).get(_RULES):
            self._load_rules(rules)
        return self

    def _dump_rules(self) -> bytes:
        return self.tokenizer.to_bytes(exclude=["vocab"]) if has_fine_rules(self.tokenizer) else b""

    def _load_rules(self, rules: bytes) -> None:
        # The pipeline's tokenizer loads before its components. If it has fine rules, they win.
        if not has_fine_rules(self.tokenizer):
            self.tokenizer = LinearTokenizer(self.vocab).from_bytes(rules, exclude=["vocab"])
