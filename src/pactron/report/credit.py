"""The pack for a credit committee."""

from pactron.documents.blocks import Block, Paragraph
from pactron.report import of_model, of_rows
from pactron.report.characteristics import characteristic_analysis
from pactron.report.flow import flow_chart
from pactron.report.follow_up import curves
from pactron.report.methods import methods
from pactron.report.parts import beside, chapter, present
from pactron.report.performance import performance_table
from pactron.report.study import Study


def outline(study: Study) -> list[Block]:
    blocks = study.blocks
    return present(
        chapter("data", "The data", *map(Paragraph, study.description), flow_chart(study)),
        chapter("characteristics", "Characteristic analysis", *characteristic_analysis(study)),
        chapter("card", "The scorecard", of_model.card(study), *of_model.risks(study), blocks.zones),
        chapter("validation", "Discrimination", performance_table(study), beside(of_rows.roc(study))),
        chapter(
            "calibration",
            "Calibration",
            beside(*of_rows.calibrations(study)),
            of_rows.bands(study),
            *curves(study),
        ),
        chapter("cutoffs", "Cut-offs", blocks.cutoffs),
        chapter("comparison", "Against the rival", of_rows.comparison(study)),
        chapter("subgroups", "By group", of_rows.subgroups(study)),
        chapter("stability", "Stability", *of_rows.drift(study), blocks.cross_validation),
        of_rows.standing(study),
        chapter("methods", "Method", *map(Paragraph, methods(study))),
        of_model.repeating(study),
    )
