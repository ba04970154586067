"""A packed copy of a PyTorch weight that follows every change which PyTorch makes to it.

A tensor's version counter misses writes through `.data` and by fused optimisers. PyTorch's copy-on-write mark
misses none of these: a write takes it off the memory, and with no other owner that costs no copy.
"""

import threading
from typing import Self
from weakref import WeakKeyDictionary

import torch

from tilekit import PackedWeights, pack

_editions: WeakKeyDictionary[torch.UntypedStorage, object] = WeakKeyDictionary()  # layers may share memory
_lock = threading.Lock()


class PackedCopy:
    def __init__(self, dtype: str | None) -> None:
        self.dtype = dtype
        self._latest: tuple[object, PackedWeights] | None = None

    def of(self, weight: torch.Tensor) -> PackedWeights:
        with _lock:
            state = _edition(weight), weight.storage_offset(), weight.shape, weight.stride(), weight.dtype
            if self._latest is None or self._latest[0] != state:
                # Taking the address of the weight itself would count as a write.
                self._latest = state, pack(weight.detach().clone().T, self.dtype)
            return self._latest[1]

    def __reduce__(self) -> tuple[type[Self], tuple[str | None]]:
        """Pickles and deep copies pack their own weights, for their own CPU."""
        return type(self), (self.dtype,)


def _edition(weight: torch.Tensor) -> object:
    """An object that stays the same until something may have written to the weight's memory."""
    storage = weight.untyped_storage()
    if torch._C._is_cow_tensor(weight) and (known := _editions.get(storage)):
        return known
    if storage.is_shared():
        return object()  # another process may write at any time
    if not storage.resizable():  # NumPy's memory or a file's, which PyTorch cannot watch
        with torch.inference_mode(weight.is_inference()):
            weight.data = weight.data.clone()
    torch._lazy_clone(weight.detach())
    edition = _editions[weight.untyped_storage()] = object()
    return edition
