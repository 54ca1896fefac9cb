"""Link functions, which map a parameter's range onto the whole line."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special


@dataclass(frozen=True)
class Link:
    function: Callable[[Any], Any]
    inverse: Callable[[Any], Any]


LINKS = {
    "identity": Link(np.positive, np.positive),
    "log": Link(np.log, np.exp),
    "logit": Link(special.logit, special.expit),
}
