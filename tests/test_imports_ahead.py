"""A lab's slow modules are imported once, and no other lab pays for them."""

import os
import sys
from contextlib import closing
from dataclasses import replace

import pytest
from support import solved

from labkit.judge.judging import judge
from labkit.judge.labs import load_lab
from labkit.process.launcher import ForkLauncher


def loaded(answer):
    import sys

    return sorted({"numpy", "qdrant_client", "wave"} & set(sys.modules))


@pytest.mark.thorough
@pytest.mark.skipif(not hasattr(os, "fork"), reason=f"{sys.platform} does not fork")
def test_a_module_is_there_only_once_a_lab_has_named_it():
    plain, seen = load_lab("lab01"), []

    def look(t):
        seen.append(t.program.run(loaded).value)

    with closing(ForkLauncher()) as launcher:
        for lab in (plain, replace(plain, imports=("no_such_module", "wave"))):
            judge(lab, lab.exercise("agno"), solved("lab01"), scenario=look, launcher=launcher)
    assert seen == [[], ["wave"]]
