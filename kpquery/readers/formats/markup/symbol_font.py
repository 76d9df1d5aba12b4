"""The characters of the Symbol font, in which Word stores Greek letters and operators."""

_RANGES = {
    0x20: " !∀#∃%&∋()∗+,−./0123456789:;<=>?",
    0x40: "≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_",
    0x60: "‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼",
    0xA0: "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵",
    0xC0: "ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓",
    0xE0: "◊⟨®©™∑",
    0xF1: "⟩∫",
}
_PRIVATE_USE_OFFSET = 0xF000  # Word may add this to a character's code

SYMBOL_TABLE = {
    offset + start + index: character
    for offset in (0, _PRIVATE_USE_OFFSET)
    for start, characters in _RANGES.items()
    for index, character in enumerate(characters)
}
