"""A single network as a workbook: a sheet for each layer, between sheets for the scaling."""

import io
from collections.abc import Iterable, Sequence

import xlsxwriter

from gabp.model.exports import equations
from gabp.model.model import Model

TEXT_STAYS_TEXT = {"strings_to_formulas": False, "strings_to_urls": False}


def write(model: Model, name: str) -> bytes:
    member, file = equations.single_network(model), io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True, **TEXT_STAYS_TEXT}) as workbook:
        bold = workbook.add_format({"bold": True})

        def add(title: str, header: Sequence[str], rows: Iterable[Sequence[object]], width: int = 60) -> None:
            sheet = workbook.add_worksheet(title)
            sheet.set_column(1, len(header) - 1, width)
            sheet.freeze_panes(1, 1)
            sheet.write_row(0, 0, header, bold)
            for number, row in enumerate(rows, 1):
                sheet.write_row(number, 0, row)

        add("Inputs", ["symbol", "meaning"], equations.features(model).items())
        add("Scaled inputs", ["symbol", "equation"], equations.input_equations(model).items())
        for depth, (inputs, units, activation, weights) in enumerate(equations.layers(member), 1):
            rows = ([unit, *own, activation] for unit, own in zip(units, weights.tolist(), strict=True))
            add(f"Layer {depth}", ["unit", *inputs, "bias", "activation"], rows, 12)
        meanings, results = equations.results(model), equations.result_equations(model)
        rows = ([symbol, equation, meanings.get(symbol)] for symbol, equation in results.items())
        add("Results", ["symbol", "equation", "meaning"], rows)
    return file.getvalue()
