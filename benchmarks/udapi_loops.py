"""Tree queries written as loops over udapi's trees. benchmarks/trees.py runs this script.

It takes a CoNLL-U file, and prints JSON with each request's milliseconds and count of matches.
"""

import gc
import json
import sys
import time
from statistics import median

# Each function counts the matches in the words of one sentence.
LOOPS = {
    'pattern { X [lemma="be"] }': lambda words: sum(1 for x in words if x.lemma == "be"),
    "pattern { V [upos=VERB, VerbForm=Part, Tense=Past] }": lambda words: sum(
        1
        for v in words
        if v.upos == "VERB" and v.feats["VerbForm"] == "Part" and v.feats["Tense"] == "Past"
    ),
    "pattern { V -[1=nsubj]-> S }": lambda words: sum(1 for s in words if s.udeprel == "nsubj"),
    "pattern { N [upos=NOUN]; N -[amod]-> A }": lambda words: sum(
        1 for a in words if a.deprel == "amod" and a.parent.upos == "NOUN"
    ),
    "pattern { V -[nsubj:pass]-> S; V -[obl:agent]-> A }": lambda words: sum(
        1
        for a in words
        if a.deprel == "obl:agent"
        for s in a.parent.children
        if s.deprel == "nsubj:pass"
    ),
    "pattern { V [upos=VERB]; V -[nsubj]-> S } without { V -[obj]-> O }": lambda words: sum(
        1
        for s in words
        if s.deprel == "nsubj"
        and s.parent.upos == "VERB"
        and not any(o.deprel == "obj" for o in s.parent.children)
    ),
    "pattern { V -[nsubj]-> S; V -[obj]-> O; S << V; V << O }": lambda words: sum(
        1
        for o in words
        if o.deprel == "obj" and o.parent.ord < o.ord
        for s in o.parent.children
        if s.deprel == "nsubj" and s.ord < o.parent.ord
    ),
    "pattern { N [upos=NOUN] } without { N -> * }": lambda words: sum(
        1 for n in words if n.upos == "NOUN" and not n.children
    ),
    "pattern { V -[1=nsubj]-> S; length(V,S) > 10 }": lambda words: sum(
        1 for s in words if s.udeprel == "nsubj" and abs(s.ord - s.parent.ord) > 10
    ),
    "pattern { V -[nsubj]-> S; V.Number <> S.Number }": lambda words: sum(
        1
        for s in words
        if s.deprel == "nsubj"
        and (number := s.feats["Number"])
        and s.parent.feats["Number"] not in ("", number)
    ),
    "pattern { V [upos=VERB]; P [upos=PRON, PronType=Rel]; V ->> P }": lambda words: sum(
        1
        for p in words
        if p.upos == "PRON" and p.feats["PronType"] == "Rel"
        for v in iterate_ancestors(p)
        if v.upos == "VERB"
    ),
    'pattern { A [lemma="good"]; B [lemma="good"] }': lambda words: (
        (count := sum(1 for a in words if a.lemma == "good")) * (count - 1)
    ),
}


def iterate_ancestors(node):
    while node := node.parent:
        yield node


def time_loops(path):
    import udapi

    sentences = [list(tree.descendants) for tree in udapi.Document(path).trees]
    gc.freeze()
    for request, count_matches in LOOPS.items():
        durations = []
        for _ in range(5):
            start_time = time.perf_counter()
            match_count = sum(map(count_matches, sentences))
            durations.append(1000 * (time.perf_counter() - start_time))
        yield request, (median(durations), match_count)


if __name__ == "__main__":
    print(json.dumps(dict(time_loops(sys.argv[1]))))
