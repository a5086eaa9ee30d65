"""Importing this package also registers `torch.ops.swiglu.swiglu`."""

import torch  # noqa: F401

from ._C import swiglu

__all__ = ["swiglu"]
