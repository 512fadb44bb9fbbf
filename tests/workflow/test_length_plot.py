import srsly

from benchmarks.lengths import plot


def scores(short, long):
    return {"by_length": {"1": {"f": short, "gold": 9}, "17+": {"f": long, "gold": 2}}}


def test_each_line_shows_the_system_that_it_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (runs := tmp_path / "metrics/gum-cpu").mkdir(parents=True)
    srsly.write_json(runs / "seed-0.json", {**scores(1, 0.5), "proposals": scores(0.75, 0)})
    srsly.write_json(runs / "decoder_depth-0-pyramid_depth-16-seed-0.json", scores(0.5, 0))
    srsly.write_json(runs.with_name("gum-spancat-tuned.json"), scores(0.25, 0))
    (axes,) = plot(["gum"]).axes
    assert {line.get_label(): list(line.get_ydata()) for line in axes.lines} == {
        "pnrnet": [100, 50],
        "Its proposals, L = 8": [75, 0],
        "No refinement, L = 16": [50, 0],
        "spancat": [25, 0],
    }
