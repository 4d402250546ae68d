"""The definition of divide."""

import numpy as np

from clgen.reference.binary import Binary


class Divide(Binary):
    function = np.divide
