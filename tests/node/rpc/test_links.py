import asyncio

import pytest

from aerocell.mesh.network import Contact, NoAnswerError
from aerocell.rpc.links import ACCEPTED, GrpcNetwork
from aerocell.rpc.transport import Dialler, make_server, server_credentials
from aerocell.tasks import Changes
from aerocell.trust.credentials import Credentials
from aerocell.trust.identity import Role
from aerocell.wire.peer_pb2 import Question
from aerocell.wire.peer_pb2_grpc import add_PeerServicer_to_server
from aerocell_tools.fleet.issuer import Issuer


class SilentPeer:
    def __init__(self):
        self.asked = asyncio.Event()

    async def Tell(self, envelopes, call):
        await call.send_initial_metadata([ACCEPTED])
        await asyncio.Future()

    async def Ask(self, question, call):
        self.asked.set()
        await asyncio.Future()


def test_a_peer_that_is_dropped_during_a_question_gives_no_answer(tmp_path):
    Issuer.create(tmp_path / "authority", "fleet").enrol_here(tmp_path / "a", "a", Role.AIRCRAFT)
    keys = Credentials.load(tmp_path / "a", Role.AIRCRAFT)

    async def story():
        peer, server, changes = SilentPeer(), make_server(), Changes()
        add_PeerServicer_to_server(peer, server)
        port = server.add_secure_port("127.0.0.1:0", server_credentials(keys))
        await server.start()
        network = GrpcNetwork(Dialler(keys), changes)
        contact = Contact(f"127.0.0.1:{port}", keys.identity.key_id)
        try:
            network.keep_links({"a": contact})
            await changes.until(network.linked)
            asking = network.ask(contact, Question(), timeout_s=60, bytes_max=1)
            answer = asyncio.ensure_future(asking)
            await peer.asked.wait()
            await network.close()
            with pytest.raises(NoAnswerError):
                await answer
        finally:
            await server.stop(None)

    asyncio.run(story())
