"""An auth manager with rights by DAG, which Airflow's simple one lacks."""

from airflow.api_fastapi.auth.managers.simple.simple_auth_manager import SimpleAuthManager

HIDDEN = "shop"


class ByDag(SimpleAuthManager):
    def is_authorized_dag(self, *, user, details=None, **asked):
        if user.role.lower() != "admin" and details and details.id == HIDDEN:
            return False
        return super().is_authorized_dag(user=user, details=details, **asked)
