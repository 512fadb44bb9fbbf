"""The shipped configs. The wheel has this folder as `spacy_pnrnet.configs`."""
