"""Check a measure's interventions, and turn each row's question into its changed ones."""

from dataclasses import dataclass, replace

from headwise.measures.answers import Question
from headwise.measures.base import ForwardMeasure, Measure
from headwise.measures.changeable import Changeable
from headwise.models.requests import Changed, ChangedLabel, Request, TokenEntropy, TokenScores
from headwise.models.spec import Ids
from headwise.plan.design import Design
from headwise.plan.encoding import Start
from headwise.plan.patch_sources import source_rows
from headwise.plan.rows import Rows
from headwise.plan.sentences import Reader
from headwise.plan.training import class_numbers
from headwise.selection import parse_head
from headwise.study.interventions import NONE, Ablate, Intervention, Knockout, Patch
from headwise.tokens.model_card import ModelCard

UNREACHED = (
    "cannot reach the measured word in {model}, a causal model, which predicts a word from the "
    "tokens before it. Choose an earlier region, or measure a later one."
)


def attach(design: Design, name: str, measure: Measure) -> None:
    """Give the measure the study's entries that it names."""
    if not isinstance(measure, Changeable):
        return
    key, names = ("measures", name, "interventions"), measure.interventions or []
    found = {own: design.file.entry("interventions", own, key) for own in names}
    measure.changes = {own: entry for own, entry in found.items() if entry}
    if NONE in found:
        design.file.error(("interventions", NONE), "is the untouched model's name. Choose another.")
    if names and design.word_places:
        design.file.error(key, "needs a sentence a row, and regions. Remove it.")
    design.reserve(["effect"] * bool(measure.swept()))


class _UnfitError(Exception):
    pass


@dataclass
class Changer:
    """One intervention, on one model's reading of a measure's rows."""

    name: str
    entry: Intervention
    card: ModelCard
    rows: list[int]
    reader: Reader
    """Of those rows and of their sources."""
    regions: Rows
    sources: dict[int, int]

    @classmethod
    def of(
        cls,
        name: str,
        entry: Intervention,
        measure: Measure,
        rows: Rows,
        card: ModelCard,
        start: Start,
    ) -> "Changer":
        design = rows.design
        sources = source_rows(design, name, entry, rows.numbers) if isinstance(entry, Patch) else {}
        both = Rows(design, rows.key, sorted({*rows.numbers, *sources.values()}))
        if isinstance(measure, ForwardMeasure):
            measure.check_rows(both)
        regions = Rows(design, ("interventions", name), both.numbers)
        named = (
            {"from": entry.from_, "to": entry.to}
            if isinstance(entry, Knockout)
            else {"at": entry.at}
        )
        for key, region in named.items():
            if region:
                regions.find(region, key)
        reader = Reader(both, card, start, trained=False, any_length=measure.takes_long_texts)
        return cls(name, entry, card, rows.numbers, reader, regions, sources)

    def heads(self) -> Ids | None:
        """Count them through the layers. A sweep has none. Return None after an error."""
        card, key = self.card, ("interventions", self.name, "heads")
        named = [parse_head(own) or (0, 0) for own in self.entry.heads if own[0].isdigit()]
        lacking = [f"{l}-{h}" for l, h in named if l > card.layers or h > card.heads]  # noqa: E741
        if lacking or not card.heads:
            shape = f"{card.layers} layers of {card.heads} heads" if card.heads else "no attention"
            self.reader.rows.design.file.error(key, f"{card.label} has {shape}. Choose others.")
            return None
        numbers = sorted((layer - 1) * card.heads + head - 1 for layer, head in named)
        return () if self.entry.sweeps else tuple(numbers or range(card.layers * card.heads))

    def ask(self, measure: Measure) -> dict[int, list[Changed] | None]:
        """Return each row's requests: none if nothing changes, and None if nothing could."""
        if (heads := self.heads()) is None:
            return {}
        plain, found = self._plain(measure), dict[int, list[Changed] | None]()
        for row in (row for row in self.rows if row in plain and self._has_regions(row)):
            if isinstance(self.entry, Patch) and self.sources.get(row) not in plain:
                continue  # it has been reported
            source = self.sources.get(row, row)
            try:
                pairs = zip(plain[row], plain[source] or plain[row], strict=False)
                asked = [self._changed(own, theirs, row, source) for own, theirs in pairs]
            except _UnfitError as error:
                item = self.reader.rows.design.frame["item"][row]
                self.error(f'in item "{item}", {self.name} {error}', [row])
                continue
            reaches = any(own.reaches(self.card.causal) for own in asked)
            is_own = isinstance(self.entry, Patch) and source == row
            asked = [replace(own, heads=heads) for own in asked]
            found[row] = [] if is_own or not asked else asked if reaches else None
        return found

    def error(self, message: str, rows: list[int]) -> None:
        design = self.reader.rows.design
        design.table.error(design.file.study.columns.whole, message, rows)

    def _has_regions(self, row: int) -> bool:
        rows = {row, self.sources.get(row, row)}
        return all(rows <= spans.keys() for spans in self.regions.spans.values())

    def _plain(self, measure: Measure) -> dict[int, list[Changed]]:
        """Return what is read of each row, as requests that do not change anything yet."""
        reader = self.reader
        if isinstance(measure, ForwardMeasure):
            reader.ask(measure)
            return {row: self._of_question(row, own) for row, own in reader.questions.items()}
        labels = class_numbers(reader.rows.design)
        return {
            row: [ChangedLabel(tuple(own.encoded.ids), "label", (labels.get(row, 0),))]
            for row, own in reader.inputs.items()
        }

    def _of_question(self, row: int, question: Question) -> list[Changed]:
        asked = []
        for number, request in enumerate(question.requests):
            if isinstance(request, TokenEntropy):
                asked.append(Changed(request.ids, "entropy", (request.position,)))
            elif isinstance(request, TokenScores):
                if request.size:
                    self.error(
                        f"is read in windows, where {self.name} cannot act. Shorten it.", [row]
                    )
                scored = tuple(at for at in question.regions[number] if at or not self.card.causal)
                asked.append(Changed(request.ids, request.method, scored, request.words))
        return asked if all(own.scored for own in asked) else []

    def _tokens(self, region: str | None, row: int, request: Changed) -> Ids:
        """Return a region's positions, as far as they can bear on what is read."""
        end = request.positions(True)[-1] + 1 if self.card.causal else len(request.ids)
        if not region:
            return tuple(range(end))
        encoded = self.reader.inputs[row].encoded
        tokens = encoded.tokens_in(self.regions.spans[region][row])
        return tuple(at for at in _carried_over(tokens, tuple(encoded.ids), request) if at < end)

    def _changed(self, own: Changed, theirs: Changed, row: int, source: int) -> Changed:
        entry, causal = self.entry, self.card.causal
        if isinstance(entry, Ablate):
            return replace(own, change=entry.with_, at=self._tokens(entry.at, row, own))
        if isinstance(entry, Knockout):
            at, keys = (self._tokens(region, row, own) for region in (entry.from_, entry.to))
            seen = [set(range(token + 1 if causal else len(own.ids))) for token in at]
            if any(visible <= set(keys) for visible in seen):
                raise _UnfitError(
                    'leaves a token nothing to attend to. Narrow "to", or keep the BOS.'
                )
            at = tuple(
                token for token, visible in zip(at, seen, strict=True) if visible & set(keys)
            )
            return replace(own, change="knockout", at=at, other=keys)
        at, other = self._tokens(entry.at, row, own), self._tokens(entry.at, source, theirs)
        is_masked = own.method in ("original", "within_word")
        self._line_up(entry, own, theirs, at, other)
        return replace(
            own,
            change=entry.part,
            at=at,
            other=other,
            source=theirs.ids,
            source_scored=theirs.scored if is_masked else (),
            source_words=theirs.words if is_masked else (),
        )

    def _line_up(self, entry: Patch, own: Changed, theirs: Changed, at: Ids, other: Ids) -> None:
        start = f"needs tokens that line up with its source's in {self.card.label}, and"
        if len(at) != len(other):
            advice = 'Name a region with as many tokens in both under "at".'
            raise _UnfitError(f"{start} they have {len(at)} and {len(other)}. {advice}")
        differs = at != other or (not self.card.causal and len(own.ids) != len(theirs.ids))
        if entry.part == "attention" and differs:
            advice = 'Patch "part: output", with "at".'
            raise _UnfitError(f"{start} attention weights concern every token in view. {advice}")
        if own.method in ("original", "within_word") and len(own.scored) != len(theirs.scored):
            advice = 'Leave the item out with "where".'
            raise _UnfitError(f"{start} the measured words split differently. {advice}")


def _common_start(one: Ids, other: Ids) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(one), len(other)))


def _carried_over(tokens: list[int], old: Ids, request: Request) -> list[int]:
    """Return where tokens lie in an input that has other words, or masks, in one place."""
    new = request.ids
    start = _common_start(old, new)
    if len(old) == len(new) or start == min(len(old), len(new)):
        return tokens
    after = _common_start(old[start:][::-1], new[start:][::-1])
    moved = [at + len(new) - len(old) for at in tokens if at >= len(old) - after]
    replaced = (
        range(start, len(new) - after)
        if any(start <= at < len(old) - after for at in tokens)
        else ()
    )
    return [*(at for at in tokens if at < start), *replaced, *moved]
