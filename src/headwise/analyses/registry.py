"""Every kind of analysis."""

from typing import Annotated

from pydantic import Field

from headwise.analyses.human import Human
from headwise.analyses.regression import Regression
from headwise.analyses.scan import Scan
from headwise.analyses.share import Shares
from headwise.analyses.welch import Welch
from headwise.study.schema import Analysis

AnyProcedure = Annotated[Human | Welch | Shares | Scan | Regression, Field(discriminator="kind")]


def kind_of(analysis: Analysis) -> type[Welch | Shares | Scan | Regression]:
    """Return the first kind that the keys of an analysis of a measure ask for."""
    return next(kind for kind in (Welch, Shares, Scan, Regression) if kind.is_asked_by(analysis))
