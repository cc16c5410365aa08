"""``methods``."""

from pathlib import Path

from xmsearch.cli.display import print_table


def methods() -> None:
    """List the built-in methods, with what each needs."""
    from xmsearch.methods import BUILT_IN
    from xmsearch.usercode import code

    rows = [["name", "class", "needs", "multi-label", "source"]]
    for name in BUILT_IN:
        method = code.find(name, Path()).load()
        needs = {"pairs": method.needs_pairs, "labels": method.needs_labels, "seen classes": method.needs_seen_classes}
        source = method.citation + (" (a reconstruction)" if method.caveat else "")
        needed = ", ".join(filter(needs.get, needs)) or "-"
        rows.append([name, method.__name__, needed, "yes" if method.multilabel else "no", source])
    print_table(rows)


COMMANDS = (methods,)
