"""The pages of MLflow's UI that show one study, or compare several."""

import json
import os
from contextlib import closing
from pathlib import Path
from urllib.parse import urlencode

from xmsearch.core.addresses import redact_address
from xmsearch.core.errors import InputError, XmsearchError
from xmsearch.study.ledger import Ledger
from xmsearch.tracking import database_file
from xmsearch.tracking.database import experiment_id
from xmsearch.tracking.location import ARTIFACTS, QUIET, explain, is_server, origin, sqlite_file
from xmsearch.tracking.views import OVERALL, RESULTS

_MODE = {"workflowType": "machine_learning"}  # MLflow would open on its GenAI pages


def page_of(uri: str, folders: list[Path]) -> str:
    """The part of the address from its ``#``."""
    if not folders:
        return f"#/experiments?{urlencode(_MODE)}"
    experiments = [_experiment(uri, folder) for folder in folders]
    if len(experiments) > 1:
        query = {"experiments": json.dumps(experiments, separators=(",", ":"))}
        if is_server(uri):  # it may lack landing.js, which gives the columns of all the studies
            query["viewStateShareKey"] = OVERALL
        return f"#/compare-experiments/s?{urlencode(_MODE | query)}"
    with closing(Ledger(folders[0])) as ledger:
        has_family = any(info.family for info in ledger.manifest().datasets.values())
    query = {"viewStateShareKey": OVERALL if has_family else RESULTS}
    return f"#/experiments/{experiments[0]}/runs?{urlencode(_MODE | query)}"


def _experiment(uri: str, folder: Path) -> str:
    with closing(Ledger(folder)) as ledger:
        study = ledger.manifest().name
    file = sqlite_file(uri)
    try:
        if file and database_file.needs_no_mlflow(file):
            with closing(database_file.connect(file)) as connection:
                found: object = experiment_id(connection, study)
        else:
            found = _ask_mlflow(uri, study, folder.resolve())
    except Exception as error:
        raise XmsearchError(f"cannot read MLflow at {redact_address(uri)}: {explain(error, uri)}") from None
    if found is None:
        raise InputError(f"MLflow at {redact_address(uri)} does not have {study}; `xmsearch sync {folder}` logs it")
    return str(found)


def _ask_mlflow(uri: str, study: str, folder: Path) -> str | None:
    os.environ.update(QUIET, MLFLOW_HTTP_REQUEST_MAX_RETRIES="0", MLFLOW_HTTP_REQUEST_TIMEOUT="20")
    from mlflow import MlflowClient

    from xmsearch.tracking.client import experiment_name

    client = MlflowClient(uri)
    name = experiment_name(client, study, folder.parent / ARTIFACTS / folder.name, origin(uri, folder))
    experiment = client.get_experiment_by_name(name)
    return experiment.experiment_id if experiment else None
