"""A lab's slow modules are imported once, and no other lab pays for them."""

import os
import sys
from contextlib import closing
from dataclasses import replace

import pytest
from support import solved

from labkit.judge.judging import judge
from labkit.judge.labs import load_lab
from labkit.process.launcher import ForkLauncher, Launcher


def loaded(answer):
    import sys

    return sorted({"numpy", "qdrant_client", "wave"} & set(sys.modules))


@pytest.mark.thorough
@pytest.mark.skipif(not hasattr(os, "fork"), reason=f"{sys.platform} does not fork")
@pytest.mark.parametrize("kind", [Launcher, ForkLauncher])
def test_a_module_is_there_only_once_a_lab_has_named_it(kind):
    plain, seen = load_lab("lab01"), []

    def look(t):
        seen.append(t.program.run(loaded).value)

    with closing(kind()) as launcher:
        for lab in (plain, replace(plain, imports=("wave",))):
            judge(lab, lab.exercise("agno"), solved("lab01"), scenario=look, launcher=launcher)
    assert seen == [[], ["wave"]]


@pytest.mark.thorough
def test_a_module_that_does_not_load_is_not_the_learners_fault():
    lab = replace(load_lab("lab01"), imports=("no_such_module",))
    with closing(Launcher()) as launcher:
        result = judge(lab, lab.exercise("agno"), solved("lab01"), launcher=launcher)
    assert result.status == "unjudged" and "no_such_module" in result.evidence.text()
