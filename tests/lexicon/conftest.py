import pytest
import spacy


@pytest.fixture(scope="package")
def nlp():
    return spacy.blank("en")
