"""Check that alternatives can be compared term by term."""

from headwise.check.design import Design
from headwise.files import Json


def check_alternatives(design: Design, analyses: dict[str, Json]) -> None:
    for name, plan in analyses.items():
        key, target = ("analyses", name, "alternative_to"), plan["alternative_to"]
        if not target or not design.file.entry("analyses", target, key) or target not in analyses:
            continue
        own, other = plan["settings"], analyses[target]["settings"]
        shared = own["levels"].keys() & other["levels"].keys()
        if other["kind"] != "regression" or analyses[target]["alternative_to"]:
            design.file.error(key, f"{target} must be a regression, and not itself an alternative.")
        elif own["coding"] != other["coding"] or any(
            own["levels"][factor] != other["levels"][factor] for factor in shared
        ):
            design.file.error(key, f"give it the coding and levels of {target}, or terms differ.")
