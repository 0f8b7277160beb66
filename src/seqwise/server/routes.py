"""The routes of one model."""

import contextlib
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

import orjson
from fastapi import APIRouter, Form, Request, Response, WebSocket, WebSocketDisconnect, status
from fastapi.routing import APIRoute

from seqwise.core.results import to_json
from seqwise.server import limits, schemas
from seqwise.server.scheduling import Leaving, Scheduler
from seqwise.server.streams import Streams, detect
from seqwise.server.uploads import predict_uploads, staged


def _json_response(value: Any) -> Response:
    """Return a response unchecked. Types are declared for OpenAPI, but checking would cost more than predicting."""
    return Response(to_json(value), media_type="application/json")


class _Request(Request):
    async def json(self) -> Any:
        """Parse with orjson, since the standard library would follow nested brackets until the stack runs out."""
        return orjson.loads(await self.body())


class _Route(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Any]:
        handle = super().get_route_handler()

        async def handler(request: Request) -> Response:
            return await handle(_Request(request.scope, request.receive))

        return handler


class ModelRoutes:
    """A router with the endpoints that suit one model, and the queues behind them."""

    def __init__(self, model: Any, fixed_options: dict[str, Any], streams: Streams) -> None:
        self.model = model
        self.router = APIRouter(route_class=_Route)
        self._streams = streams
        is_json = model.reads in schemas.ITEMS
        if is_json:
            self._predictions = Scheduler(partial(model.predict, **fixed_options), limits.WAITING)
        else:
            self._predictions = Scheduler(partial(predict_uploads, model, **fixed_options), limits.WAITING_UPLOADS)
        self._calls = Scheduler(partial(_call_each, model), limits.WAITING)
        self._defaults = model.predict.__kwdefaults__ or {}
        self._add_routes(is_json)

    def _add_routes(self, is_json: bool) -> None:
        request = schemas.predict_request(self.model)
        result = schemas.result_of(self.model)
        if is_json:
            self._post("predict", self.predict, request, result)
        else:
            form: Any = Annotated[request, Form(media_type="multipart/form-data")]
            self._post("predict", self.predict_files, form, result)
        match self.model.task:
            case "lm":
                self._post("sample", self.sample, schemas.TextSampleRequest, str)
            case "music":
                self._post("sample", self.sample, schemas.TuneSampleRequest, schemas.Tune)
            case "embed":
                self._post("similar", partial(self.neighbours, "similar"), schemas.SimilarRequest, schemas.Neighbour)
                self._post("analogy", partial(self.neighbours, "analogy"), schemas.AnalogyRequest, schemas.Neighbour)
            case "wake":
                self.router.add_api_websocket_route("/listen", self.listen)
        self.router.add_api_route("", self.info, response_model=dict[str, Any])

    async def info(self) -> Response:
        return _json_response(self.model.info())

    async def predict(self, request: Any, has_left: Leaving) -> list[Any]:
        options = _given_fields(request)
        inputs = options.pop("inputs")
        cost = limits.cost_of(inputs, self._defaults | options)
        if self.model.task == "embed":  # Looking words up is quicker than copying the vectors to another process.
            cost = min(cost, limits.LONG_COST - 1)
        return await self._predictions(inputs, options, cost, has_left)

    async def predict_files(self, request: Any, has_left: Leaving) -> list[Any]:
        options = _given_fields(request)
        async with staged(options.pop("files"), self.model.reads) as (inputs, cost):
            cost = limits.cost_with_beam(cost, options.get("beam"))
            return await self._predictions(inputs, options, cost, has_left)

    async def sample(self, request: Any, has_left: Leaving) -> list[Any]:
        cost = limits.cost_of_sampling(self.model.task, request.n, request.length, request.prefix)
        (samples,) = await self._calls([("sample", vars(request))], {}, cost, has_left)
        return samples

    async def neighbours(self, method: str, request: Any, has_left: Leaving) -> list[Any]:
        (neighbours,) = await self._calls([(method, vars(request))], {}, limits.MEDIUM_COST, has_left)
        return [neighbour._asdict() for neighbour in neighbours]

    async def listen(self, socket: WebSocket) -> None:
        """Each binary message is 16-bit samples at 16 kHz, and is answered with the confidence and any detections."""
        listener = self.model.stream()
        code = status.WS_1003_UNSUPPORTED_DATA
        try:
            await socket.accept()
            while True:
                message = await socket.receive()
                chunk = message.get("bytes")
                if chunk is None:
                    break
                if not self._streams.admit(listener):
                    code = status.WS_1013_TRY_AGAIN_LATER
                    break
                detections = await detect(listener, chunk)
                await socket.send_text(to_json({"confidence": listener.confidence, "detections": detections}))
        except WebSocketDisconnect:
            pass
        finally:
            self._streams.remove(listener)
        with contextlib.suppress(RuntimeError, WebSocketDisconnect):  # The client has mostly gone already.
            await socket.close(code)

    def _post(self, name: str, handle: Callable[..., Any], request_type: Any, result_type: Any) -> None:
        async def endpoint(request: request_type, http: Request) -> Response:
            # Once the body has been read, the only message left is that the client has gone.
            results = await handle(request, http.receive)
            return _json_response({"results": results})

        self.router.add_api_route(
            f"/{name}", endpoint, methods=["POST"], name=name, response_model=schemas.answer_of(result_type)
        )


def _call_each(model: Any, calls: list[tuple[str, dict[str, Any]]]) -> list[Any]:
    """Call methods that take no batches, each given by its name and keywords."""
    return [getattr(model, method)(**keywords) for method, keywords in calls]


def _given_fields(request: schemas.Request) -> dict[str, Any]:
    return {name: value for name, value in vars(request).items() if value is not None}
