"""A classifier and its evaluation as one HTML page that needs no script or other file."""

from collections.abc import Iterator, Sequence
from html import escape

from ruleweave.tables.conditions import format_name
from ruleweave_plugins.tasks.classify.classifier import Classifier
from ruleweave_plugins.tasks.classify.held_out import Evaluation
from ruleweave_plugins.tasks.classify.output import curves, measured, plots, show
from ruleweave_plugins.tasks.classify.output.show import Section

_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #222; max-width: 60rem; margin: 2rem auto;
       padding: 0 1rem; overflow-wrap: anywhere }
h2 { margin-top: 2rem; border-bottom: 1px solid #ddd } h3 { font-size: 1rem; margin: 1rem 0 .4rem }
table { border-collapse: collapse } .scroll { overflow-x: auto }
th, td { padding: .2rem .6rem; text-align: right; border-bottom: 1px solid #eee;
         font-variant-numeric: tabular-nums; white-space: nowrap }
th:first-child, td:first-child { padding-left: 0 }
th, .text { white-space: normal; overflow-wrap: normal } .text { text-align: left; min-width: 6rem }
.grid { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(26rem, 100%), 1fr));
        gap: 0 2rem }
.curves { display: flex; flex-wrap: wrap; gap: 0 1.5rem } .curves div { max-width: 292px }
svg { max-width: 100%; font-size: 11.5px; fill: #222 }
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
        "<h2>The model</h2>",
        *map(_table, show.column_sections(classifier)),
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
    shown, drawn = show.shown_classes(classifier), list(plots.effect_plots(classifier))
    if not drawn:
        return
    names = [escape(format_name(classifier.classes[label])) for label in shown]
    if len(shown) > 1:
        names = [f'<b style="color:{plots.colour(at)}">{name}</b>' for at, name in enumerate(names)]
    yield f"<h2>Each column's full effect</h2><p>What it adds to the log-odds of {', '.join(names)}"
    yield " in an average row, rules included. The most influential come first.</p>"
    yield '<div class="grid">'
    yield from (f"<div><h3>{escape(name)}</h3>{plot}</div>" for name, plot in drawn)
    yield "</div>"


def _table(section: Section) -> str:
    def cells(tag: str, row: Sequence[str]) -> str:
        styles = (' class="text"' * (place in section.texts) for place in range(len(row)))
        pairs = zip(styles, map(escape, row), strict=True)
        return "".join(f"<{tag}{style}>{cell}</{tag}>" for style, cell in pairs)

    rows = [cells("th", section.header), *(cells("td", row) for row in section.rows)]
    table = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<h3>{escape(section.title)}</h3><div class="scroll"><table>{table}</table></div>'
