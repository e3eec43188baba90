"""The TRIPOD+AI checklist: what a report covers of each item, and what only the authors can supply."""

from collections.abc import Mapping

from pactron.documents.blocks import Chapter, Paragraph, Section, Table
from pactron.report.methods import statements
from pactron.report.study import Study

# An item's number and topic, the parts of a report that speak to it, and what is left to the authors.
_ITEMS = (
    ("1", "Title", "", "A title that names the population, the outcome and the kind of study."),
    ("2", "Abstract", "summary", "The abstract. The summary has its figures."),
    ("3a", "Context", "", "The clinical problem, and why existing scores do not meet it."),
    ("3b", "Intended use", "", "Who will use the score, on whom, and at what point of care."),
    ("3c", "Inequalities", "", "What is known of unequal health between groups."),
    ("4", "Objectives", "", "The study's aims."),
    ("5a", "Source of data", "data", "Where each table came from, and whom it represents."),
    ("5b", "Dates", "", "When recruitment began and ended, and when follow-up ended."),
    ("6a", "Setting", "", "The level of care, and the number and places of the centres."),
    ("6b", "Eligibility", "", "Who could enter the study."),
    ("6c", "Treatments", "", "What treatment was given, and how the analysis dealt with it."),
    ("7", "Data preparation", "", "What was cleaned or checked before pactron read the tables."),
    ("8a", "Outcome", "methods", "Its clinical definition, and how and when it was assessed."),
    ("8b", "Outcome assessors", "", "Who judged the outcome, if that took judgement."),
    ("8c", "Blinding of the outcome", "", "Whether the assessors knew the predictors."),
    (
        "9a",
        "Candidate predictors",
        "methods",
        "Why these were collected, and any that were dropped beforehand.",
    ),
    ("9b", "Predictors", "card", "How and when each was measured."),
    ("9c", "Predictor assessors", "", "Who judged the predictors, if that took judgement."),
    ("10", "Sample size", "", "Why the study is large enough. pactron plan works that out."),
    ("11", "Missing data", "methods", "Why values and labels were missing."),
    ("12a", "Use of the data", "methods", ""),
    ("12b", "Form of the predictors", "methods card", ""),
    (
        "12c",
        "Type of model and its fitting",
        "methods cross-validation claims repeat",
        "Any other fits that were tried.",
    ),
    ("12d", "Clustering", "methods", ""),
    ("12e", "Measures of performance", "methods", ""),
    ("12f", "Model updating", "methods", ""),
    ("12g", "Predictions in the evaluation", "methods", ""),
    ("13", "Class imbalance", "methods", ""),
    ("14", "Fairness", "methods", "What was done to make the score fair."),
    ("15", "Model output", "methods card", "Why this threshold suits the decision."),
    ("16", "Development against evaluation", "drift", "How the two settings and definitions differ."),
    ("17", "Ethical approval", "", "The approving body, and consent or its waiver."),
    ("18a", "Funding", "", "The funders and their role."),
    ("18b", "Conflicts of interest", "", "Those of every author."),
    ("18c", "Protocol", "", "Where it is, or that there was none."),
    ("18d", "Registration", "", "The register and number, or that there is none."),
    ("18e", "Data sharing", "", "How others can get the data."),
    ("18f", "Code sharing", "repeat", "Where the model file and any script that prepared the data are."),
    ("19", "Patients and the public", "", "How they took part, or that they did not."),
    ("20a", "Flow of participants", "participants", "Those who were excluded before the tables were made."),
    ("20b", "Characteristics", "table-one", "Dates and treatments that the tables lack."),
    ("20c", "Evaluation against development", "drift", ""),
    ("21", "Rows and events", "methods participants", ""),
    ("22", "Full model", "card", "Any terms on its use."),
    ("23a", "Performance", "validation subgroups benefit", ""),
    ("23b", "Differences between centres", "centres", ""),
    ("24", "Results of updating", "", "The updated score and its performance, if it was updated."),
    ("25", "Interpretation", "", "What the results mean, beside earlier studies."),
    ("26", "Limitations", "claims", "Those of the study's design and sample."),
    ("27a", "Poor or missing input", "card", "What a user should do when the card gives no answer."),
    ("27b", "Demands on the user", "", "What users must do and know."),
    ("27c", "Next steps", "", "What research should follow."),
)
_LACKING = "Not in this report. State it, or that it does not apply."


def checklist(study: Study, headings: Mapping[str, str]) -> Chapter:
    """All items. `headings` are those of the parts that the report has, by their names."""
    said, rows = statements(study), []
    for number, topic, parts, left in _ITEMS:
        names = [name for name in parts.split() if name != "methods" or number in said]
        where = "; ".join(headings[name] for name in names if name in headings)
        if number == "23a" and study.main is None:
            left = "Figures with intervals, from held-out or new rows."
        rows.append((number, topic, where or "-", left or ("Nothing." if where else _LACKING)))
    header = ("Item", "Topic", "In this report", "The authors must still supply")
    note = (
        "The items have the numbers of the TRIPOD+AI statement (BMJ 2024;385:e078378), which has their "
        "wording."
    )
    table = Section("What this report covers of each item", (note,), header, tuple(rows), named=len(header))
    return Chapter("tripod", "TRIPOD+AI checklist", [table])


def known_items(study: Study) -> Chapter | None:
    """Only the items that follow from the model and its rows, with what can be said of each."""
    if len(study.model.cards) > 1:
        return None
    said = statements(study) | {"5a": " ".join(study.description), "22": "The card above is the whole model."}
    rows = [(number, topic, said[number]) for number, topic, *_ in _ITEMS if said.get(number)]
    lead = (
        "TRIPOD+AI is the checklist for reporting a clinical prediction model. These items follow from the "
        "model and its rows. The others, such as the setting, eligibility, ethics and funding, are for the "
        "authors to write."
    )
    return Chapter(
        "tripod", "TRIPOD+AI items", [Paragraph(lead), Table(("Item", "Topic", "In this study"), rows)]
    )
