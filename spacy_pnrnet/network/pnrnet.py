"""The whole network: it proposes spans, and then refines them."""

from typing import cast

import torch
from torch import Tensor, nn

from .attribute_head import AttributeHead
from .encoder import TokenEncoder
from .forms import FORMS
from .fragments import FragmentHead
from .heads import Heads
from .matches import MARKS, PLACES, MatchEmbedding
from .proposer import add_classes, count_likely, make_classifier, propose
from .pyramid import span_mask
from .refiner import Refiner, Slots
from .settings import DataSizes, NetworkSettings
from .types import NetworkOutput, WindowBatch, length_mask
from .word_scores import WordHead

_WORD_MATCH_GAIN, _SPAN_MATCH_GAIN = 3, 3


class PnRNet(nn.Module):
    """Run `encoder` over all windows first, since a mention may end in a later one."""

    query_counts: Tensor  # K, by a window's length

    def __init__(self, settings: NetworkSettings, sizes: DataSizes):
        super().__init__()
        self.settings = settings
        self.sizes = DataSizes(
            contextual_width=sizes.contextual_width,
            vector_width=sizes.vector_width,
            labels=sizes.labels,
        )
        form, classes = FORMS[settings.form], sizes.labels + 1
        width, depth = settings.width, settings.decoder_depth
        self.encoder = TokenEncoder(settings, sizes, form.shortcut)
        self.dropout = nn.Dropout(settings.dropout)
        self.pyramid = form.pyramid(width, settings.pyramid_depth)
        self.matches: MatchEmbedding | None = None
        self.word_head: WordHead | None = None
        self.halves = nn.Linear(width, 2 * width) if settings.position_half and depth else None
        self.span_classifier = make_classifier(width, classes)
        counts = [settings.query_count(length) for length in range(settings.max_window_length + 1)]
        self.register_buffer("query_counts", torch.tensor(counts), persistent=False)
        if settings.queries == "learned":
            self.learned_queries = nn.Parameter(torch.randn(counts[-1], width))
        if depth:
            self.refiner = Refiner(
                [form.decoder_layer(settings) for _ in range(depth)],
                [nn.Linear(width, 2 * width) for _ in range(form.key_projections(depth))],
                form.norm(width),
            )
            heads = Heads if settings.queries == "learned" else form.proposal_heads
            left, right = form.boundary(width), form.boundary(width)
            self.heads = heads(left, right, form.norm(width), make_classifier(width, classes))
        self.grow(sizes)

    def grow(self, sizes: DataSizes) -> None:
        """Add any labels, inputs and heads that are new in `sizes`. Existing weights are kept."""
        old, device = self.sizes, self.span_classifier.weight.device
        if count := sizes.labels - old.labels:
            add_classes(self.span_classifier, count)
            if self.settings.decoder_depth:
                self.heads.add_classes(count)
            if self.word_head is not None:
                add_classes(self.word_head.classifier, count)
        if sizes.word_head and not old.word_head:
            self.word_head = WordHead(self.settings.width, sizes.labels + 1)
        if sizes.line_breaks and not old.line_breaks:
            self.encoder.add_line_breaks()
        if sizes.match_labels != old.match_labels:
            self._grow_matches(len(sizes.match_labels))
        if sizes.fragments and not old.fragments:
            self.heads.fragments = FragmentHead(self.settings.width)
        if sizes.attributes != old.attributes:
            self.heads.attributes = self.heads.attributes or AttributeHead(self.settings.width)
            self.heads.attributes.grow(sizes.attributes)
        self.sizes = sizes
        self.to(device).train(self.training)

    def _grow_matches(self, labels: int) -> None:
        word_marks, word_width = len(PLACES) * len(MARKS), self.encoder.input_width
        words = self.encoder.matches or MatchEmbedding(word_marks, word_width, _WORD_MATCH_GAIN)
        spans = self.matches or MatchEmbedding(len(MARKS), self.settings.width, _SPAN_MATCH_GAIN)
        words.grow(labels)
        spans.grow(labels)
        self.encoder.matches, self.matches = words, spans

    def forward(
        self,
        tokens: Tensor,
        batch: WindowBatch,
        span_matches: Tensor | None = None,
        *,
        every_layer: bool,
    ) -> NetworkOutput:
        """tokens: [T, d], from `encoder`, span_matches: [T, L, M, marks], if it reads a lexicon.

        Without `every_layer`, only the last layer predicts.
        """
        settings = self.settings
        size, reach = batch.mask.shape[1], batch.reach_mask.shape[1]
        base = self.dropout(batch.take(tokens, size + settings.pyramid_depth - 1))
        spans = self.pyramid(base)
        if self.matches is not None:
            if span_matches is None:
                raise ValueError("The network was built to read a lexicon's matches.")
            spans = spans + self.matches(batch.take(span_matches, size).transpose(1, 2))
        mask = span_mask(batch, settings.pyramid_depth)
        if self.halves is not None:
            spans = self.halves(spans)
        span_logits = self.span_classifier(spans[..., : settings.width])

        query_counts = self.query_counts[batch.mask.sum(1)]
        if settings.queries == "proposals":
            query_counts = query_counts.minimum(mask.sum((1, 2)))
            if settings.min_proposal_score and not self.training:
                likely = count_likely(span_logits, mask, settings.min_proposal_score)
                query_counts = query_counts.minimum(likely)
        # On a GPU, pad K: masked queries cost less than a device synchronisation to read it.
        is_exact = tokens.is_cpu and not self.training
        most = cast(int, query_counts.max().item()) if is_exact else settings.query_count(size)
        if torch.compiler.is_exporting():  # Export requires this, but the graph works for 1 too.
            torch._check(most > 1)
        if settings.queries == "learned":
            proposals, places = None, torch.arange(most, device=mask.device)
            queries = self.learned_queries[places].expand(len(mask), -1, -1)
        else:
            queries, proposals = propose(spans, span_logits, mask, most)
        query_mask = length_mask(query_counts, queries.shape[1])

        layers = []
        if settings.decoder_depth:
            levels = settings.pyramid_depth if settings.keys == "spans" else 1
            keys = self._slots(spans[:, :levels].flatten(1, 2), mask[:, :levels].flatten(1))
            states = self.refiner(self._slots(queries, query_mask), keys)
            states = states if every_layer else states[-1:]
            layers = self.heads(states, batch.take(tokens, reach), batch, proposals)
        words = None if self.word_head is None else self.word_head(base[:, :size])
        return NetworkOutput(batch, span_logits, mask, query_mask, proposals, layers, words)

    def _slots(self, features: Tensor, mask: Tensor) -> Slots:
        """features: [B, X, d], or [B, X, 2d] with a position half, mask: [B, X]."""
        if features.shape[2] == self.settings.width:
            return Slots(features, None, mask)
        content, positions = features.chunk(2, dim=-1)
        return Slots(content, positions, mask)
