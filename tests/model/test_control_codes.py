import numpy as np
import polars as pl

import pactron

ESCAPE = "\x1b[2J\x9b\u202e"


def test_no_text_of_a_model_or_result_holds_a_control_code():
    random = np.random.default_rng(2)

    def table():
        ill = random.random(400) < 0.4
        ward = np.where(ill ^ (random.random(400) < 0.05), f"a{ESCAPE}", "b")
        labels = np.where(ill, f"ill{ESCAPE}", "well")
        return pl.DataFrame({f"ward{ESCAPE}": ward, "x": random.random(400), f"y{ESCAPE}": labels})

    def parts(rows):
        return rows[:, :2], rows[:, 2]

    training, (X, y) = table(), parts(table())
    model = pactron.DiscretePerceptron(1, n_jobs=1).fit(*parts(training)).model_
    results = [
        *(model, model.terms[0], model.cards[0], model.target, model.certificate, model.editable()),
        *(model.evaluate(X, y, by=X.columns[0]), model.threshold(X, y, min_sensitivity=0.5)),
        *(model.monitor(X), model.verify(*parts(training)), model.verify(X, y), model.export("markdown")),
    ]
    for result in results:
        texts = [str(result), repr(result), getattr(result, "_repr_html_", str)()]
        assert not set("\x1b\x9b\u202e") & set("".join(texts)), type(result)
