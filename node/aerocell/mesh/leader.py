"""What an aircraft does while it leads: keep the membership, record orders, run a round."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from google.protobuf.message import DecodeError

from aerocell.consensus.membership import name_of, next_members, responsive
from aerocell.consensus.raft import Role
from aerocell.ledger.files import weights_from_bytes
from aerocell.ledger.record import Record
from aerocell.ledger.rules import InvalidBlockError, is_due, obey
from aerocell.mesh.context import Context
from aerocell.mesh.directory import Given
from aerocell.mesh.models import Models
from aerocell.mesh.network import NoAnswerError
from aerocell.mesh.replica import Replica
from aerocell.predictor.bundle import Bundle
from aerocell.rounds.change import size_bytes
from aerocell.rounds.pace import interval_s
from aerocell.rounds.tally import Outcome, Tally, draft_block, needs_census
from aerocell.tasks import monotonic_s, race
from aerocell.trust.seal import Unsealer
from aerocell.wire.ledger_pb2 import Block
from aerocell.wire.peer_pb2 import Question, Update
from aerocell.wire.trust_pb2 import Head

logger = logging.getLogger(__name__)

MEMBERSHIP_PERIOD_S = 0.25
SKIPPED_WAIT_S_MIN = 0.25
UPDATE_OVERHEAD_BYTES = 4096
# Once a majority has answered, the rest get this much longer, and never past the deadline.
GRACE_FACTOR, GRACE_S = 2.0, 1.0


class Leader:
    def __init__(
        self,
        context: Context,
        replica: Replica,
        models: Models,
        first_bundle: Bundle,
        answer_call: Callable[[str, Question.Call], Awaitable[bytes]],
    ) -> None:
        self._context, self._replica, self._models = context, replica, models
        self._raft, self._first_bundle, self._answer_call = replica.raft, first_bundle, answer_call
        self.retiring = False  # Then it proposes no more blocks.
        self._handed_over_at: Head | None = None
        self._skipped_until_s = 0.0
        self._install_retry_s = 0.0

    async def run(self) -> None:
        changes, raft = self._context.changes, self._raft
        while True:
            await changes.until(lambda: raft.in_office)
            term_ends = changes.until_changed(lambda: (raft.term, raft.role is Role.LEADER))
            await race(term_ends, self._keep_members(), self._lead())

    async def hand_over(self, preferred: str = "") -> None:
        """Returns once leadership has moved, or the attempt is abandoned."""
        raft, last = self._raft, self._replica.ledger.last
        passed_over = last.block.succession.passed_over if last else ()
        able = [
            member
            for member in sorted(responsive(raft, monotonic_s()) - {raft.member_id})
            if member in raft.log.voters
            and member in self._present()
            and name_of(member) not in passed_over
        ]
        chosen = [member for member in able if name_of(member) == preferred] if preferred else able
        if chosen and raft.transfer(self._context.random.choice(chosen), monotonic_s()):
            self._replica.flush()
            await self._context.changes.until(lambda: raft.successor is None)

    def _present(self) -> set[str]:
        linked = {self._context.name, *self._context.network.linked()}
        return {
            listing.member_id
            for name, listing in self._context.directory.aircraft.items()
            if name in linked
            and listing.announcement.incarnation
            and not listing.announcement.leaving
        }

    def _is_absent(self, member: str) -> bool:
        context, name = self._context, name_of(member)
        listing = context.directory.aircraft.get(name)
        if listing is None:  # Its key is revoked, or its announcement has yet to reach us.
            return member not in responsive(self._raft, monotonic_s())
        silent = context.network.silence_s(name) > context.mesh.absence_s
        return silent or listing.announcement.leaving or listing.member_id != member

    async def _keep_members(self) -> None:
        context, raft = self._context, self._raft
        while True:
            now_s = monotonic_s()
            absent = set(filter(self._is_absent, raft.log.voters))
            members = next_members(raft, present=self._present(), absent=absent, now_s=now_s)
            if members is not None and raft.change_members(members, now_s):
                logger.info("voters: %s", ", ".join(map(name_of, members.voters)))
                self._replica.flush()
            await context.changes.until_changed(
                lambda: (context.directory.version, raft.commit_index), MEMBERSHIP_PERIOD_S
            )

    async def _lead(self) -> None:
        context, replica, raft = self._context, self._replica, self._raft
        while True:
            patience_s = context.learning.deadline_s
            if not await context.changes.until(
                lambda: replica.is_settled and raft.in_office, patience_s
            ):
                await self.hand_over()
            elif (last := replica.ledger.last) is None:
                model = await self._models.put_bundle(self._first_bundle)
                order, formation_id = replica.formation.signed, replica.formation_id
                await self._commit(
                    Block(kind=Block.GENESIS, formation_id=formation_id, model=model, order=order)
                )
            elif given := self._due_order(last):
                await self._record(given, last)
            elif context.name in last.block.succession.passed_over:
                await self.hand_over()
                await asyncio.sleep(raft.timing.heartbeat_s)
            elif last.signer.name == context.name and self._handed_over_at != last.head:
                self._handed_over_at = last.head
                if last.block.succession.leader:
                    await self.hand_over(last.block.succession.leader)
            elif (wait_s := self._round_due_s(last) - monotonic_s()) > 0:
                await context.changes.until_changed(lambda: context.directory.version, wait_s)
            elif not await self._run_round(last):
                wait_s = max(SKIPPED_WAIT_S_MIN, context.learning.interval_s_min)
                self._skipped_until_s = monotonic_s() + wait_s

    def _round_due_s(self, last: Record) -> float:
        learning = self._context.learning
        pause_s = interval_s(
            last.block.pace, least_s=learning.interval_s_min, most_s=learning.interval_s_max
        )
        if last.block.kind in (Block.GENESIS, Block.CENSUS):
            pause_s = 0
        return max(self._skipped_until_s, self._replica.appended_at_s + pause_s)

    def _due_order(self, last: Record) -> Given | None:
        directory, formation_id = self._context.directory, self._replica.formation_id
        if last.block.formation_id != formation_id:
            return self._replica.formation
        orders = list(directory.revocations.values())
        if directory.install is not None and monotonic_s() >= self._install_retry_s:
            orders.append(directory.install)
        return next(
            (each for each in orders if is_due(each.signer, each.order, last.block, formation_id)),
            None,
        )

    async def _record(self, given: Given, last: Record) -> None:
        block = draft_block(last, Block.ORDER, self._replica.formation_id)
        block.order.CopyFrom(given.signed)
        obey(given.order, block)
        if given.order.HasField("install"):
            block.ClearField("pace")
            if not await self._models.fetch(block.model, None):
                logger.warning("no peer holds the model that %s installs", given.signer.name)
                self._install_retry_s = monotonic_s() + self._context.learning.deadline_s
                return
        await self._commit(block)

    async def _run_round(self, last: Record) -> bool:
        """Return whether it gave a block."""
        context, model = self._context, last.block.model
        held = await self._models.fetch(model, last.signer.name)
        if not held or (base := await self._models.read(model.weights_hash)) is None:
            await self.hand_over()
            return False
        voters = set(map(name_of, self._raft.log.voters))
        # Bytes that are not whole floats are refused by every aircraft, and then rolled back.
        weights = weights_from_bytes(base[: len(base) // 4 * 4])
        tally = Tally(context.name, self._replica.ledger.recent, weights, voters)
        await self._collect(tally, last, voters, size_bytes(len(weights)) + UPDATE_OVERHEAD_BYTES)
        outcome = await context.workers.ledger_disk.run(
            tally.close, context.learning.average, self._replica.formation_id
        )
        return outcome is not None and await self._publish(outcome)

    async def _collect(self, tally: Tally, last: Record, voters: set[str], bytes_max: int) -> None:
        context, unsealer, started_s = self._context, Unsealer(), monotonic_s()
        deadline_s, census = context.learning.deadline_s, needs_census(last)
        call = Question.Call(
            parent=last.head, census=census, seal_key=unsealer.public_key, deadline_s=deadline_s
        )
        waiting = set(voters)

        async def hear(name: str) -> None:
            try:
                if name == context.name:
                    sealed = await self._answer_call(name, call)
                else:
                    sealed = await context.ask(
                        name, Question(call=call), timeout_s=deadline_s, bytes_max=bytes_max
                    )
                tally.add(
                    name, Update.FromString(unsealer.unseal(sealed)), context.credentials.authority
                )
            except NoAnswerError as error:
                logger.info("no update from %s: %s", name, error)
            except (ValueError, DecodeError) as error:
                logger.warning("dropped the update of %s: %s", name, error)
            waiting.discard(name)
            context.changes.notify()

        def has_all_that_will_come() -> bool:
            if not waiting or not tally.has_quorum:
                return not waiting
            return waiting.isdisjoint(map(name_of, responsive(self._raft, monotonic_s())))

        async def close_in_time() -> None:
            await context.changes.until(
                lambda: (
                    has_all_that_will_come() or (tally.has_quorum and (census or tally.has_change))
                )
            )
            grace_s = GRACE_FACTOR * (monotonic_s() - started_s) + GRACE_S
            await context.changes.until(has_all_that_will_come, grace_s)

        await race(
            asyncio.gather(*map(hear, sorted(voters))), close_in_time(), asyncio.sleep(deadline_s)
        )

    async def _publish(self, outcome: Outcome) -> bool:
        if outcome.weights:
            self._models.offer_step(outcome.step)
            await self._models.put(outcome.weights)
        return await self._models.fetch(outcome.block.model, None) and await self._commit(
            outcome.block
        )

    async def _commit(self, block: Block) -> bool:
        """Propose it, unless it would be skipped. `_lead` then waits for it to be applied."""
        await self._context.changes.until(lambda: not self.retiring)
        command = self._context.credentials.sign(block).SerializeToString()
        try:
            self._replica.check(self._replica.open_record(command), self._raft.log.members)
        except (InvalidBlockError, ValueError) as error:  # Membership or keys changed meanwhile.
            logger.warning("withheld a block: %s", error)
            await asyncio.sleep(SKIPPED_WAIT_S_MIN)
            return False
        proposed = self._raft.propose(command, monotonic_s()) is not None
        self._replica.flush()
        return proposed
