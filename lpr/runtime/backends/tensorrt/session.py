"""One network on TensorRT: from the cache or built now, checked, then shared among threads."""

import logging
from contextlib import ExitStack

import numpy as np

from lpr.runtime.arrays import Array
from lpr.runtime.backends.base import Options
from lpr.runtime.backends.self_test import Reference
from lpr.runtime.backends.tensorrt.builder import (
    batch_sizes,
    build_plan,
    import_tensorrt,
    recipe_for,
)
from lpr.runtime.backends.tensorrt.cache import EngineCache
from lpr.runtime.backends.tensorrt.context import ExecutionContext
from lpr.runtime.backends.tensorrt.device import open_device
from lpr.runtime.backends.tensorrt.pool import CONTEXTS_PER_SIZE, ContextPool
from lpr.runtime.bundle import Bundle
from lpr.runtime.errors import BackendError, PrecisionError

log = logging.getLogger(__name__)


class EngineSession:
    """A batch is padded to the next of a few `sizes`, so that it can run as a CUDA graph.

    Every context is loaded, captured and checked here, so reading never allocates or captures.
    """

    any_size = False

    def __init__(self, bundle: Bundle, role: str, precision: str, options: Options) -> None:
        self._device = open_device()
        self._trt = import_tensorrt()
        self._role, self._reference = role, Reference.load(bundle, role)
        spec = bundle.manifest.networks[role]
        self.precision = precision
        self.sizes = batch_sizes(spec.height, spec.width)
        self.uses_cuda_graphs = False

        recipe, cache = recipe_for(self._trt, precision), EngineCache(options.cache_dir)
        graph = bundle.path(role, recipe.graph)
        platform = (self._trt.__name__, self._trt.__version__, self._device.name)
        key = ("engine", spec.files[recipe.graph].sha256, precision, str(self.sizes), *platform)
        timings_key = ("timings", *platform)
        with cache.locked(), self._device.current():
            if plan := cache.get(key):
                try:
                    self._pool = self._load(plan)
                    return
                except BackendError as error:
                    log.warning("the cached engine is unusable (%s)", error)
            log.warning("building the %s %s engine for %s", precision, role, self._device.name)
            timings = cache.get(timings_key) or b""
            plan, timings = build_plan(self._trt, graph.read_bytes(), recipe, timings)
            cache.put(timings_key, timings)
            self._pool = self._load(plan)
            cache.put(key, plan)

    def _load(self, plan: bytes) -> ContextPool:
        """Raises, and leaves nothing loaded, unless every context gives the reference outputs."""
        contexts = []
        with ExitStack() as on_failure:
            for size in self.sizes * CONTEXTS_PER_SIZE:
                contexts.append(context := ExecutionContext(self._trt, self._device, plan, size))
                on_failure.callback(context.close)
                self._check_and_capture(context)
            built = contexts[0].built_precision() or self.precision
            on_failure.pop_all()
        if built != self.precision:
            log.warning(
                "TensorRT built the %s engine in %s, not %s", self._role, built, self.precision
            )
        self.precision = built
        self.uses_cuda_graphs = all(context.is_captured for context in contexts)
        return ContextPool(self._device, contexts)

    def _check_and_capture(self, context: ExecutionContext) -> None:
        name = f"the {self.precision} {self._role} engine, at batch {context.batch},"
        if fault := self._reference.fault(context.run, context.batch):
            raise PrecisionError(f"{name} {fault}")
        context.capture()
        if context.is_captured and (fault := self._reference.fault(context.run, context.batch)):
            log.warning("as a CUDA graph, %s %s; it will run without one", name, fault)
            context.discard_capture()

    def run(self, images: Array) -> Array:
        parts, most = [], self.sizes[-1]
        for start in range(0, len(images), most):
            part = images[start : start + most]
            with self._pool.borrow(min(n for n in self.sizes if n >= len(part))) as context:
                parts.append(context.run(part))
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def close(self) -> None:
        self._pool.close()
