"""The routes of one model."""

import asyncio
import contextlib
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

import orjson
from fastapi import APIRouter, Form, Request, Response, WebSocket, WebSocketDisconnect
from fastapi.routing import APIRoute

from seqwise.server import limits, schemas
from seqwise.server.batching import ALONE, Batcher, Leaving
from seqwise.server.uploads import predict_uploads
from seqwise.training.results import to_json


def answer(value: Any) -> Response:
    """Types are declared for OpenAPI. Checking our own results against them would cost more than predicting."""
    return Response(to_json(value), media_type="application/json")


class _Request(Request):
    async def json(self) -> Any:
        """The standard library would follow nested brackets until the stack runs out."""
        return orjson.loads(await self.body())


class _Route(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Any]:
        handle = super().get_route_handler()

        async def handler(request: Request) -> Response:
            return await handle(_Request(request.scope, request.receive))

        return handler


class ModelRoutes:
    def __init__(self, model: Any, fixed_options: dict[str, Any]) -> None:
        self.model, self.router, self._streams = model, APIRouter(route_class=_Route), 0
        is_json = model.reads in schemas.ITEMS
        self._batcher = Batcher(limits.WAITING if is_json else limits.WAITING_UPLOADS)
        self._predict = partial(model.predict if is_json else partial(predict_uploads, model), **fixed_options)
        self._defaults = model.predict.__kwdefaults__ or {}
        request, result = schemas.predict_request(model), schemas.result_of(model)
        if is_json:
            self._post("predict", self.predict, request, result)
        else:
            self._post(
                "predict", self.predict_files, Annotated[request, Form(media_type="multipart/form-data")], result
            )
        match model.task:
            case "lm":
                self._post("sample", self.sample, schemas.TextSampleRequest, str)
            case "music":
                self._post("sample", self.sample, schemas.TuneSampleRequest, schemas.Tune)
            case "embed":
                for name, query in (("similar", schemas.SimilarRequest), ("analogy", schemas.AnalogyRequest)):
                    self._post(name, partial(self.neighbours, getattr(model, name)), query, schemas.Neighbour)
            case "wake":
                self.router.add_api_websocket_route("/listen", self.listen)
        self.router.add_api_route("", self.info, response_model=dict[str, Any])

    async def info(self) -> Response:
        return answer(self.model.info())

    async def predict(self, request: Any, has_left: Leaving) -> list[Any]:
        options = _given(request)
        inputs = options.pop("inputs")
        cost = limits.cost_of(inputs, self._defaults | options)
        return await self._batcher(self._predict, inputs, options, cost, has_left)

    async def predict_files(self, request: Any, has_left: Leaving) -> list[Any]:
        options = _given(request)
        files = options.pop("files")
        return await self._batcher(self._predict, files, options, limits.cost_of_files(files), has_left)

    async def sample(self, request: Any, has_left: Leaving) -> list[Any]:
        return await self._alone(partial(self.model.sample, **vars(request)), has_left)

    async def neighbours(self, find: Callable[..., list[Any]], request: Any, has_left: Leaving) -> list[Any]:
        return [neighbour._asdict() for neighbour in await self._alone(partial(find, **vars(request)), has_left)]

    async def listen(self, socket: WebSocket) -> None:
        """Each binary message is 16-bit samples at 16 kHz, and is answered with the confidence and any detections."""
        if self._streams >= limits.STREAMS:
            return await socket.close(1013)
        listener, self._streams = self.model.stream(), self._streams + 1
        try:
            await socket.accept()
            while (chunk := (await asyncio.wait_for(socket.receive(), limits.IDLE_SECONDS)).get("bytes")) is not None:
                detections = listener(chunk)
                await socket.send_text(to_json({"confidence": listener.confidence, "detections": detections}))
        except (WebSocketDisconnect, TimeoutError):
            pass
        finally:
            self._streams -= 1
        with contextlib.suppress(RuntimeError, WebSocketDisconnect):  # The client has mostly gone already.
            await socket.close(1003)
        return None

    async def _alone(self, work: Callable[[], list[Any]], has_left: Leaving) -> list[Any]:
        (results,) = await self._batcher(lambda _: [work()], [None], {}, ALONE, has_left)
        return results

    def _post(self, name: str, handle: Callable[..., Any], request_type: Any, result_type: Any) -> None:
        async def endpoint(request: request_type, http: Request) -> Response:
            # Once the body has been read, the only message left is that the client has gone.
            return answer({"results": await handle(request, http.receive)})

        self.router.add_api_route(
            f"/{name}", endpoint, methods=["POST"], name=name, response_model=schemas.answer_of(result_type)
        )


def _given(request: schemas.Request) -> dict[str, Any]:
    return {name: value for name, value in vars(request).items() if value is not None}
