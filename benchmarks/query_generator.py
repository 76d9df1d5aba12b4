"""Random queries over every construct that kpquery and CQP share.

A query describes a real passage around a word from a random frequency band, so most have hits.
"""

import math

import numpy as np

from kpquery.query.syntax.modes import escape_pattern


def escape_value(value):
    """CQP misreads an escaped quote before a bracket."""
    return escape_pattern(value).replace('\\"', r"\x22")


class QueryGenerator:
    def __init__(self, store, rng):
        self._store, self._rng = store, rng
        self._word_ids_by_count = store.word.counts.argsort(kind="stable")
        self._sorted_counts = store.word.counts.take(self._word_ids_by_count)

    def generate_query(self):
        """Return a query, and its matching strategy."""
        rng, position = self._rng, self._draw_position()
        strategy = rng.choice(["longest", "longest", "standard"])
        kind = rng.choices(["token", "sequence", "labels", "tags", "meet"], [20, 45, 14, 9, 12])[0]
        if kind == "token":
            query = self._generate_token(position, is_lexical=True)
        elif kind == "meet":
            query = f"MU{self._generate_meet(position)}"
        else:
            pattern = getattr(self, f"_generate_{kind}")(position)
            query = f"{pattern} within {rng.choice(['s', 's', 'doc'])}"
        if rng.random() < 0.1:
            query += f" expand {rng.choice(['', '', 'left ', 'right '])}to s"
        return query, strategy

    def _draw_position(self):
        """Return an occurrence of a word whose count is drawn uniformly on a log scale."""
        count = math.exp(self._rng.uniform(0, math.log(self._sorted_counts[-1])))
        first = self._sorted_counts.searchsorted(count)
        stop = self._sorted_counts.searchsorted(2 * self._sorted_counts[first], "right")
        word_id = self._word_ids_by_count[self._rng.randrange(first, stop)]
        position = self._rng.choice(np.flatnonzero(self._store.word.ids == word_id))
        return min(max(int(position), 20), self._store.token_count - 20)

    def _get_value(self, attribute, position):
        column = self._store.attributes[attribute]
        return column.lexicon[int(column.ids[position])]

    def _generate_lexical_test(self, position):
        rng, attribute = self._rng, self._rng.choice(["word", "word", "lemma"])
        value, length = self._get_value(attribute, position), rng.randint(1, 5)
        other = self._get_value(attribute, self._draw_position())
        if not (value + other).isalpha():
            return f'{attribute}="{escape_value(value)}"'
        patterns = [
            *[f'"{value}"'] * 10,
            *[f'"{value[:length]}.*"', f'".*{value[-length:]}"'] * 2,
            f'"{value}"%c',
            f'"{value}"%cd',
            f'"{value[:length]}.*"%c',
            f'".*{value[1 : length + 2]}.*"',
            f'"{value[:2]}.*{value[-2:]}"',
            f'"{value}|{other}"',
            f'"({value[:3]}|{other[:3]}).+"',
            f'"[{value[0]}{other[0]}]{value[1:]}.?"',
            f'".{{{len(value) - 1}}}{value[-1]}"',
            rng.choice([r'"\p{Lu}.*"', '"[A-Z]{2,}"', '"[0-9]+"', r'"\p{Ll}{12,}"']),
            rng.choice(
                [r'".*(.)\1.*"', r'"(.).*\1"', r'"(..).*\1.*"', f'"(?!{value[0]}).*{value[-2:]}"']
            ),
        ]
        return f"{attribute}={rng.choice(patterns)}"

    def _generate_tag_test(self, position):
        rng, attribute = self._rng, self._rng.choice(["upos", "upos", "xpos", "deprel", "feats"])
        value = self._get_value(attribute, position)
        other = self._get_value(attribute, self._draw_position())
        if attribute == "feats":
            return f'feats=".*{escape_value(rng.choice(value.split("|")))}.*"'
        prefix, value, other = map(escape_value, (value[:2], value, other))
        tests = [f'="{value}"'] * 4 + [f'="{value}|{other}"', f'!="{other}"', f'="{prefix}.*"']
        return attribute + rng.choice(tests)

    def _generate_token(self, position, is_lexical=None):
        rng = self._rng
        is_lexical = rng.random() < 0.3 if is_lexical is None else is_lexical
        test = (self._generate_lexical_test if is_lexical else self._generate_tag_test)(position)
        if rng.random() < 0.25:
            test += rng.choice(
                [
                    f" & {self._generate_tag_test(position)}",
                    f" & {self._generate_tag_test(position)}",
                    f" & !({self._generate_tag_test(self._draw_position())})",
                    f" | {self._generate_lexical_test(self._draw_position())}",
                    rng.choice(
                        [" & word!=lemma", " & word=lemma", " & f(word)>10", " & lbound(s)"]
                    ),
                ]
            )
        return f"[{test}]"

    def _generate_step(self, position, allow_gap):
        rng, token = self._rng, self._generate_token(position)
        following, other = self._generate_token(position + 1), self._generate_token(position + 5)
        steps = [token] * 6 + ["[]", f"({token} | {other} {following})"]
        steps += [token + rng.choice(["?", "*", "+", "{1,3}"])] * 3
        steps += [rng.choice([f"({token} {following}?)+", f"({token}+ {following})*"])]
        if allow_gap:
            steps += [rng.choice(["[]?", "[]{0,3}", "[]{1,10}", "[]*", '[upos!="PUNCT"]*'])] * 5
        return rng.choice(steps)

    def _generate_sequence(self, position):
        length = self._rng.choice([2, 2, 3, 3, 4, 5])
        anchor = self._rng.randrange(length)
        return " ".join(
            self._generate_token(position, is_lexical=self._rng.random() < 0.8)
            if index == anchor
            else self._generate_step(position + index - anchor, 0 < index < length - 1)
            for index in range(length)
        )

    def _generate_labels(self, position):
        rng, attribute = self._rng, self._rng.choice(["word", "lemma", "upos"])
        first = self._generate_token(position, is_lexical=rng.random() < 0.6)
        last, gap = self._generate_token(position + 2), rng.choice(["[]", "[]{0,5}", "[]*"])
        equality = rng.choice([f"a.{attribute} = b.{attribute}", f"a.{attribute} != b.{attribute}"])
        return rng.choice(
            [
                f"a:{first} {gap} b:{last} :: {equality}",
                f"a:{first} {gap} b:{last} :: {equality}",
                f"a:{first} {gap} [{attribute}=a.{attribute}]",
                f"a:{first} ({self._generate_token(position + 1)}* b:{last})+ :: {equality}",
                f"{first} {gap} {last} :: match.{attribute} = matchend.{attribute}",
            ]
        )

    def _generate_tags(self, position):
        token, sequence = self._generate_token(position, True), self._generate_sequence(position)
        return self._rng.choice(
            [f"<s> {sequence}", f"{token} [] </s>", f"<s> []* {token} []* </s>", f"<s> []? {token}"]
        )

    def _generate_meet(self, position, depth=1):
        rng, distance = self._rng, self._rng.randint(1, 5)
        first = self._generate_token(position, is_lexical=True)
        if depth and rng.random() < 0.25:
            first = self._generate_meet(position, depth - 1)
        second = self._generate_token(position + distance, is_lexical=rng.random() < 0.7)
        window = rng.choice([f"-{distance} {distance}", f"1 {distance}", "s"])
        return (
            f"(union {first} {second})"
            if rng.random() < 0.15
            else f"(meet {first} {second} {window})"
        )
