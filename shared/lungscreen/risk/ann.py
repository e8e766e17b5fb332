"""The ANN's one-year risk, averaged over unknown facts."""

from collections.abc import Sequence

import numpy as np

from lungscreen.errors import SetupError
from lungscreen.inference.backend import Backend
from lungscreen.risk.ann_inputs import COMPARISON_INPUTS, INPUTS, ann_inputs
from lungscreen.risk.screens import Screen
from lungscreen.risk.site_ann import SITE_INPUTS, site_inputs

# In NLST's people: the middle of each fifth by age, and the share of women.
TYPICAL_AGES = (56, 59, 61, 65, 70)
FEMALE_SHARE = 0.41
# A network is known by its number of inputs. The comparison's come last, so one trained without them takes the rest.
INPUTS_BY_COUNT = {
    len(INPUTS): ann_inputs,
    len(INPUTS) - len(COMPARISON_INPUTS): ann_inputs,
    len(SITE_INPUTS): site_inputs,
}


def ann_risks(screens: Sequence[Screen], backend: Backend) -> np.ndarray:
    count = backend.served("ann").input_shape[0]
    if count not in INPUTS_BY_COUNT:
        raise SetupError(f"the model ann takes {count} inputs, not {len(INPUTS)}: run `lungscreen train ann` again")
    rows, owners, weights = [], [], []
    for index, screen in enumerate(screens):
        ages = TYPICAL_AGES if screen.age is None else (screen.age,)
        sexes = {True: FEMALE_SHARE, False: 1 - FEMALE_SHARE} if screen.female is None else {screen.female: 1.0}
        for age in ages:
            for female, share in sexes.items():
                rows.append(INPUTS_BY_COUNT[count](screen, age, female)[:count])
                owners.append(index)
                weights.append(share / len(ages))
    risks = backend.infer("ann", np.array(rows, np.float32))[:, 0]
    return np.bincount(np.array(owners, int), risks * weights, len(screens))
