"""Labels that differ only in case, which may be one label or two."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from ...errors import InputError


def require_distinct_labels(counts: Mapping[str, int], chosen: Sequence[str] | None = None) -> None:
    """Raise on labels such as "Drug" and "DRUG", unless `--labels` names each of them.

    counts: How often each label occurs, after any renaming.
    chosen: The entries of `--labels`, each NAME or OLD=NEW.
    """
    named = {name.strip() for entry in chosen or () for name in (entry, *entry.split("=", 1))}
    spellings = defaultdict(list)
    for label in sorted(counts, key=lambda label: (-counts[label], label)):
        spellings[label.casefold()].append(label)
    if groups := [each for each in spellings.values() if len(each) > 1 and set(each) - named]:
        found = "; ".join(" and ".join(f"{x} ({counts[x]:,})" for x in each) for each in groups)
        merge = ",".join(f"{label}={usual}" for usual, *others in groups for label in others)
        keep = ",".join(f"{label}={label}" for each in groups for label in each)
        raise InputError(
            f"Some labels differ only in case: {found}. Pass --labels {merge} to merge them, or "
            f"--labels {keep} to keep them apart."
        )
