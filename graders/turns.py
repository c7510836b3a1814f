"""One turn through an answer's `reply`, with what every lab asks of a turn."""

from labkit.grading import Call, Trial


def accepted(t: Trial, call: Call) -> Call:
    """The call reached the model, and the API refused nothing. Agno would not have raised."""
    for request in [*call.main, call.last]:
        if request.error:
            t.fail("The API refused a request.", found=request.error, request=request, broke="reply")
    return call


def answered(t: Trial, call: Call, name: str = "reply") -> Call:
    """The call was accepted, and the function `name` returned what the model answered."""
    if not accepted(t, call).answered:
        expected, found = f"{call.last.reply!r:.200}", f"{call.value!r:.200}"
        t.fail(f"`{name}` must return the model's answer.", expected=expected, found=found, broke="reply")
    return call


def turn(t: Trial, text: str, *args: object) -> Call:
    """One turn through `reply(folder, *args)`. `text` must reach the model, and its answer must come back."""
    call = accepted(t, t.program.call("reply", t.folder, *args))
    if text not in call.last:
        story = "The seller's new message did not reach the model as it was typed."
        t.fail(story, expected=f'"{text[:160]}" in the request', request=call.last, broke="reply")
    return answered(t, call)


def say(t: Trial, user_id: str, thread_id: str, text: str) -> Call:
    """One turn through `reply(folder, user_id, thread_id, text)`."""
    return turn(t, text, user_id, thread_id, text)
