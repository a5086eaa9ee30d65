import pytest
import swiglu
import torch


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("function", [swiglu.swiglu, torch.ops.swiglu.swiglu])
def test_it_matches_the_unfused_operators(function, dtype):
    gate, up = torch.randn(2, 100, 333, device="cuda", dtype=dtype)
    expected = torch.nn.functional.silu(gate.float()) * up.float()
    torch.testing.assert_close(function(gate.T, up.T), expected.T.to(dtype))
