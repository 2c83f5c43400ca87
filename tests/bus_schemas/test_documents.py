import json

from jsonschema import Draft202012Validator

from bus_schemas.documents import documents
from tests.support.logs import bodies, recorded
from tests.support.rig import ROOT

FOLDER = ROOT / "docs" / "schemas"


def test_the_published_documents_are_current():
    published = {path.name: path.read_text(encoding="utf-8") for path in FOLDER.iterdir()}
    current = documents()
    stale = [name for name in published | current if published.get(name) != current.get(name)]
    assert not stale, "run `python -m bus_schemas.documents docs/schemas`"


def test_a_log_fits_the_schemas_that_the_asyncapi_document_names(tmp_path):
    files = {name: json.loads(text) for name, text in documents().items()}
    api = files["asyncapi.json"]
    examples = {each["type"]: each for each in map(json.loads, bodies(recorded(tmp_path)))}
    assert len(examples) > 15
    for name, message in examples.items():
        assert name in api["channels"]["events"]["messages"]
        file = api["components"]["messages"][name]["payload"]["$ref"].removeprefix("./")
        schema = Draft202012Validator(files[file])
        schema.validate(message)
        assert not schema.is_valid(message | {"data": message["data"] | {"surprise": 1}})
