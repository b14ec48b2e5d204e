from typing import Any

import numpy as np

def value_type(dtype: Any) -> np.dtype[Any]: ...
