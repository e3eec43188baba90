from typing import get_args

from pactron.base.messages import Message, mention
from pactron.documents.blocks import Block, Figure, Group, Section, with_options
from tests.documents.examples import every_block


def test_the_examples_hold_every_kind_of_block():
    assert set(map(type, every_block("")[0])) == set(get_args(Block))


def test_options_are_restyled_at_any_depth_and_only_in_messages():
    def document(text):
        return [Group((Section(text, (text, "max_terms"), (text,), ((Figure(text, text),),)),))]

    styled = with_options(document(Message(mention("max_terms", 3))), lambda name, value: f"<{name} {value}>")
    assert styled == document("<max_terms 3>")
    assert styled[0].blocks[0].rows[0][0].bound == "<max_terms 3>"
