from ._core import softmax

__all__ = ["softmax"]
