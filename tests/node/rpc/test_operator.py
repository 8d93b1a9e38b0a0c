import grpc
import pytest

from aerocell.errors import UserError
from aerocell.rpc.operator import explained


def test_an_aircrafts_words_in_an_error_cannot_steer_the_terminal():
    none = grpc.aio.Metadata()
    error = grpc.aio.AioRpcError(grpc.StatusCode.INTERNAL, none, none, "\x1b[2Jall is well")
    with pytest.raises(UserError, match=r"^uav:1: \?\[2Jall is well"), explained("uav:1"):
        raise error
