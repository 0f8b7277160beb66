"""The routes of one model."""

import asyncio
import contextlib
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

import orjson
from fastapi import APIRouter, Form, Response, WebSocket, WebSocketDisconnect

from seqwise.errors import InputError
from seqwise.server import limits, schemas
from seqwise.server.batching import Batcher
from seqwise.server.uploads import predict_uploads
from seqwise.training.results import plain


def json_bytes(value: Any) -> bytes:
    """A note is a named tuple, which orjson does not take for an array."""
    options = orjson.OPT_PASSTHROUGH_DATACLASS | orjson.OPT_SERIALIZE_NUMPY
    return orjson.dumps(value, lambda part: list(part) if isinstance(part, tuple) else plain(part), options)


def answer(value: Any) -> Response:
    """Types are declared for OpenAPI. Checking our own results against them would cost more than predicting."""
    return Response(json_bytes(value), media_type="application/json")


class ModelRoutes:
    def __init__(self, model: Any, fixed_options: dict[str, Any]) -> None:
        self.model, self.router, self._streams = model, APIRouter(), 0
        is_json = model.reads in schemas.ITEMS
        self._batcher = Batcher(limits.WAITING if is_json else limits.WAITING_UPLOADS)
        self._predict = partial(model.predict if is_json else partial(predict_uploads, model), **fixed_options)
        request = schemas.predict_request(model)
        if is_json:
            self._post("predict", self.predict, request, schemas.result_of(model))
        else:
            self._post(
                "predict",
                self.predict_files,
                Annotated[request, Form(media_type="multipart/form-data")],
                schemas.result_of(model),
            )
        match model.task:
            case "lm":
                self._post("sample", self.sample, schemas.TextSampleRequest, str)
            case "music":
                self._post("sample", self.sample, schemas.TuneSampleRequest, schemas.Tune)
            case "embed":
                self._post(
                    "similar", partial(self.neighbours, model.similar), schemas.SimilarRequest, schemas.Neighbour
                )
                self._post(
                    "analogy", partial(self.neighbours, model.analogy), schemas.AnalogyRequest, schemas.Neighbour
                )
            case "wake":
                self.router.add_api_websocket_route("/listen", self.listen)
        self.router.add_api_route("", self.info, response_model=dict[str, Any])

    async def info(self) -> Response:
        return answer(self.model.info())

    async def predict(self, request: Any) -> list[Any]:
        options = _given(request)
        inputs = options.pop("inputs")
        if (size := sum(map(len, inputs))) > limits.CHARACTERS:
            raise InputError(f"The inputs' lengths add up to over {limits.CHARACTERS:,}. Send fewer at a time.")
        width = max(options.get("beam", 5 if self.model.task == "translate" else 1), options.get("alternatives", 0))
        if size * width > limits.BEAM_TIMES_SIZE:
            raise InputError("The search is too wide for so much text. Send less at a time, or lower `beam`.")
        return await self._batcher(self._predict, inputs, options, width * (size + len(inputs)))

    async def predict_files(self, request: Any) -> list[Any]:
        options = _given(request)
        return await self._batcher(self._predict, options.pop("files"), options)

    async def sample(self, request: Any) -> list[Any]:
        return await self._alone(partial(self.model.sample, **vars(request)))

    async def neighbours(self, find: Callable[..., list[Any]], request: Any) -> list[Any]:
        return [neighbour._asdict() for neighbour in await self._alone(partial(find, **vars(request)))]

    async def listen(self, socket: WebSocket) -> None:
        """Each binary message is 16-bit samples at 16 kHz, and is answered with the confidence and any detections."""
        if self._streams >= limits.STREAMS:
            return await socket.close(1013)
        listener, self._streams = self.model.stream(), self._streams + 1
        try:
            await socket.accept()
            while (chunk := (await asyncio.wait_for(socket.receive(), limits.IDLE_SECONDS)).get("bytes")) is not None:
                detections = listener(chunk)
                await socket.send_text(
                    json_bytes({"confidence": listener.confidence, "detections": detections}).decode()
                )
        except (WebSocketDisconnect, TimeoutError):
            pass
        finally:
            self._streams -= 1
        with contextlib.suppress(RuntimeError, WebSocketDisconnect):  # The client has mostly gone already.
            await socket.close(1003)
        return None

    async def _alone(self, work: Callable[[], list[Any]]) -> list[Any]:
        (results,) = await self._batcher(lambda _: [work()], [None], {})
        return results

    def _post(self, name: str, handle: Callable[[Any], Any], request_type: Any, result_type: Any) -> None:
        async def endpoint(request: request_type) -> Response:
            return answer({"results": await handle(request)})

        self.router.add_api_route(
            f"/{name}", endpoint, methods=["POST"], name=name, response_model=schemas.answer_of(result_type)
        )


def _given(request: schemas.Request) -> dict[str, Any]:
    return {name: value for name, value in vars(request).items() if value is not None}
