"""Run inputs with some heads changed, computing again only what the change can reach."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby

import numpy as np
import torch
from torch import Tensor

from headwise.models import batches
from headwise.models.changed_packing import ChangedPacking, Reach, Read
from headwise.models.distributions import Readout
from headwise.models.layer_stack import LayerStack
from headwise.models.networks import Network, PackedNetwork
from headwise.models.spec import Ids, Numbers
from headwise.models.taps import Changing, Recording
from headwise.problems import RunError
from headwise.progress import Progress

Variant = Sequence[int]
"""The heads that are changed together, counted from 0 through the layers."""


class Intervener:
    """Without a `readout`, it reads a classifier's probabilities."""

    def __init__(self, network: Network, readout: Readout | None) -> None:
        self.setup, self.readout = network.setup, readout
        if not isinstance(network, PackedNetwork):
            raise RunError(
                f"{self.setup.label} does not run its attention through transformers' common "
                "interface, so its heads cannot be changed. docs/models.md lists those that do."
            )
        self.network, self.means = network, list[Tensor]()
        self.stack = LayerStack(network.model.eval(), self.setup.model.layers)
        if not self._starts_late_soundly():
            self.stack.layers = []

    def _starts_late_soundly(self) -> bool:
        """Some architectures hand keys or values from layer to layer. Trying shows it."""
        model, layers = self.setup.model, self.stack.layers
        ids = tuple(token for token in range(5, 10) if token != model.pad_id)
        read = [Read(ids, (len(ids) - 1,), (ids[1],), (1, 2), (), ())]
        variants = [[layer * model.heads] for layer in {model.layers // 2, model.layers - 1}]
        self.stack.layers, self.setup.exact = [], True
        (expected,) = self.run(read, "zero", variants)
        self.stack.layers, found = layers, expected + 1
        with suppress(Exception):  # each fails in its own way
            (found,) = self.run(read, "zero", variants)
        self.setup.exact = False
        return bool(np.allclose(found, expected, atol=1e-3))

    @torch.inference_mode()
    def take_means(self, inputs: Sequence[Ids]) -> None:
        """Average each head's output over every token of these inputs."""
        totals: list[Tensor] = []
        for batch in self.network.batches(inputs):
            recorded = Recording(packing := self.network.pack(batch))
            with self.setup.autocast():
                self.network.tapped(packing, recorded).attend(batch, ())
            counts = self.setup.to_device(np.bincount(packing.slots[batches.real_tokens(batch)]))
            sums = [
                (own.double() * counts.to(own.device)[:, None, None]).sum(0)
                for own in recorded.outputs
            ]
            totals = list(map(torch.add, totals, sums)) if totals else sums
        self.means = [(own / sum(map(len, inputs))).float() for own in totals]

    def run(
        self, reads: Sequence[Read], kind: str, variants: Sequence[Variant], task: str = ""
    ) -> list[Numbers]:
        """Return, for each read, variant × position × number; the untouched model comes first."""
        found: dict[Read, Numbers] = {}
        progress = Progress(f"{self.setup.label} {task}", len(set(reads)), "inputs")
        for chunk in self._chunks(sorted(set(reads))):
            with torch.inference_mode(), self.setup.autocast():
                values = self._run_chunk(chunk, kind, variants).cpu().numpy().astype(float)
            if not np.isfinite(values).all():
                raise RunError(f"{self.setup.label} returns scores that are not numbers.")
            ends = np.cumsum([len(read.positions) for read in chunk])[:-1]
            found.update(zip(chunk, np.split(values, ends, axis=1), strict=True))
            if task:
                progress.advance(len(chunk))
        return [found[read] for read in reads]

    def _chunks(self, reads: Sequence[Read]) -> Iterator[list[Read]]:
        """The untouched pass of a chunk is kept while its variants run."""
        chunk: list[Read] = []
        width, budget = 0, batches.token_budget(self.setup)
        for read in reads:
            width = max(width, own := max(len(read.ids), len(read.source)))
            if chunk and width * (len(chunk) + 1) > budget:
                yield chunk
                chunk, width = [], own
            chunk.append(read)
        yield chunk

    def _run_chunk(self, reads: Sequence[Read], kind: str, variants: Sequence[Variant]) -> Tensor:
        model = self.setup.model
        inputs = list(
            dict.fromkeys(ids for read in reads for ids in (read.ids, read.source) if ids)
        )
        rows = {ids: row for row, ids in enumerate(inputs)}
        recorded = Recording(base := self.network.pack(inputs), kind == "attention")
        # For each place that is read: its read, its position and its token.
        places = np.array(
            [
                (n, *pair)
                for n, read in enumerate(reads)
                for pair in zip(read.positions, read.tokens, strict=True)
            ]
        )
        in_base = np.column_stack([[rows[reads[n].ids] for n in places[:, 0]], places[:, 1:]])
        with self.stack.recording():
            untouched = self._read(self.network.tapped(base, recorded), inputs, in_base)
        values = untouched.repeat(1 + len(variants), 1, 1)
        reach = Reach(reads, kind, base, rows, model.causal)
        if not len(reached := np.flatnonzero(reach.slots[places[:, 0], places[:, 1]] >= 0)):
            return values
        budget, wanted = batches.token_budget(self.setup), self.setup.to_device(reached)
        most = max(
            min(budget // len(reach), batches.PADDED_TOKENS_PER_NODE * budget // reach.at.size), 1
        )
        for layer, group in groupby(
            range(len(variants)), lambda n: min(variants[n]) // model.heads
        ):
            numbers = np.array(list(group))
            for some in np.array_split(numbers, -(-len(numbers) // most)):
                tap = self._tap(kind, recorded, reach, [variants[n] for n in some])
                packing = ChangedPacking(reach, len(some), self.setup, base.node_tokens)
                copies = np.concatenate(
                    [places[reached] + (n * len(reads), 0, 0) for n in range(len(some))]
                )
                first = layer if self.stack.layers else 0
                with self.stack.starting_at(first, packing.starts):
                    own = self._read(
                        self.network.tapped(packing, tap, first), reach.inputs * len(some), copies
                    )
                values[1 + some[0] : 2 + some[-1], wanted] = own.view(len(some), len(reached), -1)
        return values

    def _tap(
        self, kind: str, recorded: Recording, reach: Reach, variants: Sequence[Variant]
    ) -> Changing:
        model, send = self.setup.model, self.setup.to_device
        heads = np.zeros((len(variants), model.layers * model.heads), bool)
        for own, variant in zip(heads, variants, strict=True):
            own[list(variant)] = True
        by_layer = heads.reshape(-1, model.layers, model.heads).swapaxes(0, 1)
        return Changing(
            kind,
            recorded,
            heads=send(by_layer.repeat(len(reach.inputs), axis=1)),
            layers=set(np.flatnonzero(by_layer.any(axis=(1, 2)))),
            at=send(np.tile(reach.at, (len(variants), 1))),
            other=send(np.tile(reach.other, (len(variants), 1))),
            sources=send(np.tile(reach.sources, len(variants))),
            means=self.means if kind == "mean" else [],
        )

    def _read(
        self, network: PackedNetwork, batch: Sequence[Ids], places: batches.Indices
    ) -> Tensor:
        """`places` lists input, position and token. Return place × number."""
        if self.readout is None:
            return network.class_logits(batch).softmax(dim=-1)[self.setup.to_device(places[:, 0])]
        rows, logits = network.token_logits(batch, places[:, :2])
        return self.readout(logits, *self.setup.to_device(np.stack([rows, places[:, 2]])))
