"""Random corpora and queries, with a brute-force reference matcher.

It shares no code with kpquery: each query fragment has a text and reference semantics.
"""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

WORDS = ["a", "a", "a", "b", "b", "A", "á", "ab", "c", "rare"]
TAGS = ["X", "X", "Y", "Z", "X|Y", "a"]


@dataclass
class QueryFragment:
    text: str
    semantics: Any


@dataclass
class ReferenceCorpus:
    tokens: list = field(default_factory=list)
    regions: dict = field(default_factory=lambda: {"doc": [], "s": [], "entity": []})

    def get_spans(self, structure, **fields):
        return {
            (start, end)
            for start, end, region_fields in self.regions[structure]
            if all(region_fields[name] == value for name, value in fields.items())
        }

    def get_document(self, position):
        return next(
            (start, end) for start, end, _ in self.regions["doc"] if start <= position < end
        )


def generate_corpus(rng, path, sentence_counts=(1, 3)):
    corpus, lines = ReferenceCorpus(), ["<!-- #vrt positional-attributes: word tag -->"]

    def write_region(name, fields, write_content):
        start = len(corpus.tokens)
        lines.append(
            f"<{name}" + "".join(f' {key}="{value}"' for key, value in fields.items()) + ">"
        )
        write_content()
        lines.append(f"</{name}>")
        corpus.regions[name].append((start, len(corpus.tokens), fields))

    def write_tokens(max_count):
        for _ in range(rng.randint(1, max_count)):
            if max_count > 1 and rng.random() < 0.2:
                write_region(
                    "entity", {"label": rng.choice("PQ")}, lambda: write_tokens(max_count // 2)
                )
            else:
                corpus.tokens.append({"word": rng.choice(WORDS), "tag": rng.choice(TAGS)})
                lines.append("\t".join(corpus.tokens[-1].values()))

    def write_sentences():
        for _ in range(rng.randint(*sentence_counts)):
            write_region("s", {}, lambda: write_tokens(6))

    while len(corpus.tokens) < 70 or not corpus.regions["entity"]:
        write_region(
            "doc",
            {"id": f"d{len(corpus.regions['doc'])}", "genre": rng.choice("mn")},
            write_sentences,
        )
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return corpus


def apply_strategy(spans, strategy):
    if strategy == "longest":
        spans = {
            span for span in spans if not any(_is_inside(span, other) for other in spans - {span})
        }
    if strategy == "standard":
        spans = {(start, min(span[1] for span in spans if span[0] == start)) for start, _ in spans}
        spans = {(min(span[0] for span in spans if span[1] == end), end) for _, end in spans}
    return sorted(spans)


def _is_inside(span, other):
    return other[0] <= span[0] and span[1] <= other[1]


class QueryGenerator:
    """Generate random query fragments with their reference semantics.

    A condition denotes a predicate on a position. A pattern denotes a function from a set of
    positions and a document to a set of positions. A query denotes a set of spans.
    """

    def __init__(self, rng, corpus):
        self.rng, self.corpus = rng, corpus

    def get_value(self, position, name):
        return self.corpus.tokens[position][name]

    def generate_condition(self, depth=2):
        rng, corpus, get_value = self.rng, self.corpus, self.get_value
        if depth and rng.random() < 0.3:
            left, right = self.generate_condition(depth - 1), self.generate_condition(depth - 1)
            return rng.choice(
                [
                    QueryFragment(
                        f"({left.text} & {right.text})",
                        lambda position: left.semantics(position) and right.semantics(position),
                    ),
                    QueryFragment(
                        f"({left.text} | {right.text})",
                        lambda position: left.semantics(position) or right.semantics(position),
                    ),
                    QueryFragment(
                        f"({left.text} -> {right.text})",
                        lambda position: not left.semantics(position) or right.semantics(position),
                    ),
                    QueryFragment(  # `->` is left-associative, and binds less tightly than `|`
                        f"({left.text} -> {right.text} -> {right.text} | {left.text})",
                        lambda position: (
                            (left.semantics(position) and not right.semantics(position))
                            or right.semantics(position)
                            or left.semantics(position)
                        ),
                    ),
                    QueryFragment(f"!{left.text}", lambda position: not left.semantics(position)),
                ]
            )
        word, pattern = rng.choice(WORDS), rng.choice(["a.*", ".*b", "[ab]", "a|c", ".", "(?!a)."])
        counts = Counter(token["word"] for token in corpus.tokens)
        return rng.choice(
            3
            * [
                QueryFragment(
                    f'word="{word}"', lambda position: get_value(position, "word") == word
                )
            ]
            + 3 * [QueryFragment('tag="X"', lambda position: get_value(position, "tag") == "X")]
            + [
                QueryFragment(
                    f'word!="{word}"', lambda position: get_value(position, "word") != word
                ),
                QueryFragment(
                    f'word="{pattern}"',
                    lambda position: re.fullmatch(pattern, get_value(position, "word")),
                ),
                QueryFragment(
                    'word="a"%c', lambda position: get_value(position, "word") in ("a", "A")
                ),
                QueryFragment(
                    'word="a"%d', lambda position: get_value(position, "word") in ("a", "á")
                ),
                QueryFragment(
                    'stem="a"', lambda position: get_value(position, "word") in ("a", "A")
                ),
                QueryFragment('tag=="X|Y"', lambda position: get_value(position, "tag") == "X|Y"),
                QueryFragment('tag!="X|Y"%l', lambda position: get_value(position, "tag") != "X|Y"),
                QueryFragment(
                    'tag contains "Y"',
                    lambda position: "Y" in get_value(position, "tag").split("|"),
                ),
                QueryFragment(
                    'tag not matches "X"', lambda position: get_value(position, "tag") != "X"
                ),
                QueryFragment(
                    "word=tag",
                    lambda position: get_value(position, "word") == get_value(position, "tag"),
                ),
                QueryFragment(
                    "f(word) > 9", lambda position: counts[get_value(position, "word")] > 9
                ),
                QueryFragment(
                    "lbound(s)",
                    lambda position: any(start == position for start, _ in corpus.get_spans("s")),
                ),
                QueryFragment(
                    "rbound(entity)",
                    lambda position: any(
                        end == position + 1 for _, end in corpus.get_spans("entity")
                    ),
                ),
                QueryFragment(
                    '_.doc_genre="m"',
                    lambda position: (
                        corpus.get_document(position) in corpus.get_spans("doc", genre="m")
                    ),
                ),
            ]
        )

    def generate_token(self, depth=1):
        """Return a token whose semantics is a predicate on a position."""
        rng, corpus = self.rng, self.corpus
        if rng.random() < 0.25:
            return QueryFragment("[]", lambda position: True)
        if not depth or rng.random() < 0.9:
            condition = self.generate_condition()
            return QueryFragment(f"[{condition.text}]", condition.semantics)
        left, right = self.generate_token(depth - 1), self.generate_token(depth - 1)
        min_distance = rng.randint(-3, 2)
        max_distance = min_distance + rng.randint(0, 3)

        def is_in_window(position):
            window = (
                neighbor
                for neighbor in range(*corpus.get_document(position))
                if min_distance <= neighbor - position <= max_distance
            )
            return left.semantics(position) and any(map(right.semantics, window))

        def is_in_sentence(position):
            [sentence] = [span for span in corpus.get_spans("s") if span[0] <= position < span[1]]
            return left.semantics(position) and any(map(right.semantics, range(*sentence)))

        return rng.choice(
            [
                QueryFragment(
                    f"(meet {left.text} {right.text} {min_distance} {max_distance})", is_in_window
                ),
                QueryFragment(f"MU(meet {left.text} {right.text} s)", is_in_sentence),
                QueryFragment(
                    f"(union {left.text} {right.text})",
                    lambda position: left.semantics(position) or right.semantics(position),
                ),
            ]
        )

    def generate_region(self):
        """Return the content of a tag, whose semantics is a set of regions."""
        corpus = self.corpus
        return self.rng.choice(
            [
                QueryFragment("s", corpus.get_spans("s")),
                QueryFragment("s", corpus.get_spans("s")),
                QueryFragment("doc", corpus.get_spans("doc")),
                QueryFragment("entity", corpus.get_spans("entity")),
                QueryFragment('entity label="P"', corpus.get_spans("entity", label="P")),
                QueryFragment('doc genre="m"', corpus.get_spans("doc", genre="m")),
            ]
        )

    def generate_pattern(self, depth=3, allow_tags=True):
        """Return a pattern. Unpaired tags need `allow_tags`, as a sequence could pair them."""
        generators = [self._generate_token_pattern] * 2
        if depth:
            generators += (
                [self._generate_sequence] * 4
                + [self._generate_repeat] * 3
                + [self._generate_alternation, self._generate_enclosed]
            )
            generators += [self._generate_subquery, self._generate_lookahead]
            if allow_tags:
                generators.append(self._generate_edge)
        return self.rng.choice(generators)(depth - 1)

    def _generate_token_pattern(self, depth):
        token = self.generate_token()
        return QueryFragment(
            token.text,
            lambda positions, document: {
                position + 1
                for position in positions
                if position < document[1] and token.semantics(position)
            },
        )

    def _generate_lookahead(self, depth):
        condition = self.generate_condition()
        return QueryFragment(
            f"[: {condition.text} :]",
            lambda positions, document: {
                position
                for position in positions
                if position < document[1] and condition.semantics(position)
            },
        )

    def _generate_sequence(self, depth):
        left, right = (
            self.generate_pattern(depth, allow_tags=False),
            self.generate_pattern(depth, allow_tags=False),
        )
        return QueryFragment(
            f"({left.text} {right.text})",
            lambda positions, document: right.semantics(
                left.semantics(positions, document), document
            ),
        )

    def _generate_alternation(self, depth):
        left, right = (
            self.generate_pattern(depth, allow_tags=False),
            self.generate_pattern(depth, allow_tags=False),
        )
        return QueryFragment(
            f"({left.text} | {right.text})",
            lambda positions, document: (
                left.semantics(positions, document) | right.semantics(positions, document)
            ),
        )

    def _generate_repeat(self, depth):
        item = self.generate_pattern(self.rng.choice([0, depth]), allow_tags=False)
        counts = {"?": (0, 1), "*": (0, 999), "+": (1, 999), "{2}": (2, 2), "{2,}": (2, 999)}
        counts |= {"{,3}": (0, 3), "{1,5}": (1, 5), "{0}": (0, 0)}
        text, (min_count, max_count) = self.rng.choice(list(counts.items()))

        def advance_positions(positions, document):
            for _ in range(min_count):
                positions = item.semantics(positions, document)
            reached = set(positions)
            for _ in range(max_count - min_count):
                if not (positions := item.semantics(positions, document) - reached):
                    break
                reached |= positions
            return reached

        return QueryFragment(f"({item.text}{text})", advance_positions)

    def _generate_edge(self, depth):
        left, right = (
            self.generate_pattern(depth, allow_tags=False),
            self.generate_pattern(depth, allow_tags=False),
        )
        region, side = self.generate_region(), self.rng.randint(0, 1)
        name = region.text.split()[0]
        spans = self.corpus.get_spans(name) if side else region.semantics

        def advance_positions(positions, document):
            edges = {span[side] for span in spans if _is_inside(span, document)}
            return right.semantics(left.semantics(positions, document) & edges, document)

        return QueryFragment(
            f"{left.text} {f'</{name}>' if side else f'<{region.text}>'} {right.text}",
            advance_positions,
        )

    def _generate_enclosed(self, depth):
        item, region = self.generate_pattern(depth, allow_tags=False), self.generate_region()

        def advance_positions(positions, document):
            regions = (
                span
                for span in region.semantics
                if span[0] in positions and _is_inside(span, document)
            )
            return {end for start, end in regions if end in item.semantics({start}, document)}

        return QueryFragment(
            f"(<{region.text}> {item.text} </{region.text.split()[0]}>)", advance_positions
        )

    def _generate_subquery(self, depth):
        query = self.generate_query(min(depth, 1), allow_tags=False)
        return QueryFragment(
            f"(({query.text}) within doc)",
            lambda positions, document: {
                end for start, end in query.semantics if start in positions and end <= document[1]
            },
        )

    def generate_query(self, depth=2, allow_tags=True):
        rng = self.rng
        if not depth or rng.random() < 0.5:
            return (
                self._generate_labelled()
                if rng.random() < 0.2
                else self._generate_unlabelled(depth + 1, allow_tags)
            )
        item = self.generate_query(depth - 1, allow_tags)
        if rng.random() < 0.2:
            return self._generate_bounded(item)
        region = self.generate_region()
        other = rng.choice(
            [QueryFragment(f"<{region.text}/>", region.semantics), self.generate_query(0)]
        )
        if rng.random() < 0.2:
            item, other = other, item
        negated, within = rng.random() < 0.25, rng.random() < 0.6
        is_related = _is_inside if within else lambda outer, inner: _is_inside(inner, outer)
        spans = {
            span
            for span in item.semantics
            if any(is_related(span, operand) for operand in other.semantics) != negated
        }
        operator = ("!" if negated else "") + ("within" if within else "containing")
        return QueryFragment(f"({item.text}) {operator} ({other.text})", spans)

    def _generate_bounded(self, item):
        count, unit = self.rng.randint(1, 4), self.rng.choice(["", "s"])
        starts = [start for start, _ in self.corpus.get_spans("s")]

        def is_short(start, end):
            if unit:
                return sum(start < boundary < end for boundary in starts) < count
            return end - 1 - start <= count

        spans = {span for span in item.semantics if is_short(*span)}
        return QueryFragment(f"({item.text}) within {count} {unit}", spans)

    def _generate_unlabelled(self, depth, allow_tags):
        pattern, corpus = self.generate_pattern(depth, allow_tags), self.corpus
        starts = range(len(corpus.tokens))
        spans = {
            (start, end)
            for start in starts
            for end in pattern.semantics({start}, corpus.get_document(start))
            if end > start
        }
        if self.rng.random() < 0.1:
            spans = {span for span in spans if self.get_value(span[0], "tag") == "X"}
            return QueryFragment(f'{pattern.text} :: match.tag = "X"', spans)
        return QueryFragment(pattern.text, spans)

    def _generate_labelled(self):
        rng, corpus, get_value = self.rng, self.corpus, self.get_value
        first, last, between = (
            self.generate_token(0),
            self.generate_token(0),
            self.generate_pattern(1, allow_tags=False),
        )
        pairs = {
            (start, end)
            for start in range(len(corpus.tokens))
            if first.semantics(start)
            for end in between.semantics({start + 1}, corpus.get_document(start))
            if end < corpus.get_document(start)[1] and last.semantics(end)
        }
        equal_spans = {
            (start, end + 1)
            for start, end in pairs
            if get_value(start, "word") == get_value(end, "word")
        }
        unequal_spans = {(start, end + 1) for start, end in pairs} - equal_spans
        left, middle, right = first.text, between.text, last.text
        inner_text = "word=a.word" if right == "[]" else f"word=a.word & {right[1:-1]}"
        return rng.choice(
            [
                QueryFragment(f"a:{left} {middle} b:{right} :: a.word = b.word", equal_spans),
                QueryFragment(f"1:{left} {middle} 2:{right} & 1.word != 2.word", unequal_spans),
                QueryFragment(
                    f"{left} {middle} {right} :: match.word = matchend.word", equal_spans
                ),
                QueryFragment(f"a:{left} {middle} [{inner_text}] :: a", equal_spans),
                QueryFragment(f"(a:{left})? {middle} b:{right} :: a.word != b.word", unequal_spans),
            ]
        )

    def generate_expansion(self, query, strategy):
        """Return the final hits: the strategy applies before the expansion, and not after it."""
        side = self.rng.choice(["", "left", "right"])
        sentence = {
            position: span for span in self.corpus.get_spans("s") for position in range(*span)
        }
        spans = {
            (
                start if side == "right" else sentence[start][0],
                end if side == "left" else sentence[end - 1][1],
            )
            for start, end in apply_strategy(query.semantics, strategy)
        }
        return QueryFragment(f"{query.text} expand {side} to s", spans)
