# The cluster's shape on one host. docs/cluster.md describes it, and says that this file has not been run.
name: imgsearch

x-environment: &environment
  # The ledger's tables all begin with imgsearch_, so it can share Airflow's database.
  IMGSEARCH_LEDGER_URL: &database postgresql://imgsearch:${POSTGRES_PASSWORD:?set it in .env to a long password of letters and digits}@postgres/imgsearch
  IMGSEARCH_AIRFLOW_DATABASE_URL: *database
  IMGSEARCH_AIRFLOW_BROKER_URL: redis://redis:6379/0
  IMGSEARCH_AIRFLOW_PORT: "8081"
  IMGSEARCH_SOLR_URL: http://solr:8983/solr
  IMGSEARCH_SPARK_MASTER: spark://spark-master:7077
  IMGSEARCH_SPARK_CONF: '{"spark.cores.max": "${SPARK_CORES_PER_JOB:-2}", "spark.executor.memory": "2g"}'
  AIRFLOW__API__HOST: 0.0.0.0
  AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://airflow-api:8081/execution/
  IMGSEARCH_MODEL_DIR: ${IMGSEARCH_MODEL_DIR:+/model}
  # Passed on if they are set.
  AWS_ACCESS_KEY_ID:
  AWS_SECRET_ACCESS_KEY:
  AWS_SESSION_TOKEN:
  AWS_DEFAULT_REGION:
  AWS_ENDPOINT_URL:

x-data: &data data:/data
x-archives: &archives ${ARCHIVES:-./archives}:/archives:ro
x-model: &model ${IMGSEARCH_MODEL_DIR:-./solr}:/model:ro  # any folder will do if there is no model

# Each service tags its own image, since builds of one name collide. They share every layer.
x-imgsearch: &imgsearch
  build: .
  platform: linux/amd64  # two of the libraries have no arm64 wheel
  init: true
  restart: unless-stopped
  environment: *environment
  volumes: [*data, *archives, *model]
  depends_on:
    postgres: {condition: service_healthy}

x-worker: &worker
  <<: *imgsearch
  depends_on:
    airflow-api: {condition: service_healthy}
    redis: {condition: service_healthy}
    solr: {condition: service_healthy}

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: imgsearch
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env to a long password of letters and digits}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, imgsearch]
      interval: 5s
      retries: 24

  redis:
    image: redis:7
    command: [redis-server, --appendonly, "yes"]  # a queued task that is lost would block its collection
    volumes: [redis:/data]
    restart: unless-stopped
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s
      retries: 24

  zookeeper:
    image: zookeeper:3.9
    restart: unless-stopped
    environment:
      ZOO_4LW_COMMANDS_WHITELIST: mntr,conf,ruok
    volumes: [zookeeper:/data, zookeeper-log:/datalog]

  solr:
    image: solr:10.0
    restart: unless-stopped
    environment:
      ZK_HOST: zookeeper:2181
      SOLR_HOST_ADVERTISE: solr
      SOLR_MODULES: analysis-extras
      SOLR_HEAP: ${SOLR_HEAP:-2g}
    volumes: [solr:/var/solr]
    depends_on: [zookeeper]
    healthcheck:
      test: [CMD, wget, --quiet, --output-document=-, "http://127.0.0.1:8983/solr/admin/info/health"]
      interval: 5s
      retries: 48

  spark-master:
    <<: *imgsearch
    command: [/opt/programs/spark/bin/spark-class, org.apache.spark.deploy.master.Master, --host, spark-master]
    depends_on: []

  spark-worker:
    <<: *imgsearch
    command:
      - /opt/programs/spark/bin/spark-class
      - org.apache.spark.deploy.worker.Worker
      - --work-dir
      - /tmp/spark
      - --cores
      - "${SPARK_CORES:-8}"
      - spark://spark-master:7077
    depends_on: [spark-master]

  airflow-api:
    <<: *imgsearch
    command: [imgsearch, airflow, api-server]
    ports: ["127.0.0.1:${AIRFLOW_PORT:-8081}:8081"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8081/api/v2/version')"]
      interval: 10s
      retries: 30

  airflow-scheduler:
    <<: *worker
    command: [imgsearch, airflow, scheduler]

  airflow-dag-processor:
    <<: *imgsearch
    command: [imgsearch, airflow, dag-processor]

  worker:
    <<: *worker
    command: [imgsearch, airflow, celery, worker, --queues, default]
    # Containers share the host's page cache, so vmtouch works from here on Solr's files, at Solr's own path.
    volumes: [*data, *archives, *model, "solr:/var/solr:ro"]
    group_add: ["0", "8983"]  # Solr's image gives /var/solr to group 0, and Solr writes its files as 8983

  gpu-worker:
    <<: *worker
    command: [imgsearch, airflow, celery, worker, --queues, gpu, --concurrency, "1"]

  web:
    <<: *imgsearch
    command: [imgsearch, serve, --host, 0.0.0.0, --port, "8080"]
    ports: ["127.0.0.1:${WEB_PORT:-8080}:8080"]
    depends_on:
      postgres: {condition: service_healthy}
      solr: {condition: service_healthy}

volumes:
  data:
  postgres:
  redis:
  solr:
  zookeeper:
  zookeeper-log:
