"""What the measures share that read a language model's predictions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np

from headwise.measures.base import ForwardMeasure
from headwise.models.requests import Scoring, TokenScores

if TYPE_CHECKING:
    from headwise.models.spec import ModelSpec, Numbers
    from headwise.plan.sentences import Reader, Sentence

UNKNOWN = "words_unknown"
MISSING = "makes the value missing"
MASKING = {
    "within_word": "each token masked together with the later pieces of its word (Kauf & Ivanova "
    "2023), which punctuation ended",
    "original": "each token masked alone (Salazar et al. 2020)",
}


class TokenMeasure(ForwardMeasure):
    def usual_epochs(self, epochs: list[str]) -> list[str]:
        return ["0"]

    def check_model(self, model: Reader) -> None:
        card = model.card
        if not card.has_lm_head or not (card.causal or card.tokenizer.mask_id is not None):
            model.error(
                f"{card.label} has no language-model head, so its scores would come from random "
                "weights. Use a checkpoint saved with its causal or masked language-model head."
            )
        if model.trained:
            message = f"fine-tuning drops the language-model head, so {self.kind} exists at"
            model.error(f"{message} epoch 0 only.", "where", "epoch")


class ScoredMeasure(TokenMeasure):
    """Made of sums of its tokens' surprisals."""

    word_boundary: bool = False
    """Causal models: charge the space after a word to that word."""
    pll: Literal["within_word", "original"] = "within_word"
    """Masked models: the pseudo-log-likelihood variant."""
    unscored: Literal["missing", "skip"] = "missing"
    """What a first token without context does to a sum."""

    def check_model(self, model: Reader) -> None:
        super().check_model(model)
        card = model.card
        if card.causal and self.word_boundary and not card.tokenizer.word_initial_ids:
            message = f"{card.label}'s tokens do not start with the space, so there is none to move"
            model.error(f"{message}. Remove this key.", "word_boundary")

    def scores(self, sentence: Sentence) -> TokenScores:
        causal: Scoring = "word_boundary" if self.word_boundary else "causal"
        method = causal if sentence.card.causal else self.pll
        if method == "within_word":
            return TokenScores(
                sentence.ids, method, sentence.encoded.masked_together(sentence.words)
            )
        own = tuple(0 if span else -1 for span in sentence.encoded.spans)
        return TokenScores(sentence.ids, method, own)

    def check_scored(self, sentence: Sentence, column: str) -> None:
        """Flag what makes a region's sum less than it seems."""
        skipped = self.unscored == "skip"
        flag_unscored(sentence, column, "is left out of the sum" if skipped else MISSING)
        self.check_words(sentence, column)
        if sentence.card.causal and self.word_boundary and not sentence.is_spaced(column):
            message = (
                "does not start and end at spaces, so the word-boundary correction covers part of "
                "a word. Include its punctuation; for a script without spaces, remove that key."
            )
            sentence.flag("partial_word", column, message)

    def check_words(self, sentence: Sentence, column: str) -> None:
        if not sentence.card.causal and self.pll != "original" and not sentence.knows_words(column):
            message = (
                f"is written without spaces, so its words are not known, and {sentence.card.label} "
                'had each token masked alone. Mark the words with regions, or add "pll: original".'
            )
            sentence.flag(UNKNOWN, column, message)

    def total(self, bits: Numbers, tokens: Sequence[int]) -> float:
        """By the chain rule a region's surprisal is a sum. A partial sum would understate it."""
        own = bits[np.asarray(tokens, dtype=int)]
        return float(np.nansum(own) if self.unscored == "skip" else own.sum())

    def method(self, models: Sequence[ModelSpec]) -> list[str]:
        sentences = ["Surprisal is in bits, summed over a region's tokens."]
        if any(not model.causal for model in models):
            sentences.append(
                f"Masked models were scored by pseudo-log-likelihood, {MASKING[self.pll]}."
            )
        if any(model.causal for model in models):
            sentences.append(
                "The word-boundary correction was applied (Oh & Schuler 2024; Pimentel & Meister "
                "2024)."
                if self.word_boundary
                else "No word-boundary correction was applied."
            )
            if not self.bos:
                fate = "left out of sums" if self.unscored == "skip" else "treated as missing"
                sentences.append(f"The first token has no context, and was {fate}.")
        return sentences + super().method(models)


def flag_unscored(sentence: Sentence, column: str, fate: str = MISSING) -> bool:
    """Return whether the region starts at a token that nothing comes before."""
    card = sentence.card
    if unscored := card.causal and sentence.tokens(column)[0] == 0:
        message = f"its first token has no context in {card.label} without a BOS, and {fate}."
        sentence.flag("unscored", column, message)
    return unscored
