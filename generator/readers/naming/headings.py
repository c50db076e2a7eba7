"""Turn a notebook's Markdown headings into names of runs."""

import html
import re
from collections import Counter
from collections.abc import Mapping, Sequence

from generator.readers.names import models_in, telling_words
from generator.readers.naming.plain import KIND_OF_MODEL, LONGEST_NAME, differing_parts, public

LONGEST_ASIDE = 30
_ORDINAL = re.compile(r"\d+[.):]")
# Such a heading is about an earlier model, unless the training is the first code below the heading.
ABOUT_FINDINGS = re.compile(
    r"(?!.*(?: and |&)).*\b(?:results|perplexit(?:y|ies)|scores|metrics|summary|observations|findings|conclusions?)",
    re.IGNORECASE,
)

_HEADING = re.compile(r"^ {0,3}(#{1,6}+)(?:[ \t]++|(?=[A-Z]))(.{1,300}+)$", re.MULTILINE)  # Colab needs no space
_HTML_HEADING = re.compile(r"(?is)<h([1-6])\b[^<>]{0,500}+>(.{1,500}?)</h\1>")
_CODE_BLOCK = re.compile(r"^```", re.MULTILINE)
_LABEL = re.compile(r"(.{1,40}?) ?[-–—:] (?=\S)")
_BETWEEN_CLAUSES = re.compile(r"[:()|]| [-–—] ")
# Words for the steps of any training, and for the parts of any account of one.
_WORD_OF_WORK = re.compile(
    r"steps?|purpose|goals?|objectives?|approach|method(?:ology)?|design|procedure|details|description|code|usage"
    r"|architecture|structure|definition|implement(?:ing|ation)?|configur(?:e|ing|ations?)|settings?|inputs"
    r"|initiali[sz](?:e|ing|ation)|instantiat(?:e|ing)|execut(?:e|ing|ion)|launch(?:ing)?|starting|compilation"
    r"|creation|construct(?:ing|ion)?|pipeline|workflow|components|utilities|helpers?|actual"
)
# A heading with one of these words is about a step, though it may also say how this training differs.
_STEP = re.compile(
    r"(?i)\b(?:train|fit|fine.?tun|tun(?:e|ing)|run|configur|initiali|compil|optimi[sz]|set(?:ting)? ?up|prepar|defin)"
)
_TRAINING_VERB = re.compile(r"^train(?:ing)? (?:of )?(?:the |an? )?", re.IGNORECASE)
_MAKING_VERB = re.compile(r"(?i)^(?:build(?:ing)?|creat(?:e|ing)|defin(?:e|ing)) (?:the |an? )?")
# Such a heading says what is done, and seldom to which model.
_ACTION = re.compile(
    r"(?i)(?:us(?:e|ing)|add(?:ing)?|(?:in|de)creas(?:e|ing)|reduc(?:e|ing)|chang(?:e|ing)|try(?:ing)?|apply(?:ing)?"
    r"|remov(?:e|ing)|improv(?:e|ing)|hyper-?parameters?) "
)
_SENTENCE = re.compile(r"(?:let['’]?s|let us|now|next|here|we|i)\b[ ,]", re.IGNORECASE)
_PART_OF_REPORT = re.compile(r"(?i)conclusions?|explanation|introduction|discussion|summary|observations?|notes?")
# A step that any training has. With a word such as `without`, the heading tells how this training differs.
_CHORE = re.compile(
    r"(?i)(?!.*\b(?:with|without|no|using)\b).*\b(?:data ?loaders?|loop$"
    r"|data(?:set)? (?:prep|load|process|split|extract|clean|collect|explor|visuali|analy|partition|pipeline)"
    r"|(?:prepar|load|creat|split|(?:pre-?)?process|tokeni[sz]|extract|clean|read|import|reshap|explor)"
    r"\w*+ (?:the )?data)"
)
MOST_HEADING_WORDS = 8  # a longer heading is a sentence, unless a colon sets a label apart
_MARKUP = re.compile(
    r"<[^<>]*+>|\]\([^()]*+\)|\{#[^{}]*+\}|[*`\[\]#¶]|(?<!\w)_++|(?<!_)_++(?!\w)"
    # LaTeX. The name of a symbol, such as `alpha`, stays.
    r"|\\(?:text)?color\{\w*+\}|\\(?:(?:text|math)[a-z]*+|bold\w*+|bf|it|rm|underline|(?i:large|huge)|small)\b|[${}\\]"
)
_LATEX_SPACE = re.compile(r"\\(?:[,;:]|q?quad\b|space\b)")
_NUMBERING = re.compile(r"^\W*+(?:(?:step|part|section) )?(?:\d{1,2}[.):]?)++(?=[ \W])\W*+|^[^\w(]++", re.IGNORECASE)


def open_headings(markdown: str, before: Mapping[int, str]) -> dict[int, str]:
    """Return the headings of the sections that are open after a Markdown cell, by level. Each is a name or empty."""
    headings = dict(before)
    prose = "\n".join(_CODE_BLOCK.split(markdown)[::2])
    for marks, heading in _HEADING.findall(_HTML_HEADING.sub(_as_markdown, prose)):
        is_title = not headings  # it is about the whole notebook, so a model in it is not picked out
        headings = {level: name for level, name in headings.items() if level < len(marks)}
        headings[len(marks)] = _as_run_name(heading, may_shorten=not is_title)
    return headings


def _as_markdown(html_heading: re.Match[str]) -> str:
    return f"\n{'#' * int(html_heading[1])} {' '.join(html_heading[2].split())}\n"


def headings_of_trainings(sections: Sequence[Sequence[str]]) -> list[str]:
    """Return a heading for each training, given those of the sections that it is in, the outermost first.

    It is the nearest, unless that is about a step, or is another training's too, and one above it names the model.
    """
    trainings_under = Counter(heading for own in sections for heading in set(own))
    chosen = []
    for own in sections:
        nearest = own[-1] if own else ""
        of_models = (above for above in reversed(own) if models_in(above) and trainings_under[above] < len(sections))
        model = next(of_models, nearest)
        is_vague = _STEP.search(nearest) or any(other[-1:] == own[-1:] and model not in other for other in sections)
        if model == nearest or models_in(nearest) or not is_vague:
            chosen.append(nearest)
        elif trainings_under[model] == 1:
            chosen.append(model)
        else:
            chosen.append(public(f"{model}: {nearest}") or nearest)
    return chosen


def with_subject(heading: str, variable: str) -> str:
    """Put a well-known model's variable before a heading such as `Adding dropout`, or in its place if that is long."""
    if not _ACTION.match(heading) or models_in(heading) or not models_in(variable):
        return heading
    return public(f"{variable}: {heading}") or variable


def _as_run_name(heading: str, *, may_shorten: bool) -> str:
    """Return the heading as plain text, or nothing if it is long, private, or as generic as `Train the model`."""
    text = _MARKUP.sub("", _LATEX_SPACE.sub(" ", html.unescape(heading)))
    name = _NUMBERING.sub("", " ".join(text.split())).rstrip(" :.")
    if (label := _LABEL.match(name)) and not _own_words(label[1]):
        name = name[label.end() :]
    trained = _TRAINING_VERB.sub("", name)
    name = trained if models_in(trained.partition(" ")[0]) else name
    made = _MAKING_VERB.sub("", name)
    name = made if made.lower().endswith(" model") and made[0].isupper() and made.count(" ") == 1 else name
    models = [word for word in name.split() if models_in(word)]
    if _SENTENCE.match(name) and len(models) == 1 and name.removesuffix(" model").endswith(models[0]):
        name = models[0]
    elif _CHORE.match(name) or (len(name.split()) > MOST_HEADING_WORDS and not (models or ":" in name)):
        name = " ".join(models)
    elif may_shorten and len(name) > LONGEST_NAME:
        name = _clause_with_model(name)
    is_telling = _own_words(name) - {"best"}  # as a name, `Best model` would pass for a verdict
    return public(name) if is_telling and not _PART_OF_REPORT.fullmatch(name) else ""


def _own_words(heading: str) -> set[str]:
    """Return the words that not just any training's heading has. The number in `Step 2` is none of them."""
    words = telling_words(re.sub(r"(?i)\bstep \d++", "", heading))
    return {word for word in words if not _WORD_OF_WORK.fullmatch(word)}


def _clause_with_model(heading: str) -> str:
    """Return `Tuned BERT` for `Model 4: training the transformer (Tuned BERT)`, if no other clause names a model."""
    clauses = [clause for clause in _BETWEEN_CLAUSES.split(heading) if models_in(KIND_OF_MODEL.sub("", clause))]
    return clauses[0].strip() if len(clauses) == 1 else ""


def heading_asides(headings: Sequence[str]) -> list[str]:
    """Return each heading that tells its run from the others, or nothing. A long one keeps the words that differ."""
    asides = list(headings)
    if any(len(heading) > LONGEST_ASIDE for heading in headings):
        parts = differing_parts([heading.split() for heading in headings])
        asides = [" ".join(word for word in own if not _ORDINAL.fullmatch(word)) for own in parts]
    asides = [aside if len(aside) <= LONGEST_ASIDE and telling_words(aside) else "" for aside in asides]
    uses = Counter(asides)
    return [
        aside if uses[aside] == 1 and not ABOUT_FINDINGS.fullmatch(heading) else ""
        for aside, heading in zip(asides, headings, strict=True)
    ]
