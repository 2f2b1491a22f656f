from gabp.api.context import CurrentService
from gabp.api.parameters import CurrentPaging, new_router
from gabp.services import deployments
from gabp.services.schemas.common import Page
from gabp.services.schemas.deployments import Deployment, DeploymentItem, DeployRequest, RollbackRequest

router = new_router("/v1/deployments", "Deployments")


@router.put("/{name}")
def deploy(service: CurrentService, name: str, request: DeployRequest) -> Deployment:
    """Point a name at a model. Every server process follows within a second."""
    return deployments.deploy(service, name, request.model_id)


@router.get("")
def list_deployments(service: CurrentService, paging: CurrentPaging) -> Page[DeploymentItem]:
    return deployments.list_deployments(service, paging)


@router.get("/{name}")
def get_deployment(service: CurrentService, name: str) -> Deployment:
    return deployments.get_deployment(service, name)


@router.post("/{name}/rollback")
def roll_back(service: CurrentService, name: str, request: RollbackRequest | None = None) -> Deployment:
    """Undo the last switch, or return to a given version."""
    return deployments.roll_back(service, name, request.version if request else None)


@router.delete("/{name}", status_code=204)
def delete_deployment(service: CurrentService, name: str) -> None:
    deployments.delete_deployment(service, name)
