"""One HTML file that holds a job or a comparison, and needs nothing else to be read."""

from base64 import b64encode

from gabp.charts.catalogue import figures_of
from gabp.charts.markup import environment
from gabp.charts.render import render
from gabp.charts.results import JobResults, Results
from gabp.messages.language import Language, words

MOST_TARGETS = 10


def report_html(results: Results, language: Language = "en") -> str:
    drawn = (None, *results.spec.target[:MOST_TARGETS])
    figures = [figure for figure in figures_of(results, language) if figure.target in drawn]
    pictures = [b64encode(svg).decode() for svg in render(figures, ["svg"]).values()]
    template = "job_report.html" if isinstance(results, JobResults) else "comparison_report.html"
    return (
        environment(words(language))
        .get_template(template)
        .render(**vars(results), figures=zip(figures, pictures, strict=True), most_targets=MOST_TARGETS)
    )
