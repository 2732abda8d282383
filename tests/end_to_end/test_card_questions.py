"""Holds the simulator to an H200's answers to questions_for_a_card.cu. A line's first letter is its subject."""

import unittest

from harness import HERE, build, target, warpglass

SUBJECTS = ("A", "N", "O", "K", "L")


class Questions(unittest.TestCase):
    def test_the_answers_are_the_cards(self):
        program = build(HERE / "questions_for_a_card.cu", target(90), "-lcuda", "-ldl")
        done = warpglass("run", "--gpu", "h200", "--driver", "580", program)
        recorded = (HERE / "questions_for_a_card.h200.txt").read_text()
        ours, cards = ([x for x in text.splitlines() if x.startswith(SUBJECTS)] for text in (done.stdout, recorded))
        self.assertEqual(ours, cards, done.stderr)
