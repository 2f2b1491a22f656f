"""The next experiments for a dataset."""

from gabp.design.answers import Suggestions
from gabp.design.suggest import sheet, suggest
from gabp.services.datasets import dataset_table
from gabp.services.files import Download, table_download
from gabp.services.service import Service
from gabp.spec.optimize import SuggestRequest
from gabp.tables.write import TableFormat


def suggest_experiments(service: Service, id: str, request: SuggestRequest) -> Suggestions:
    return suggest(dataset_table(service, id), request)


def experiment_sheet(service: Service, id: str, request: SuggestRequest, format: TableFormat) -> Download:
    table = dataset_table(service, id)
    return table_download(sheet(table, suggest(table, request)), "next-experiments", format)
