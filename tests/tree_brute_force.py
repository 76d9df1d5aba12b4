"""Random treebanks and tree queries, with a matcher that tries every assignment.

Each clause is generated as text and as a predicate, so no code is shared with the parser.
"""

import operator
import re
from dataclasses import dataclass
from itertools import combinations, product

VALUES = {
    "form": ["a", "b", "č", "ab"],
    "lemma": ["a", "b", None],
    "upos": ["N", "V", None],
    "Case": ["Nom", "a", None],
    "Gloss": ["a", "č", None, None],
}
LABELS = ["nsubj", "nsubj:pass", "obj", "aux:pass"]
COMPARISONS = {
    "=": operator.eq, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
}  # fmt: skip


@dataclass
class Sentence:
    """Node 0 is the anchor. `start` is the corpus position of node 1."""

    features: list[dict]
    heads: list[int | None]
    labels: list[str | None]
    genre: str | None
    start: int

    def list_ancestors(self, node):
        ancestors = []
        while (node := self.heads[node]) is not None and node not in ancestors:
            ancestors.append(node)
        return ancestors

    def check_property(self, name):
        nodes = range(1, len(self.heads))
        extents = [sorted((i, self.heads[i])) for i in nodes if self.heads[i] is not None]
        is_cyclic = any(node in self.list_ancestors(node) for node in nodes)
        return {
            "projective": not any(a < c < b < d for (a, b), (c, d) in product(extents, extents)),
            "cyclic": is_cyclic,
            "forest": not is_cyclic,
            "tree": all(0 in self.list_ancestors(node) for node in nodes),
        }[name]


def generate_treebank(rng, sentence_count):
    """Return CoNLL-U text and its sentences. Some have cycles, missing heads or no tree."""
    sentences, lines, start = [], [], 0
    for index in range(sentence_count):
        size = rng.randint(1, 6)
        order, heads = rng.sample(range(1, size + 1), size), [None] * (size + 1)
        defect_rate = rng.choice([0, 0, 0, 0.6])
        for rank, node in enumerate(order):
            heads[node] = rng.choice(order[:rank]) if rank else 0
            if rng.random() < defect_rate:
                heads[node] = rng.choice([None, *(i for i in range(size + 1) if i != node)])
        labels = [None, *("root" if head == 0 else rng.choice(LABELS) for head in heads[1:])]
        words = [{name: rng.choice(values) for name, values in VALUES.items()} for _ in order]
        genre = rng.choice(["a", "b", None])
        lines += [f"# newdoc id = d{index}"] if index % 7 == 0 else []
        lines += [f"# genre = {genre}"] if genre else []
        for node, word in enumerate(words, 1):
            feats, misc = (word[name] and f"{name}={word[name]}" for name in ("Case", "Gloss"))
            cells = [node, word["form"], word["lemma"], word["upos"], None, feats, heads[node]]
            cells += [labels[node], None, misc]
            lines.append("\t".join("_" if cell is None else str(cell) for cell in cells))
        lines.append("")
        if any(head is not None for head in heads):
            sentences.append(Sentence([{"form": "__0__"}, *words], heads, labels, genre, start))
        start += size
    return "\n".join(lines) + "\n", sentences


@dataclass
class Block:
    text: str
    names: list[str]  # those that the block declares, in order of appearance
    predicates: list

    def extend_match(self, sentence, match):
        """Yield every extension of `match` that satisfies this block."""
        for nodes in product(range(len(sentence.heads)), repeat=len(self.names)):
            extended = match | dict(zip(self.names, nodes, strict=True))
            distinct = [node for name, node in extended.items() if not name.endswith("$")]
            if len(set(distinct)) == len(distinct) and all(
                predicate(sentence, extended) for predicate in self.predicates
            ):
                yield extended


class RequestGenerator:
    def __init__(self, rng):
        self.rng = rng

    def generate_block(self, new_names, outer_names=()):
        rng, clauses, declared, edges = self.rng, [], list(outer_names), {}
        for name in new_names:
            if declared and rng.random() < 0.6:
                edge_name = f"e{name[0]}"
                edges[edge_name] = ends = rng.sample([name, rng.choice(declared)], 2)
                text, predicate = self._generate_edge(*ends)
                clauses.append((f"{edge_name}: {text}", predicate))
            else:
                clauses.append(self._generate_node_clause(name))
            declared.append(name)
        count = rng.choice([0, 1, 1, 2]) if declared else 0
        clauses += [self._generate_constraint(declared, edges) for _ in range(count)]
        text = "{ " + "; ".join(text for text, _ in clauses) + " }"
        return Block(text, new_names, [predicate for _, predicate in clauses])

    def generate_key(self, names):
        """Return a clustering key and its function."""
        rng = self.rng
        x, y = rng.choices(names, k=2)
        f, g = rng.sample(list(VALUES), 2)
        block = self.generate_block(["K"][: rng.randint(0, 1)], names)
        return rng.choice([
            (f"{x}.{f}/{g}", lambda s, m: (
                s.features[m[x]].get(f) or s.features[m[x]].get(g) or "__undefined__")),
            (f"(delta({x},{y}), length({x},{y}))",
             lambda _, m: f"({m[y] - m[x]}, {abs(m[y] - m[x])})"),
            (f"{x}#{y}", lambda _, m: " << ".join(sorted([x, y], key=m.get))),
            (f"{x} -> {y}", lambda s, m: s.labels[m[y]] if s.heads[m[y]] == m[x] else "__none__"),
            ("meta.genre", lambda s, _: s.genre or "__undefined__"),
            (block.text, lambda s, m: "Yes" if any(block.extend_match(s, m)) else "No"),
        ])  # fmt: skip

    def _generate_feature_test(self):
        f, g = self.rng.sample(list(VALUES), 2)
        a, b = self.rng.sample([value for value in VALUES[f] if value], 2)
        return self.rng.choice([
            (f, lambda node: node.get(f) is not None),
            (f"!{f}", lambda node: node.get(f) is None),
            (f'{f}="{a}"', lambda node: node.get(f) == a),
            (f'{f}="{a}"|"{b}"', lambda node: node.get(f) in (a, b)),
            (f'{f}<>"{a}"', lambda node: node.get(f) not in (a, None)),
            (f'{f}=re"{a}\\|_.*"', lambda node: bool(re.fullmatch(f"{a}|_.*", node.get(f) or ""))),
            (f"{f}<>/A./i", lambda node: node.get(f) not in ("ab", None)),
            (f'{f}="a"/{g}="a"', lambda node: (node.get(f) or node.get(g)) == "a"),
        ])  # fmt: skip

    def _generate_node_clause(self, name):
        lists = [
            [self._generate_feature_test() for _ in range(self.rng.choice([0, 1, 1, 2]))]
            for _ in range(self.rng.choice([1, 1, 2]))
        ]
        text = "|".join(f"[{', '.join(text for text, _ in tests)}]" for tests in lists)
        return f"{name} {text}", lambda s, m: any(
            all(test(s.features[m[name]]) for _, test in tests) for tests in lists
        )

    def _generate_edge(self, head, dependent):
        a, b = self.rng.sample([*LABELS, "root"], 2)
        arrow, test = self.rng.choice([
            ("->", lambda _: True),
            ("->", lambda _: True),
            (f"-[{a}|{b}]->", lambda label: label in (a, b)),
            (f"-[^{a}]->", lambda label: label != a),
            ("-[1=nsubj|obj]->", lambda label: label.startswith(("nsubj", "obj"))),
            ("-[1<>aux, 2=*]->", lambda label: label == "nsubj:pass"),
            ("-[!2]->", lambda label: ":" not in label),
            ('-[re".*bj"]->', lambda label: label.endswith("bj")),
        ])  # fmt: skip
        return f"{head} {arrow} {dependent}", lambda s, m: any(
            s.heads[node] is not None
            and (head == "*" or s.heads[node] == m[head])
            and test(s.labels[node])
            for node in (range(len(s.heads)) if dependent == "*" else [m[dependent]])
        )

    def _generate_constraint(self, names, edges):
        rng = self.rng
        x, y = rng.sample(names, 2) if len(names) > 1 else names * 2
        f, g = rng.choices(list(VALUES), k=2)
        symbol, number = rng.choice(list(COMPARISONS)), rng.randint(-2, 2)
        compare, name = COMPARISONS[symbol], rng.choice(["projective", "cyclic", "forest", "tree"])

        def count_values(s, m):
            values = {s.features[m[x]].get(f), s.features[m[y]].get(g)}
            return 0 if None in values else len(values)

        options = [
            self._generate_node_clause(x),
            self._generate_edge(x, y),
            self._generate_edge(x, "*"),
            self._generate_edge("*", x),
            (f"{x} < {y}", lambda _, m: m[x] + 1 == m[y]),
            (f"{x} > {y}", lambda _, m: m[x] - 1 == m[y]),
            (f"{x} << {y}", lambda _, m: m[x] < m[y]),
            (f"{x} >> {y}", lambda _, m: m[x] > m[y]),
            *[(f"{x} ->> {y}", lambda s, m: m[x] in (m[y], *s.list_ancestors(m[y])))] * 3,
            (f"delta({x},{y}) {symbol} {number}", lambda _, m: compare(m[y] - m[x], number)),
            (f"length({x},{y}) {symbol} 2", lambda _, m: compare(abs(m[y] - m[x]), 2)),
            (f"{x}.{f} = {y}.{g}", lambda s, m: count_values(s, m) == 1),
            (f"{x}.{f} <> {y}.{g}", lambda s, m: count_values(s, m) == 2),
            (f"!{x}.{f}", lambda s, m: s.features[m[x]].get(f) is None),
            (f"global.is_{name}", lambda s, _: s.check_property(name)),
            (f"global.is_not_{name}", lambda s, _: not s.check_property(name)),
            ('meta.genre <> "a"', lambda s, _: s.genre == "b"),
        ]
        if edges and rng.random() < 0.4:
            options = self._list_edge_constraints(x, edges)
        return rng.choice(options)

    def _list_edge_constraints(self, x, edges):
        pairs = list(combinations(edges, 2)) or [list(edges) * 2]
        e, f = self.rng.sample(self.rng.choice(pairs), 2)

        def test_extents(predicate):
            return lambda _, m: predicate(
                *sorted(map(m.get, edges[e])), *sorted(map(m.get, edges[f]))
            )

        def get_label(s, m, edge):
            return s.labels[m[edges[edge][1]]]

        return [
            (f"{e} >< {f}", test_extents(lambda a, b, c, d: a < c < b < d or c < a < d < b)),
            (f"{e} << {f}", test_extents(lambda a, b, c, d: c <= a < b <= d and d - c > b - a)),
            (f"{e} <> {f}", test_extents(lambda a, b, c, d: b <= c or d <= a)),
            (f"{e}.length > 1", test_extents(lambda a, b, *_: b - a > 1)),
            (
                f"{x} << {e}",
                lambda _, m: min(map(m.get, edges[e])) < m[x] < max(map(m.get, edges[e])),
            ),
            (f"{e}.label = {f}.label", lambda s, m: get_label(s, m, e) == get_label(s, m, f)),
            (f"{e}.2 = pass", lambda s, m: get_label(s, m, e).endswith(":pass")),
        ]
