"""Scores of linking: how nearly the people that were found are the people who were there."""

from reid_core import Component, hookimpl


@hookimpl
def reid_evaluators() -> list[Component]:
    return [
        Component(
            "link",
            "Links the test tracks, and scores the people: B-cubed, pairwise F and IDF1",
            "reid_link.evaluator:LinkScores",
        )
    ]
