"""The instructions and worked examples for each kind of question. The examples' facts are invented."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Form:
    instructions: str
    examples: tuple[tuple[str, str, str], ...]
    """Text, question and answer."""
    budget: int
    """Tokens of evidence."""
    max_tokens: int
    sentences: int | None = None
    """Where to stop a model that would go on."""
    in_order: bool = False
    """The evidence is a sequence, to be shown as it stands."""
    bonus: float = 0.0
    """Added to the logits of the evidence's tokens."""


# Text, question, a one-sentence answer, and the few words that answer.
_FACTS = (
    (
        "Text (Harbour Bridge):\nWork on the bridge began in 1924 and took eight years. The steel was supplied by "
        "Northgate Foundry, a firm that had until then built only railway wagons, and was shipped in 40 loads.",
        "Who provided the steel for the bridge?",
        "The steel was supplied by Northgate Foundry, a firm that had until then built only railway wagons.",
        "Northgate Foundry",
    ),
    (
        "Text (Marsh fern):\nThe marsh fern spreads by spores, which ripen in late summer.\n\nText (Wetlands):\n"
        "Although drainage had long been blamed, a survey in 1998 found that the fern declined because of "
        "salt water seeping in from the estuary, and recommended a new sluice.",
        "Why did the fern decline?",
        "The fern declined because of salt water seeping in from the estuary.",
        "salt water seeping in from the estuary",
    ),
    (
        "Text (Annual report):\nCosts by site (in thousands)\nWarehouse rent — 2021: 1,240",
        "What was the warehouse rent in 2021?",
        "Warehouse rent in 2021 was 1,240 thousand.",
        "1,240 thousand",
    ),
    (
        "Text (The Long Tide):\nThe Long Tide is a drama series in twelve parts. It was first broadcast on "
        "4 March 2009 on Channel Nine, and the last part was shown on 20 May 2009.",
        "when did the long tide come out",
        "It was first broadcast on 4 March 2009 on Channel Nine.",
        "4 March 2009",
    ),
    (
        "Text (Glassmaking):\nAfter shaping, the glass is cooled slowly in a kiln over several hours, a process "
        "known as annealing, which relieves the stresses that would otherwise make it crack.",
        "What is the slow cooling of glass called?",
        "The glass is cooled slowly in a kiln, a process known as annealing.",
        "annealing",
    ),
    (
        "Text (Valley League):\nThe league was founded with six clubs. By 1987 it had grown to 22 clubs, of which "
        "nine came from the northern district and the rest from the coast.",
        "How many of the clubs were from the north?",
        "Of the 22 clubs, nine came from the northern district.",
        "nine",
    ),
)
_ONLY = "Use only the text, and its own words."

FORMS = {
    "fact": Form(
        f"Answer the question in one sentence. {_ONLY}",
        tuple((text, question, answer) for text, question, answer, _ in _FACTS),
        budget=170,
        max_tokens=80,
        sentences=1,
        bonus=2.0,
    ),
    "short": Form(
        f"Answer the question with the few words that answer it, not a sentence. {_ONLY}",
        tuple((text, question, answer) for text, question, _, answer in _FACTS),
        budget=170,
        max_tokens=32,
        sentences=1,
        bonus=2.0,
    ),
    "yes_no": Form(
        f"Answer Yes or No, and give the reason in the same sentence. {_ONLY}",
        (
            (
                "Text (Library rules):\nMembers may borrow up to ten items, including maps and sheet music.",
                "Can I borrow maps?",
                "Yes, members may borrow up to ten items, including maps and sheet music.",
            ),
            (
                "Text (Ferry):\nThe ferry runs every hour. It does not carry cars in winter.",
                "Does the ferry take cars in winter?",
                "No, it does not carry cars in winter.",
            ),
            (
                "Text (Backups):\nYou can use snapshots to restore a volume. Snapshots are kept for 14 days.",
                "Are snapshots supported?",
                "Yes, you can use snapshots to restore a volume.",
            ),
        ),
        budget=170,
        max_tokens=80,
        sentences=1,
        bonus=2.0,
    ),
    "how_to": Form(
        f"Answer with all the steps, in order, and copy each command exactly. {_ONLY}",
        (
            (
                "Text (Printer > Clearing the queue):\nJobs sometimes stick after a paper jam. To clear the queue:\n"
                "1. Switch the printer off.\n2. Cancel every job:\n```\ncancel -a office\n```\n"
                "3. Switch the printer on and print a test page.",
                "How do I clear the print queue?",
                "1. Switch the printer off.\n2. Cancel every job:\n```\ncancel -a office\n```\n"
                "3. Switch the printer on and print a test page.",
            ),
            (
                "Text (Club > Lockers):\nLockers are in the basement. To get one, ask at the desk and leave a "
                "deposit of £5. The club has had lockers since 1990.",
                "How can I get a locker?",
                "To get one, ask at the desk and leave a deposit of £5.",
            ),
        ),
        budget=600,
        max_tokens=640,
        in_order=True,
        bonus=2.0,
    ),
    "list": Form(
        f"Answer with every item that the text gives. {_ONLY}",
        (
            (
                "Text (Allotments > Plots):\nThere are three kinds of plot:\n- Full plots, of 250 square metres\n"
                "- Half plots\n- Raised beds, for wheelchair users",
                "What are the kinds of plot?",
                "- Full plots, of 250 square metres\n- Half plots\n- Raised beds, for wheelchair users",
            ),
            (
                "Text (Bread):\nThe oven must be hot. How well a loaf rises depends on the flour, the age of the "
                "yeast and the warmth of the room.",
                "What are the factors that affect rising?",
                "How well a loaf rises depends on the flour, the age of the yeast and the warmth of the room.",
            ),
        ),
        budget=400,
        max_tokens=320,
        in_order=True,
        bonus=2.0,
    ),
    "comparison": Form(
        f"Compare the things asked about, with one sentence for each. {_ONLY}",
        (
            (
                "Text (Day ticket):\nA day ticket costs £6 and is valid on buses only. It is sold on board.\n\n"
                "Text (Rover ticket):\nThe rover ticket costs £11 and is valid on buses and trains.",
                "What is the difference between a day ticket and a rover ticket?",
                "A day ticket costs £6 and is valid on buses only. The rover ticket costs £11 and is valid on "
                "buses and trains.",
            ),
        ),
        budget=320,
        max_tokens=160,
        sentences=4,
        bonus=2.0,
    ),
    "overview": Form(
        f"Say what the text is about, in two or three sentences. {_ONLY}",
        (
            (
                "Text (Orchard survey):\nThis survey records the fruit trees of the parish. It was made by "
                "volunteers over two summers.\n\nText (Orchard survey > Findings):\nMost trees are apples, and a "
                "third are diseased.\n\nText (Orchard survey > Next steps):\nGrafts will be taken in spring.",
                "What is this document about?",
                "It is a survey that records the fruit trees of the parish. Most trees are apples, and a third are "
                "diseased. Grafts will be taken in spring.",
            ),
        ),
        budget=380,
        max_tokens=160,
        sentences=4,
        in_order=True,
        bonus=1.0,
    ),
}
