import pickle

import numpy
import pytest
import spacy
from numpy.testing import assert_allclose
from spacy.ml.models import build_hash_embed_cnn_tok2vec
from thinc.api import NumpyOps, fix_random_seed, use_ops

from spacy_pnrnet.model.encoders.layers import build_piecewise_encoder
from spacy_pnrnet.model.encoders.piecewise import TorchGemmOps


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("trans1", [False, True])
@pytest.mark.parametrize("trans2", [False, True])
@pytest.mark.parametrize("rows", [0, 5])
def test_it_multiplies_as_numpy_does(rows, trans1, trans2):
    x, y = (numpy.random.default_rng(0).random(shape, "f") for shape in ((rows, 4), (4, 3)))
    x, y = x[::-1], numpy.ascontiguousarray(y)
    y.flags.writeable = False
    given = (x.T if trans1 else x, y.T if trans2 else y)
    out = numpy.ones((rows, 3), "f")
    assert_allclose(TorchGemmOps().gemm(*given, trans1=trans1, trans2=trans2), x @ y, rtol=1e-5)
    TorchGemmOps().gemm(*given, out=out, trans1=trans1, trans2=trans2)
    assert_allclose(out, x @ y, rtol=1e-5)


def test_the_cnn_gives_thincs_own_vectors_and_gradients():
    docs = [spacy.blank("en")("The IL-2 gene is active")]
    sizes = {"width": 16, "depth": 2, "embed_size": 50, "window_size": 1, "maxout_pieces": 2}
    with use_ops("numpy"):
        plain, inner = (
            build_hash_embed_cnn_tok2vec(**sizes, subword_features=True, pretrained_vectors=None)
            for _ in range(2)
        )
        ours = pickle.loads(pickle.dumps(build_piecewise_encoder(inner)))
    results = []
    for model in (plain, ours):
        fix_random_seed(0)
        (vectors,), backprop = model.initialize(X=docs)(docs, is_train=False)
        backprop([vectors**2])
        layers = [node for node in model.walk() if node.name == "maxout"]
        results.append([vectors, *(node.get_grad("W") for node in layers)])
        assert {type(node.ops) for node in layers} == {NumpyOps if model is plain else TorchGemmOps}
    for expected, found in zip(*results, strict=True):
        assert_allclose(found, expected, rtol=1e-3, atol=1e-3)
