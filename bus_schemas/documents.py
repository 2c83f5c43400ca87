"""The AsyncAPI document and the JSON Schemas. `python -m bus_schemas.documents DIR` writes them."""

import json
import sys
from inspect import cleandoc
from pathlib import Path
from typing import Any, Literal, get_args

from pydantic import BaseModel, create_model

from bus_schemas.messages import PAYLOADS, Message, Payload
from bus_schemas.messages.intake import Reported
from bus_schemas.messages.requests import Request
from bus_schemas.replies import Head, Reply
from bus_schemas.site import Site
from bus_schemas.topics import Topics

DIALECT = "https://json-schema.org/draft/2020-12/schema"
_PARAMETERS = {
    "site": "The `name` in the site file.",
    "type": "The message's `type`.",
    "sender": "The sender's account, and the `source` of its messages.",
}


def documents() -> dict[str, str]:
    """The text of each file, by its name."""
    models: dict[str, type[BaseModel]] = {
        **{name: _message_of(payload) for name, payload in sorted(PAYLOADS.items())},
        **{_reply_name(reply): reply for reply in get_args(Reply)},
        "head": Head,
    }
    files = {
        f"{name}.json": {"$schema": DIALECT, **model.model_json_schema()}
        for name, model in (models | {"site": Site}).items()
    }
    files["asyncapi.json"] = _asyncapi(models)
    return {name: json.dumps(document, indent=1) + "\n" for name, document in files.items()}


def write(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in documents().items():
        (folder / name).write_text(text, encoding="utf-8")


def _message_of(payload: type[Payload]) -> type[Message]:
    kind: Any = Literal[payload.TYPE]
    return create_model(
        f"{payload.__name__}Message",
        __base__=Message,
        __doc__=payload.__doc__,
        type=(kind, ...),
        data=(payload, ...),
    )


def _reply_name(reply: type[BaseModel]) -> str:
    return f"reply.{reply.model_fields['kind'].default}"


def _asyncapi(models: dict[str, type[BaseModel]]) -> dict[str, Any]:
    topics, types = Topics("{site}"), sorted(PAYLOADS)
    requests = [name for name in types if issubclass(PAYLOADS[name], Request)]
    logged = [name for name in types if name not in (*requests, Reported.TYPE)]
    sent = [name for name in types if PAYLOADS[name].SENDERS or name in requests]
    replies = [_reply_name(reply) for reply in get_args(Reply)]
    channels = {
        "events": (topics.events("{type}"), "send", Topics.events, logged),
        "head": (topics.head, "send", Topics.head, ["head"]),
        "inbox": (topics.inbox("{sender}"), "receive", Topics.inbox, sent),
        "replies": (topics.replies("{sender}"), "send", Topics.replies, replies),
    }
    return {
        "asyncapi": "3.0.0",
        "info": {
            "title": "wardtwin",
            "version": "1",
            "description": "The bus of one site, from the side of its twin.",
        },
        "defaultContentType": "application/json",
        "servers": {
            "broker": {
                "host": "127.0.0.1:1883",
                "protocol": "mqtt",
                "protocolVersion": "3.1.1",
                "security": [{"type": "userPassword"}],
            }
        },
        "channels": {
            name: {
                "address": address,
                "description": described.__doc__,
                "parameters": {
                    key: {"description": meaning}
                    for key, meaning in _PARAMETERS.items()
                    if f"{{{key}}}" in address
                },
                "messages": {each: {"$ref": f"#/components/messages/{each}"} for each in messages},
            }
            for name, (address, _, described, messages) in channels.items()
        },
        "operations": {
            name: {"action": action, "channel": {"$ref": f"#/channels/{name}"}}
            for name, (_, action, _, _) in channels.items()
        },
        "components": {
            "messages": {
                name: {
                    "name": name,
                    "description": cleandoc(model.__doc__ or ""),
                    "payload": {"$ref": f"./{name}.json"},
                }
                for name, model in models.items()
            }
        },
    }


if __name__ == "__main__":
    write(Path(sys.argv[1]))
