"""What every aircraft does in a round: take up the ledger's model, and answer the leader's call."""

import logging
from collections.abc import Callable

from aerocell.consensus.membership import name_of
from aerocell.ledger.record import Record, digest
from aerocell.ledger.rules import is_majority_rollback
from aerocell.mesh.context import Context
from aerocell.mesh.learner import Learner
from aerocell.mesh.models import Models
from aerocell.mesh.network import NoAnswerError
from aerocell.mesh.replica import Replica
from aerocell.rounds.verdict import Judgement
from aerocell.tracks.fixes import Fixes
from aerocell.trust.seal import seal
from aerocell.wire.ledger_pb2 import Answer, Block
from aerocell.wire.peer_pb2 import Question, Update

logger = logging.getLogger(__name__)

RETRY_S = 1.0


class Contributor:
    def __init__(
        self,
        context: Context,
        replica: Replica,
        models: Models,
        learner: Learner,
        tracks: Callable[[], Fixes],
    ) -> None:
        self._context, self._replica, self._models = context, replica, models
        self._learner, self._tracks = learner, tracks
        self._judged: Record | None = None  # The last block whose model has been considered.
        self._base = b""
        self.judgement = Judgement()
        self.samples = 0

    async def run(self) -> None:
        context, ledger = self._context, self._replica.ledger
        while True:
            await context.changes.until(
                lambda: ledger.last is not None and not self._is_current(ledger.last)
            )
            last = ledger.last
            assert last is not None
            context.directory.revoke(last.block.revoked)
            if await self._consider(last):
                await self._prune(last)
            else:
                context.faults.report("model", "no peer has given the files of the fleet's model")
                await context.changes.until_changed(lambda: ledger.head, RETRY_S)
            context.changes.notify()

    async def answer(self, caller: str, call: Question.Call) -> bytes:
        """The signed update, sealed to this call. Only the leader is answered."""
        context, raft = self._context, self._replica.raft

        def is_ready() -> bool:
            current = self._judged is not None and self._judged.head == call.parent
            return current and name_of(raft.leader or "") == caller

        if not await context.changes.until(
            is_ready, min(context.learning.deadline_s, call.deadline_s)
        ):
            raise NoAnswerError("this aircraft does not follow that leader from that block")
        assert self._judged is not None
        base, flying = self._judged.block.model, self._learner.flying
        answer = Answer(parent=call.parent, base=base, flying=flying, **vars(self.judgement))
        # A lone refuser still trains on the base: its data may be just what the model lacks.
        steps = (
            None
            if call.census or base.bundle_hash != flying.bundle_hash
            else context.learning.steps
        )
        self.samples, change = await context.workers.learning.run(
            self._learner.train, self._base, self._tracks(), steps
        )
        answer.samples, answer.update_hash = self.samples, digest(change) if change else b""
        update = Update(answer=context.credentials.sign(answer), change=change)
        return seal(update.SerializeToString(), call.seal_key)

    def _is_current(self, last: Record) -> bool:
        judged = self._judged is not None and self._judged.head == last.head
        return judged and self._models.holds(last.block.model)

    async def _consider(self, last: Record) -> bool:
        context, model = self._context, last.block.model
        if not await self._models.fetch(model, last.signer.name):
            return False
        before = Block() if self._judged is None else self._judged.block
        ordered = self._learner.installed_height != last.block.installed_height
        if model != before.model or ordered:
            other_bundle = model.bundle_hash != self._learner.flying.bundle_hash
            bundle = await self._models.read(model.bundle_hash) if other_bundle else None
            weights = await self._models.read(model.weights_hash)
            if weights is None or (other_bundle and bundle is None):
                return False
            if is_majority_rollback(last, set(map(name_of, self._replica.raft.log.voters))):
                await context.workers.learning.run(self._learner.forget_best)
            self.judgement = await context.workers.learning.run(
                self._learner.consider, model, bundle, weights, self._tracks(), ordered=ordered
            )
            self._base, self._learner.installed_height = weights, last.block.installed_height
        self._judged = last
        if not self._models.holds(self._learner.flying):
            # It prefers the model that it started with, which a rollback may now name.
            await self._models.put_bundle(self._learner.first_bundle)
        if self.judgement.verdict == Answer.REFUSE:
            context.faults.report(
                "model", f"refused that of block {last.head.height}, signed by {last.signer.name}"
            )
        else:
            context.faults.clear("model")
        if last.block.kind == Block.ROUND:
            logger.info("round %d, led by %s", last.block.round, last.signer.name)
        context.changes.notify()
        return True

    async def _prune(self, last: Record) -> None:
        install = self._context.directory.install
        await self._models.prune(
            [
                *(record.block.model for record in self._replica.ledger.recent),
                *self._replica.pending_models(),
                *([install.order.install.model] if install else []),
                last.block.replaced,
                self._learner.flying,
            ]
        )
