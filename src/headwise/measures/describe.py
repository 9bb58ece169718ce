"""A measure in words, for axes, captions and the method."""

from headwise.files import Json

BINARY_KINDS = ("accuracy", "prediction")


def axis_label(measure: Json) -> str:
    kind = measure["kind"]
    if kind == "preference":
        return f"Preference, {measure['to'][0]} − {measure['to'][1]} (%)"
    return {
        "attention": "Attention weight (0–1)",
        "surprisal": "Surprisal (bits)",
        "accuracy": "Accuracy (%)",
        "prediction": "Items passed (%)",
    }[kind]


def phrase(measure: Json, with_head: bool = True) -> str:
    """Return a noun phrase, such as: attention from “Noun” (masked) to “Verb” at head 8-10."""
    kind = measure["kind"]
    if kind == "accuracy":
        return "accuracy on the test sentences"
    if kind == "prediction":
        return f"share of items for which {measure['formula']} holds"
    if kind == "surprisal":
        return "surprisal of " + (
            f"“{measure['region']}”" if measure["region"] else "the whole sentence"
        )
    source = f"“{measure['from']}”" + (" (masked)" if measure["mask_query"] else "")
    head = ", averaged over heads" if measure["head"] == "mean" else f" at head {measure['head']}"
    if kind == "attention":
        text = f"attention from {source} to “{measure['to']}”"
    else:
        text = f"attention preference of {source} for “{'” over “'.join(measure['to'])}”"
    return text + (head if with_head else "")


def definition(measure: Json, models: list[Json]) -> str:
    """Return the sentences of a method section that say how the measure was taken."""
    kind, text = measure["kind"], phrase(measure)
    sentences = [f"{text[0].upper()}{text[1:]}."]
    if kind in ("attention", "preference"):
        sentences += _attention(measure)
    elif kind != "accuracy":
        sentences += _surprisal(measure, models)
    if kind != "accuracy" and any(model["causal"] for model in models):
        start = "its BOS token" if measure["bos"] else "no BOS token"
        space = "a space" if measure["space_first_word"] else "no space"
        sentences.append(f"A causal model's input began with {start} and {space} before the text.")
    return " ".join(sentences)


def _attention(measure: Json) -> list[str]:
    sentences = [
        "Weights were averaged over the attending region's tokens and summed over those of the "
        "attended one. Heads are named layer-head, counted from 1."
    ]
    if measure["mask_query"]:
        sentences.append("The attending region was replaced by one mask token.")
    if measure["kind"] == "preference":
        first, second = measure["to"]
        mean = ", after averaging each over heads" if measure["head"] == "mean" else ""
        sentences.append(f"Preference is 100 × ({first} − {second}) / ({first} + {second}){mean}.")
    return sentences


def _surprisal(measure: Json, models: list[Json]) -> list[str]:
    sentences = ["Surprisal is in bits, summed over a region's tokens."]
    if any(not model["causal"] for model in models):
        variant = (
            "each token masked together with the later pieces of its word (Kauf & Ivanova 2023)"
            if measure["pll"] == "within_word"
            else "each token masked alone (Salazar et al. 2020)"
        )
        sentences.append(f"Masked models were scored by pseudo-log-likelihood, {variant}.")
    if any(model["causal"] for model in models):
        sentences.append(
            "The word-boundary correction was applied (Oh & Schuler 2024; Pimentel & Meister 2024)."
            if measure["word_boundary"]
            else "No word-boundary correction was applied."
        )
        if not measure["bos"]:
            fate = "left out of sums" if measure["unscored"] == "skip" else "treated as missing"
            sentences.append(f"The first token has no context, and was {fate}.")
    if measure["kind"] == "prediction" and "=" in measure["formula"]:
        sentences.append("Values within 0.001 bits count as equal.")
    return sentences
