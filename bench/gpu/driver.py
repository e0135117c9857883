"""The few calls of the CUDA driver that the checks make themselves. The simulator has them too."""

import ctypes
from collections.abc import Callable
from typing import Any


class Driver:
    """Makes the first device's primary context current, as PyTorch and Tilewright do."""

    def __init__(self) -> None:
        self._library = ctypes.CDLL("libcuda.so.1")
        self.call("cuInit", 0)
        self.call("cuCtxPushCurrent_v2", self.create("cuDevicePrimaryCtxRetain", 0))
        self._events = [self.create("cuEventCreate", 0) for _ in range(2)]

    def call(self, function: str, *arguments: Any) -> None:
        if status := self._library[function](*arguments):
            raise RuntimeError(f"{function} failed with CUDA error {status}")

    def create(self, function: str, *arguments: Any) -> ctypes.c_void_p:
        """Call a function whose first parameter receives a handle or an address."""
        handle = ctypes.c_void_p()
        self.call(function, ctypes.byref(handle), *arguments)
        return handle

    def device_name(self) -> str:
        name = ctypes.create_string_buffer(128)
        self.call("cuDeviceGetName", name, len(name), 0)
        return name.value.decode()

    def seconds_of(self, work: Callable[[], object]) -> float:
        """Time what `work` puts on the default stream."""
        start, end = self._events
        self.call("cuEventRecord", start, None)
        work()
        self.call("cuEventRecord", end, None)
        self.call("cuEventSynchronize", end)
        milliseconds = ctypes.c_float()
        self.call("cuEventElapsedTime", ctypes.byref(milliseconds), start, end)
        return milliseconds.value / 1e3
