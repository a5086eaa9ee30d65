import math

import pytest
from softmax import softmax


@pytest.mark.parametrize("count", [1, 3, 1000])
def test_it_matches_the_definition(count):
    values = [100 + math.sin(index) for index in range(count)]
    powers = [math.exp(value - 100) for value in values]
    assert softmax(values) == pytest.approx([power / sum(powers) for power in powers], rel=1e-4)
