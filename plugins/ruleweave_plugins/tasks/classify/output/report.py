"""A classifier and its evaluation as one HTML page that needs no script or other file."""

import math
from collections.abc import Iterator
from html import escape

from ruleweave.tables.conditions import format_cause, format_name, format_value
from ruleweave_plugins.tasks.classify.classifier import Classifier
from ruleweave_plugins.tasks.classify.held_out import Evaluation
from ruleweave_plugins.tasks.classify.models.scorecard import Term
from ruleweave_plugins.tasks.classify.output import curves, measured, plots, show
from ruleweave_plugins.tasks.classify.output.show import Section

_PLOTS, _BARS = 24, 30
_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #222; max-width: 60rem; margin: 2rem auto;
       padding: 0 1rem; overflow-wrap: anywhere }
h2 { margin-top: 2rem; border-bottom: 1px solid #ddd } h3 { font-size: 1rem; margin: 1rem 0 .4rem }
table { border-collapse: collapse } .scroll { overflow-x: auto }
th, td { padding: .2rem .6rem; text-align: right; border-bottom: 1px solid #eee;
         font-variant-numeric: tabular-nums; white-space: nowrap }
th:first-child, td:first-child { text-align: left; padding-left: 0; white-space: normal;
                                 overflow-wrap: normal }
.grid { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(26rem, 100%), 1fr));
        gap: 0 2rem }
.curves { display: flex; flex-wrap: wrap; gap: 0 1.5rem } .curves div { max-width: 292px }
svg { max-width: 100%; font-size: 11.5px; fill: #222 } summary { cursor: pointer; margin-top: 1rem }
"""


def html_report(classifier: Classifier, evaluation: Evaluation) -> str:
    """The measures, calibration, rules and effects of a classifier."""
    title = escape(f"Predicting {classifier.target}")
    body = [
        f"<h1>{title}</h1><p>{escape(show.headline(classifier))}</p>",
        "<h2>How well it predicts</h2>",
        *map(_table, measured.sections(evaluation)),
        '<div class="curves">',
        *(f"<div><h3>{escape(name)}</h3>{plot}</div>" for name, plot in _curves(evaluation)),
        "</div><p>Larger dots hold more rows. Dashes mark perfect calibration, or a guess.</p>",
        "<h2>Rules</h2>",
        *map(_table, [*show.rule_sections(classifier), *show.expert_sections(classifier)]),
        *_effects(classifier),
    ]
    return (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        '<meta http-equiv="Content-Security-Policy" '
        "content=\"default-src 'none'; style-src 'unsafe-inline'\">"
        f"<title>{title}</title><style>{_STYLE}</style></head><body>\n"
        + "\n".join(body)
        + "\n</body></html>\n"
    )


def _curves(evaluation: Evaluation) -> Iterator[tuple[str, str]]:
    name = measured.positive_name(evaluation) or "the likeliest class"
    yield f"Calibration of {name}", curves.calibration_plot(evaluation)
    if ranking := evaluation.ranking:
        yield f"ROC curve of {name}", curves.roc_plot(ranking)
        yield f"Precision and recall of {name}", curves.precision_recall_plot(ranking)


def _effects(classifier: Classifier) -> Iterator[str]:
    shown = show.shown_classes(classifier)
    bars = dict(list(_bars(classifier, shown).items())[:_PLOTS])
    sizes = [abs(value) for own in bars.values() for _, values in own for value in values]
    if not sizes:
        return
    names = [escape(format_name(classifier.classes[label])) for label in shown]
    if len(shown) > 1:
        names = [f'<b style="color:{plots.colour(at)}">{name}</b>' for at, name in enumerate(names)]
    yield f"<h2>Effects of single columns</h2><p>Added to the log-odds of {', '.join(names)}. "
    yield 'The most influential columns come first.</p><div class="grid">'
    for name, own in bars.items():
        reach = math.ceil(max(1e-9, *(abs(value) for _, values in own for value in values)))
        labels, effects = zip(*own, strict=True)
        yield f"<div><h3>{escape(name)}</h3>{plots.effect_plot(labels, effects, reach)}</div>"
    yield "</div>"
    if tables := "".join(f"<div>{_table(each)}</div>" for each in show.column_sections(classifier)):
        yield f'<details><summary>Every table</summary><div class="grid">{tables}</div></details>'


def _bars(classifier: Classifier, shown: list[int]) -> dict[str, list[tuple[str, list[float]]]]:
    """Each column's lines in their order, less the rarest if there are many."""
    bars = {}
    for name, terms in show.ranked_tables(classifier).items():
        common = sorted(range(len(terms)), key=lambda at: -(terms[at].rows or 0))[:_BARS]
        chosen = (terms[at] for at in sorted(common))
        bars[name] = [(_label(term), list(show.effects_of(term, shown))) for term in chosen]
    return bars


def _label(term: Term) -> str:
    """A term's conditions without the column's name."""
    if len(term.cause) == 1 and term.cause[0].operator in ("=", "in"):
        return ", ".join(format_value(v, term.cause[0].dated) for v in term.cause[0].values)
    name = format_name(term.columns[0])
    return ", ".join(format_cause([each]).removeprefix(name).strip() for each in term.cause)


def _table(section: Section) -> str:
    header = "".join(f"<th>{escape(cell)}</th>" for cell in section.header)
    rows = ("".join(f"<td>{escape(cell)}</td>" for cell in row) for row in section.rows)
    table = "".join(f"<tr>{cells}</tr>" for cells in (header, *rows))
    return f'<h3>{escape(section.title)}</h3><div class="scroll"><table>{table}</table></div>'
