// Runs before MLflow's UI, and gives it a study's columns wherever it would fall back to having none.
//
// The UI reads a table's state from the browser's storage each time the page is shown. It applies a saved view only
// when the view is first opened, and never stores it, so Reload and Back lose it. This answers those reads.
(() => {
  localStorage.setItem("mlflow.workflowType_v1", '"machine_learning"'); // or it opens on its GenAI pages
  localStorage.setItem("mlflow.assistant.fab.autoOpenedOnFirstLoad_v1", "true");

  const TABLE_STATE = /-ExperimentPage-(\[.*\])-ReactComponentState$/;
  const getItem = Storage.prototype.getItem;

  function savedView(experiment, key) {
    const request = new XMLHttpRequest();
    // Synchronous, because reading the storage is.
    request.open("GET", `ajax-api/2.0/mlflow/experiments/get?experiment_id=${encodeURIComponent(experiment)}`, false);
    request.send();
    const tags = JSON.parse(request.responseText).experiment?.tags ?? [];
    const tag = tags.find((each) => each.key === `mlflow.sharedViewState.${key}`);
    return tag && JSON.parse(JSON.parse(tag.value).state);
  }

  function defaultView(experiments) {
    const key = experiments.length > 1 ? "xmsearch-overall" : "xmsearch-results";
    const views = experiments.map((experiment) => savedView(experiment, key) ?? savedView(experiment, "xmsearch-results"));
    if (!views.every(Boolean)) return undefined; // not all of them are studies
    // Each study's first column, then each one's second, and so on.
    const places = views[0].selectedColumns.map((_, place) => views.map((view) => view.selectedColumns[place]));
    const columns = [...new Set(places.flat().filter(Boolean))];
    const sameFilter = views.every((view) => view.searchFilter === views[0].searchFilter);
    return {
      ...views[0],
      searchFilter: sameFilter ? views[0].searchFilter : "tags.xmsearch.current = 'true'",
      selectedColumns: columns,
      columnOrder: columns,
      columnWidths: Object.assign({}, ...views.map((view) => view.columnWidths)),
    };
  }

  function tableState(name, experiments) {
    // The user's own changes stay, until the study's view changes or another store's experiment has this number.
    const fallback = JSON.stringify(defaultView(experiments));
    if (fallback && localStorage.getItem(`xmsearch.default.${experiments}`) !== fallback) {
      localStorage.setItem(`xmsearch.default.${experiments}`, fallback);
      localStorage.setItem(name, fallback);
    }
    const own = getItem.call(localStorage, name);
    const key = new URLSearchParams(location.hash.split("?")[1]).get("viewStateShareKey");
    const leavingView = window.event?.type === "click"; // "Exit shared view" reads the user's own
    const view = key?.startsWith("xmsearch-") && !leavingView && savedView(experiments[0], key);
    return view ? JSON.stringify({ ...JSON.parse(own), ...view }) : own;
  }

  Storage.prototype.getItem = function (name) {
    const match = this === localStorage && TABLE_STATE.exec(name);
    try {
      if (match) return tableState(name, JSON.parse(match[1]));
    } catch (error) {
      console.warn("xmsearch could not restore the study's view", error);
    }
    return getItem.call(this, name);
  };
})();
