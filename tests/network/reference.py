"""The paper's equations, written literally: one window at a time, with loops and no padding.

It shares only the weights with the network under test.
"""

import itertools
import math

import torch
from torch.nn import functional


def lstm_pass(lstm, inputs):
    hidden = cell = torch.zeros(lstm.hidden_size)
    states = []
    for x in inputs:
        gates = (
            lstm.weight_ih_l0 @ x + lstm.bias_ih_l0 + lstm.weight_hh_l0 @ hidden + lstm.bias_hh_l0
        )
        i, f, g, o = gates.chunk(4)
        cell = f.sigmoid() * cell + i.sigmoid() * g.tanh()
        hidden = o.sigmoid() * cell.tanh()
        states.append(hidden)
    return states


def bilstm(module, states):
    for forwards, backwards in zip(module.forwards, module.backwards, strict=True):
        pairs = zip(
            lstm_pass(forwards, states), lstm_pass(backwards, states[::-1])[::-1], strict=True
        )
        states = [torch.cat(pair) for pair in pairs]
    return states


def encode(encoder, inputs, window):
    """Equation 1."""

    def hashed(embedding, value):
        table = embedding.table.weight
        return table[int(value) % len(table)] + table[(int(value) >> 32) % len(table)]

    embedded = []
    for i in range(window.start, window.start + window.length):
        spelling = inputs.spellings[inputs.spelling_ids[i]].tolist()
        characters = [encoder.characters.table.weight[c] for c in spelling if c]
        parts = [
            inputs.contextual[i],
            inputs.vectors[i],
            hashed(encoder.pos, inputs.pos_hashes[i]),
            torch.stack(bilstm(encoder.characters.lstm, characters)).mean(0),
            hashed(encoder.shapes, inputs.shape_hashes[i]),
        ]
        embedded.append(torch.cat(parts))
    states = bilstm(encoder.lstm, embedded)
    if encoder.shortcut is None:
        return states
    return [state + encoder.shortcut(x) for state, x in zip(states, embedded, strict=True)]


def span_features(network, tokens, window):
    """Equation 2, by (first, last) token. `tokens` are those of the window's reach."""
    pyramid, anchored = network.pyramid, network.settings.form == "anchored"
    if anchored:
        tokens = [pyramid.token_norm(token) for token in tokens]

    def h(length, i):
        if length == 1:
            return tokens[i]
        merged = pyramid.merge(torch.cat([h(length - 1, i), h(length - 1, i + 1)]))
        return pyramid.activation[1](functional.gelu(merged)) if anchored else merged

    features = {}
    for length in range(1, network.settings.pyramid_depth + 1):
        for i in range(min(window.length, window.reach - length + 1)):
            feature = h(length, i)
            if anchored:
                first, last = pyramid.first(tokens[i]), pyramid.last(tokens[i + length - 1])
                feature = feature + first + last + first * last + pyramid.lengths[length - 1, 0]
                feature = pyramid.output[1](functional.gelu(feature))
            features[i, i + length - 1] = feature
    return features


def attention(module, memory, queries, keys, query_positions, key_positions):
    def part(vector, head):
        return vector.chunk(module.heads)[head]

    pairs = [
        (memory(key + position).chunk(2)[0], memory(key).chunk(2)[1])
        for key, position in zip(keys, key_positions, strict=True)
    ]
    results = []
    for query in queries + query_positions:
        heads = []
        for head in range(module.heads):
            probe = part(module.query(query), head)
            logits = torch.stack([probe @ part(key, head) for key, _ in pairs])
            shares = (logits / math.sqrt(len(probe))).softmax(0)
            heads.append(sum(s * part(v, head) for s, (_, v) in zip(shares, pairs, strict=True)))
        results.append(module.output(torch.cat(heads)))
    return torch.stack(results)


def decoder_layer(layer, memory, queries, keys, positions, norm_first):
    """Equations 5, 6 and 8, with the transformer's residuals and norms."""
    blocks = [
        lambda u: attention(
            layer.self_attention, layer.self_memory, u, u, positions[0], positions[0]
        ),
        lambda u: attention(layer.cross_attention, memory, u, keys, *positions),
        lambda u: layer.feed_forward[2](layer.feed_forward[0](u).relu()),
    ]
    for norm, block in zip(layer.norms, blocks, strict=True):
        queries = queries + block(norm(queries)) if norm_first else norm(queries + block(queries))
    return queries


def boundary(head, query, tokens, anchor, anchored):
    """Equations 10 and 11, or the anchored form's in their place."""
    logits = []
    for j, token in enumerate(tokens):
        if not anchored:
            weight = torch.cat([head.query.weight, head.token.weight], dim=1)
            hidden = (weight @ torch.cat([query, token]) + head.query.bias).tanh()
            logits.append(head.output(hidden)[0])
            continue
        logit = head.query(query) @ head.token(token) / math.sqrt(len(query))
        if anchor is not None:
            bucket = sum(abs(j - anchor) >= distance for distance in head.DISTANCES)
            logit += head.offsets(query)[len(head.DISTANCES) + (bucket if j > anchor else -bucket)]
        logits.append(logit)
    return torch.stack(logits).softmax(0)


def run(network, tokens, window):
    """Returns each span's class probabilities, the proposed spans, and for each layer and query
    its (class, left, right) probabilities."""
    settings, anchored = network.settings, network.settings.form == "anchored"
    tokens = list(tokens[window.start : window.start + window.reach])
    features = span_features(network, tokens, window)
    places = {span: torch.zeros(settings.width) for span in features}
    if settings.position_half:
        for span, feature in features.items():
            features[span], places[span] = network.halves(feature).chunk(2)
    logits = {span: network.span_classifier(feature) for span, feature in features.items()}
    classes = {span: logit.softmax(0) for span, logit in logits.items()}  # equation 3
    count = settings.base_queries + math.ceil(settings.queries_per_token * window.length)
    if settings.queries == "learned":
        proposed, queries = [None] * count, network.learned_queries[:count]
    else:
        proposed = sorted(classes, key=lambda span: -classes[span][1:].sum())[:count]  # equation 4
        queries = torch.stack([features[span] for span in proposed])

    # Equation 7
    read = [(first, last) for first, last in features if settings.keys == "spans" or first == last]
    keys = [features[span] for span in read]
    own = torch.stack([places.get(span, torch.zeros(settings.width)) for span in proposed])
    positions = own, [places[span] for span in read]
    heads = network.heads
    ends = [heads.token_norm(token) for token in tokens] if anchored else tokens
    layers = []
    for depth, layer in enumerate(network.refiner.layers):
        memory = network.refiner.memories[0 if anchored else depth]
        queries = decoder_layer(layer, memory, queries, keys, positions, norm_first=anchored)
        predictions = []
        for span, query in zip(proposed, queries, strict=True):
            query = network.refiner.norm(query) if anchored else query
            left, right = span or (None, None)
            prior = logits[span] if anchored and span else 0
            predictions.append(
                (
                    (heads.classifier(query) + prior).softmax(0),  # equation 9
                    boundary(heads.left, query, ends[: window.length], left, anchored),
                    boundary(heads.right, query, ends, right, anchored),
                )
            )
        layers.append(predictions)
    return classes, proposed, layers


def assignment_cost(predictions, mentions, queries):
    """Equation 13, summed over the gold."""
    return -sum(
        float(predictions[query][part][target])
        for query, mention in zip(queries, mentions, strict=True)
        for part, target in enumerate(mention)
    )


def best_assignment(predictions, mentions):
    """Equation 14, by trying every one. Returns a query for each mention."""
    options = itertools.permutations(range(len(predictions)), len(mentions))
    return min(options, key=lambda queries: assignment_cost(predictions, mentions, queries))


def loss(settings, classes, layers, mentions):
    """Equations 12 and 15."""
    proposal = 0
    for (first, last), probabilities in classes.items() if settings.queries == "proposals" else ():
        is_prefix = settings.form == "anchored" and last - first + 1 == settings.pyramid_depth
        labels = [
            label
            for label, left, right in mentions
            if left == first and (right == last or (is_prefix and right > last))
        ]
        proposal -= probabilities[labels or [0]].log().mean()

    refine = 0
    for predictions in layers:
        matched = dict(zip(best_assignment(predictions, mentions), mentions, strict=True))
        for query, (p_class, p_left, p_right) in enumerate(predictions):
            label, left, right = matched.get(query, (0, None, None))
            weight = 1 if label else settings.empty_weight
            refine -= settings.class_weight * weight * p_class[label].log()
            if label:
                refine -= settings.boundary_weight * (p_left[left].log() + p_right[right].log())
    return proposal + refine / (len(layers) if settings.form == "anchored" else 1)
