"""Makes up the text that is drawn: flags, leetspeak, hex, base64, prose, code and characters at random."""

import string
from pathlib import Path
from random import Random

PRINTABLE = "".join(map(chr, range(32, 127)))
LEET = {"a": "4@", "b": "8", "e": "3", "g": "96", "i": "1!", "l": "1", "o": "0", "s": "5$", "t": "7", "z": "2"}
SMALL_WORDS = (
    "a i is it in of on to the and you are not my me be so no can this that for all flag your will like".split()
)
# What a reader most easily takes for something else.
LOOK_ALIKES = "0OoQD1lI|i!5S$2Z8B9gq6bG_-.,:;'\"`{}()[]cCsSvVwWxXzZpPkKuUrnm"
ALPHABETS = [
    string.hexdigits[:16],
    string.hexdigits[:16].upper(),
    string.ascii_letters + string.digits + "+/=",
    string.ascii_letters + string.digits + "_",
    string.ascii_uppercase + string.digits,
    string.ascii_lowercase + string.digits,
    string.digits,
    PRINTABLE[1:],
    LOOK_ALIKES,
]


class Texts:
    def __init__(self, folder: Path) -> None:
        self.words = [word for word in (folder / "words.txt").read_text().split() if word.isascii() and word.islower()]
        self.words = [word for word in self.words if word.isalpha()]
        self.short_words = [word for word in self.words if len(word) <= 6]

    def word(self, rng: Random) -> str:
        return rng.choice(rng.choices([SMALL_WORDS, self.short_words, self.words], [3, 5, 2])[0])

    def phrase(self, rng: Random, length: int) -> str:
        """What stands in the braces of a flag."""
        if rng.random() < 0.2:
            return scramble(rng, length)
        leet, capitals = rng.choice([0, 0, 0.3, 0.6, 1]), rng.choice([0, 0, 0, 0, 0.15, 0.5, 1])
        joint, is_titled, text = rng.choices(["_", "-", "", " "], [20, 2, 2, 1])[0], rng.random() < 0.1, ""
        while len(text) < length:
            word = self.word(rng) if rng.random() < 0.93 else scramble(rng, rng.randint(3, 8))
            for letter in word.capitalize() if is_titled else word:
                if letter in LEET and rng.random() < leet:
                    letter = LEET[letter][0 if rng.random() < 0.8 else -1]
                text += letter.upper() if rng.random() < capitals else letter
            text += rng.choice("!?.'") * (rng.random() < 0.04) + joint
        return text[: length + 3].strip("_- ")

    def flag(self, rng: Random, length: int) -> str:
        letters = "".join(rng.choices(string.ascii_lowercase, k=rng.randint(1, 5)))
        name = rng.choice(["flag", "flag", letters + "flag", letters + "ctf", letters + "CTF", letters, self.word(rng)])
        name = (
            "".join(LEET.get(own, own)[0] if rng.random() < 0.5 else own for own in name)
            if rng.random() < 0.06
            else name
        )
        name = rng.choices([name, name.upper(), name.capitalize()], [6, 3, 1])[0]
        opening, closing = rng.choices(["{}", "()", "[]"], [30, 1, 1])[0]
        ending = rng.choice("!!?.") * rng.randint(1, 5) * (rng.random() < 0.07)
        text = name + opening + self.phrase(rng, max(3, length - len(name + ending) - 4)) + ending + closing
        # A long flag is broken over lines.
        return text[rng.randrange(len(text) // 2) :] if rng.random() < 0.15 else text

    def prose(self, rng: Random, length: int, marks: str, share: float) -> str:
        text = ""
        while len(text) < length:
            word = self.word(rng) if rng.random() < 0.93 else str(rng.randrange(10 ** rng.randint(1, 4)))
            text += word.capitalize() if rng.random() < 0.15 else word
            text += (
                "".join(rng.choices(marks, k=rng.randint(1, 3) if share > 0.5 else 1)) if rng.random() < share else ""
            )
            text += " " * (rng.random() > share * 0.6)
        return text.upper() if rng.random() < 0.15 else text

    def line(self, rng: Random, length: int) -> str:
        """About so many characters."""
        kind = rng.choices(["flag", "scramble", "prose", "code", "both"], [45, 22, 14, 11, 8])[0]
        if kind == "scramble" or length < 5:
            text = scramble(rng, length)
            text = " ".join(text[at : at + 2] for at in range(0, length, 2)) if rng.random() < 0.06 else text
        elif kind == "flag":
            text = self.flag(rng, length)
        elif kind == "both":
            text = self.prose(rng, length // 4, ":=", 0.3) + " " + self.flag(rng, 2 * length // 3)
        else:
            text = self.prose(
                rng, length, *((".,.,:!?'-", 0.15) if kind == "prose" else (string.punctuation + "  ", 0.7))
            )
        return " ".join(text.split())


def scramble(rng: Random, length: int) -> str:
    return "".join(rng.choices(rng.choice(ALPHABETS), k=length))
