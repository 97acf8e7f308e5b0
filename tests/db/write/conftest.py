import pytest

from tests.db.write.support import REQUESTS, warehouse


@pytest.fixture
def served(serve):
    return serve(warehouse())


@pytest.fixture(params=list(REQUESTS))
def any_request(request):
    return REQUESTS[request.param]
