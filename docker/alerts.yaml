# Prometheus rules for the metrics of `imgsearch serve`. Scrape /metrics under the job name imgsearch,
# with the setting metrics_token as the credentials.
groups:
  - name: imgsearch
    rules:
      - alert: ImgsearchDown
        expr: up{job="imgsearch"} == 0 or imgsearch_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The search server, Solr or the ledger does not answer. Run `imgsearch doctor`.
      - alert: ImgsearchRequestsFail
        expr: sum(rate(imgsearch_requests_total{status=~"5.."}[10m])) > 0.05 * sum(rate(imgsearch_requests_total[10m]))
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Over 5% of requests fail. The server's log says why.
      - alert: ImgsearchRunFails
        expr: imgsearch_problems > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A source or a step of {{ or $labels.collection "the daily run" }} fails. Run `imgsearch status`.
      - alert: ImgsearchFilesFailed
        expr: imgsearch_files{state="failed"} > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} files of {{ $labels.collection }} failed. `imgsearch status {{ $labels.collection }}` names them."
      - alert: ImgsearchTakedownBehind
        expr: imgsearch_takedown_behind == 1
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: The index is behind a block or the embargo, so more is hidden than need be. Check the daily DAG.
      - alert: ImgsearchBacklogStuck
        expr: min_over_time(imgsearch_backlog[1d]) >= (imgsearch_backlog offset 1d > 0)
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The backlog of {{ $labels.step }} has not shrunk for a day. Check its workers.
