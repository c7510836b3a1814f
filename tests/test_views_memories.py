"""The memory panel changes the caller's store, and shows what that did to the prompt."""

import pytest

from labkit.mock import Item, Prompt, Request
from labkit.views.memories import MemoryRow, memory_panel, memory_table


@pytest.fixture
def store():
    return {1: "I like tea.", 2: "<b>我喜欢</b>"}


def panel_over(store, edit=None):
    return memory_panel(
        lambda: [MemoryRow(key, text, "<i>chat</i>", key, "current") for key, text in store.items()],
        edit=edit or store.__setitem__,
        delete=store.pop,
        ask=lambda: Request("chat", {}, prompt=Prompt((Item("system", "\n".join(store.values())),))),
    )


def press(panel, row, button, typed=None):
    listing, canvas = panel.widget.children
    text, *buttons, _ = listing.children[row].children
    if typed is not None:
        text.value = typed
    next(one for one in buttons if one.description == button).click()
    return canvas.value


def test_an_edit_reaches_the_store_and_the_prompt(store):
    drawn = press(panel_over(store), 0, "Save", "I like coffee.")
    assert store[1] == "I like coffee."
    assert "Left the prompt: I like tea." in drawn
    assert "Entered the prompt: I like coffee." in drawn


def test_deleting_every_row_leaves_an_empty_list(store):
    panel = panel_over(store)
    press(panel, 0, "Delete")
    assert "Left the prompt: &lt;b&gt;我喜欢" in press(panel, 0, "Delete")
    assert store == {}
    assert "Nothing is remembered." in panel.widget.children[0].children[0].value


def test_an_empty_edit_is_refused(store):
    assert "be empty" in press(panel_over(store), 0, "Save", "  ")
    assert store[1] == "I like tea."


def test_the_stores_refusal_is_shown(store):
    def refuse(key, text):
        raise PermissionError("not yours")

    assert "PermissionError: not yours" in press(panel_over(store, refuse), 0, "Save", "Mine.")


def test_the_twin_has_every_field_and_text_stays_text(store):
    panel = panel_over(store)
    assert "I like tea. | <i>chat</i> | 1 day | current" in panel.twin.text
    label = panel.widget.children[0].children[0].children[-1].value
    assert "<i>" not in panel.twin.html + label
    assert "<b>我" not in panel.twin.html


def test_a_long_list_says_that_it_is_cut():
    view = memory_table(MemoryRow(n, f"fact {n}.", "chat", 0, "current") for n in range(500))
    assert "The first 30 of 500" in view.text
    assert "fact 30." not in view.html


@pytest.mark.parametrize("button", ["Save", "Delete"])
def test_what_is_typed_in_another_row_stays(store, button):
    panel = panel_over(store)
    listing = panel.widget.children[0]
    listing.children[1].children[0].value = "Half a thou"
    press(panel, 0, button, "I like coffee.")
    assert listing.children[-2].children[0].value == "Half a thou" != store[2]
