"""Write the config of the `gpu` config's baseline."""

from pathlib import Path

import typer
from spacy.util import load_config

from spacy_pnrnet.training.configs import SHIPPED

_HERE = Path(__file__).parent


def write_spancat_config(path: Path) -> Path:
    """spancat.cfg, with the `gpu` config's encoder, batches and learning rates."""
    ours, config = load_config(SHIPPED / "gpu.cfg"), load_config(_HERE / "spancat.cfg")
    model = ours["components"]["pnrnet"]["model"]
    config["components"]["spancat"]["model"]["tok2vec"] = model["tok2vec"]
    config["system"], config["training"]["batcher"] = ours["system"], ours["training"]["batcher"]
    config["vars"] = {**ours["vars"], "code": str(_HERE / "baselines.py")}
    rate = ours["training"]["optimizer"]["learn_rate"]
    config["training"]["optimizer"].update(learn_rate=rate, head_scale=model["learn_rate_scale"])
    config.to_disk(path, interpolate=False)
    return path


if __name__ == "__main__":
    typer.run(write_spancat_config)
