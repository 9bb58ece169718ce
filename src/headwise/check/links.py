"""What one measure asks of one model, and how the answers lead back to the table's rows."""

from dataclasses import dataclass, field

from headwise.check.encoding import EncodedRows
from headwise.files import Json, digest


@dataclass
class Links:
    encoded: EncodedRows
    requests: dict[str, Json] = field(default_factory=dict)
    rows: dict[int, Json] = field(default_factory=dict)
    counts: dict[str, dict[int, int]] = field(default_factory=dict)
    """Token counts by row, such as a region's pieces, that could differ by condition."""
    pieces: dict[str, list[str]] = field(default_factory=dict)
    """The critical words and how the model splits them."""

    def request(self, **request: object) -> str:
        key = digest(request)
        self.requests[key] = request
        return key

    def count(self, name: str, row: int, value: int) -> None:
        self.counts.setdefault(name, {})[row] = value

    def note_pieces(self, row: int, span: tuple[int, int], tokens: list[int]) -> None:
        encoded = self.encoded.inputs[row]
        if (words := encoded.sentence[span[0] : span[1]]) not in self.pieces:
            self.pieces[words] = [encoded.token_text(token) for token in tokens]
