import pytest

from gskill.core.markdown import code_blocks, unfenced, without_code_blocks
from gskill.core.skill import Skill
from gskill.forge.needs import needs_in
from gskill.skills.loading import shows_commands


@pytest.mark.parametrize(
    "page",
    [
        "```bash\ngzip a\n```",
        "~~~bash\ngzip a\n~~~\n",
        "````Bash title=x\r\ngzip a\r\n````\r\n",
        "1. Run:\n\n   ```bash\n   gzip a\n   ```\n",
        "> ```bash\n> gzip a\n> ```\n",
        "<details>\n```bash\ngzip a\n```\n</details>\n",
        "Run:\n\n        ```bash\n        gzip a\n        ```\n",
    ],
)
def test_every_kind_of_fence_is_read_alike(page):
    (block,) = code_blocks(page)
    assert (block.code, block.language, block.is_closed) == ("gzip a\n", "bash", True)
    assert "gzip" not in without_code_blocks(page)
    assert without_code_blocks(page).count("\n") == page.count("\n")
    assert shows_commands(Skill.from_files({"SKILL.md": page}))
    assert [need.name for need in needs_in(page)] == ["gzip"]


@pytest.mark.parametrize("page", ["```", "```\n", "```\na", "```\na\n\n", "````\na\n```\n"])
def test_a_block_that_never_ends(page):
    (block,) = code_blocks(page)
    assert not block.is_closed
    assert unfenced(page) == page
    assert not without_code_blocks(page).strip()


def test_only_a_fence_around_everything_is_taken_away():
    assert unfenced("\n~~~json\n{}\n~~~\n\n") == "{}\n"
    for text in ("See:\n```\na\n```", "```\na\n```\nDone.", "```\na\n```\n```\nb\n```"):
        assert unfenced(text) == text
