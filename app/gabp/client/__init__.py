"""A gabp server, from Python."""

from gabp.client.client import Client
from gabp.client.connection import ServerError
from gabp.client.results import Comparison, Dataset, Deployment, Forecast, Job, Predictions
from gabp.client.uploads import File

__all__ = [
    "Client",
    "Comparison",
    "Dataset",
    "Deployment",
    "File",
    "Forecast",
    "Job",
    "Predictions",
    "ServerError",
]
