"""Every kind of measure."""

from typing import Annotated, get_args

from pydantic import Field

from headwise.measures.accuracy import Accuracy
from headwise.measures.attention import Attention
from headwise.measures.attention_entropy import AttentionEntropy
from headwise.measures.base import Measure
from headwise.measures.choice import Choice
from headwise.measures.entropy import Entropy
from headwise.measures.likely_words import LikelyWords
from headwise.measures.prediction import Prediction
from headwise.measures.preference import Preference
from headwise.measures.probability import Probability
from headwise.measures.slor import Slor
from headwise.measures.surprisal import Surprisal

_Kinds = (
    Attention
    | Preference
    | AttentionEntropy
    | Surprisal
    | Slor
    | Entropy
    | Choice
    | LikelyWords
    | Prediction
    | Accuracy
    | Probability
)
AnyMeasure = Annotated[_Kinds, Field(discriminator="kind")]
KINDS: dict[str, type[Measure]] = {
    get_args(kind.model_fields["kind"].annotation)[0]: kind for kind in get_args(_Kinds)
}
