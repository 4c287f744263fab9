"""One scripted reply, in the wire format of each provider."""

import json
from typing import NamedTuple


class Reply(NamedTuple):
    number: int
    model: str
    text: str
    calls: list  # of (id, name, input)


def _stream(chunks):
    return "text/event-stream", "".join(f"data: {chunk}\n\n" for chunk in chunks)


def chat_completions(reply):
    delta = {"role": "assistant", "content": reply.text}
    if reply.calls:
        delta["tool_calls"] = [
            {
                "index": index,
                "id": id,
                "type": "function",
                "function": {"name": name, "arguments": json.dumps(input)},
            }
            for index, (id, name, input) in enumerate(reply.calls)
        ]
    head = {"id": "fake", "object": "chat.completion.chunk", "created": 0, "model": reply.model}
    end = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if reply.calls else "stop"}
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
    chunks = [head | {"choices": [{"index": 0, "delta": delta}]}, head | {"choices": [end], "usage": usage}]
    return _stream([*map(json.dumps, chunks), "[DONE]"])


BY_PATH = {"/chat/completions": chat_completions}
