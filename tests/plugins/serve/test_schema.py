"""Try the API against its own schema, with requests that fit it and requests that do not."""

import pytest
from hypothesis import HealthCheck, Phase, given, settings

schemathesis = pytest.importorskip("schemathesis")
pytestmark = pytest.mark.slow

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_schema_conformance",
]


@pytest.fixture
def operations(client):
    from schemathesis import checks

    document = client.get("/openapi.json").json()
    schema = schemathesis.openapi.from_dict(document)
    schema.validate()
    checks.load_all_checks()
    return [result.ok() for result in schema.get_all_operations()]


@pytest.mark.parametrize("mode", list(schemathesis.GenerationMode))
def test_generated_requests_get_documented_answers(operations, link, client, mode):
    checks = [getattr(schemathesis.checks, name) for name in CHECKS]
    headers = {"Authorization": client.headers["Authorization"]}
    assert len(operations) > 20
    for operation in operations:
        has_input = operation.body or operation.query or operation.path_parameters
        if mode.is_negative and not has_input:
            continue

        @settings(max_examples=8, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
        @given(operation.as_strategy(generation_mode=mode))
        def attempt(case):
            case.call_and_validate(link.partition("/?")[0], headers=headers, checks=checks)

        attempt()


def test_successful_answers_fit_the_schema(operations, client, visitors):
    """Generated requests seldom name somebody, and never bring a picture."""
    picture = {"files": {"file": visitors[0].read_bytes()}}
    requests = {
        "POST /api/search": picture,
        "POST /api/embed": picture,
        "POST /api/add": picture | {"data": {"identity": "bob"}},
        "GET /api/person": {"params": {"name": "alice"}},
        "GET /api/timeline": {"params": {"name": "alice"}},
        "POST /api/rename": {"json": {"old": "alice", "new": "ann"}},
        "POST /api/link": {},
        "GET /api/questions": {},
        "GET /api/status": {},
        "POST /api/erase": {"json": {"people": ["ann"]}},
    }
    by_label = {operation.label: operation for operation in operations}
    for label, request in requests.items():
        response = client.request(*label.split(), **request)
        assert response.status_code == 200, response.text
        by_label[label].validate_response(response)
