"""The Submit page. Two of its steps depend on the repository, and the others are in site/assets/text."""

from mitpack.catalog.planning import TRIALS
from mitpack.catalog.schema import PerProfile
from mitpack.records.submission import Repository
from mitpack.render import wording
from mitpack.render.document import Block, Command, Heading, Page, Paragraph, Prose, Span, paragraph
from mitpack.site import names
from mitpack.submit.validation import pack_benchmarks


def _seconds_of_one_boot() -> float:
    """The whole pack at the standard profile, by the suites' own estimates, with a warm-up."""
    total = 0.0
    for spec in pack_benchmarks().values():
        if not spec.needs.supplied:
            total += spec.seconds.standard if isinstance(spec.seconds, PerProfile) else spec.seconds
    return total * (TRIALS["standard"] + 1)


def _getting_mitpack(repository: Repository | None) -> list[Block]:
    if repository is None:
        words = (
            "This copy of the site names no repository. You need a git clone of mitpack on the node: whoever gave you "
            "this site has one. At the top of your clone, build the image. That needs make, Python 3.11 and 10 GB:"
        )
        return [paragraph(words), Command("make image")]
    fork = Span("Fork the repository,", f"{repository.address}/fork")
    return [
        Paragraph([fork, Span("and clone your fork on the node:")]),
        Command("git clone ADDRESS-OF-YOUR-FORK mitpack\ncd mitpack"),
        paragraph("Download the latest image:"),
        Command(f"curl --fail --location --remote-name {repository.image}"),
        paragraph("Or build it yourself. That needs make, Python 3.11 and 10 GB:"),
        Command("make image"),
    ]


def _sending(repository: Repository | None) -> list[Block]:
    first = Span("Run the git commands that the submit command printed. They put the submission on a new branch.")
    if repository is None:
        where = [Span("Then ask whoever runs this site to merge that branch, or send them the submission's folder.")]
    else:
        where = [
            Span("Then open a pull request from that branch at"),
            Span(f"{repository.address}.", f"{repository.address}/pulls"),
            Span("Its summary shows your costs."),
        ]
    after = "Once it is merged, your results are on your CPU family's page. From three labs on, they are pooled."
    return [Paragraph([first, *where]), paragraph(after)]


def submit_page(repository: Repository | None) -> Page:
    lead = (
        "You need one bare-metal node that you can take out of service and reboot. A study has ten boots by default. "
        f"With the whole pack, each boot measures for up to {wording.duration(_seconds_of_one_boot())}. The usual "
        "selection takes less, and the plan tells you how long before you begin."
    )
    blocks = [
        paragraph(lead, "lead"),
        Prose("submit-host"),
        Heading("2. Get mitpack"),
        *_getting_mitpack(repository),
        Prose("submit"),
        Heading("7. Send it"),
        *_sending(repository),
    ]
    return Page(names.SUBMIT, "Measure your CPU, and submit the result", blocks)
