"""Give a small model a setting and a form to fill, so that it can write a user's request.

Shown earlier requests it copies them, and with no form it writes the assistant's answer.
"""

from dataclasses import dataclass
from random import Random

from gskill.core.words import words

_WORKPLACES = (
    *("hospital", "airline", "bank", "school", "bookshop", "museum", "hotel", "farm", "newspaper"),
    *("factory", "library", "charity", "restaurant", "laboratory", "warehouse", "theatre", "gym"),
    *("law firm", "game studio", "railway", "pharmacy", "university", "radio station", "bakery"),
)
_OPENINGS = ("Help me", "I need you to")
_CLAUSE = r'[a-z][^"\\.?\n]{10,240}'
# Asked for a near miss, it asks for the skill's job all the same. So it only sets the scene, and
# one of these follows. Each comes with the stems that would make it this skill's job after all.
_OTHER_JOBS = {
    "Help me work out what that costs us in a year.": ("cost", "budget", "financ", "estimat"),
    "Help me find a caterer for the people working on it.": ("cater", "food", "vendor"),
    "I need a job advert for someone to take this over.": ("job", "hiring", "recruit", "advert"),
    "How would a colleague say that in Portuguese?": ("transl", "languag", "locali"),
    "Help me book a meeting room to talk about it.": ("meeting", "calendar", "schedul", "book"),
    "Which books would teach a beginner about this?": ("book", "teach", "learn", "tutor"),
    "Suggest a thank-you gift for the people involved.": ("gift", "thank"),
    "Does our insurance have to be told about that?": ("insur", "legal", "complian"),
    "Make up a limerick about it for the office party.": ("poem", "poet", "humo", "creativ"),
    "Help me plan the travel for a visit to see it.": ("travel", "trip", "flight"),
}


@dataclass(frozen=True)
class RequestSetting:
    wish: str  # for the prompt
    pattern: str  # of the reply, which only the embedded model is held to
    ending: str = ""  # to follow the reply


def request_scene(kind: str, rng: Random) -> RequestSetting:
    place = rng.choice(_WORKPLACES)
    pattern = rf"^Our {place}'s {_CLAUSE}\. {rng.choice(_OPENINGS)} {_CLAUSE}[.?]$"
    return RequestSetting(f"{kind} The user's workplace: {place}.", pattern)


def near_miss_scene(description: str, rng: Random) -> RequestSetting:
    place, own = rng.choice(_WORKPLACES), words(description)
    others = [
        job for job, stems in _OTHER_JOBS.items() if not any(w.startswith(stems) for w in own)
    ]
    wish = f"It says what has happened, and asks for nothing. The user's workplace: {place}."
    return RequestSetting(
        wish, rf"^Our {place}'s {_CLAUSE}\.$", rng.choice(others or list(_OTHER_JOBS))
    )
