"""The part of a plan that the figures depend on, so that other edits do not redraw them."""

from headwise.files import Json


def figure_slice(plan: Json) -> Json:
    analyses = plan["analyses"]
    compared = {analysis["alternative_to"] for analysis in analyses.values()}
    drawn = {
        name: {key: analysis[key] for key in ("measure", "title", "section", "alternative_to")}
        | {"kind": analysis["settings"]["kind"]}
        for name, analysis in analyses.items()
        if analysis["settings"]["kind"] == "scan" or analysis["alternative_to"] or name in compared
    }
    return {
        "figures": plan["figures"],
        "measures": {
            name: {key: measure[key] for key in ("described", "levels")}
            for name, measure in plan["measures"].items()
        },
        "analyses": drawn,
        "trained": bool(plan["training"]),
    }
